#include "regression/predict/new_levels.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/text.h"
#include "io/table/cells.h"

namespace suitei::regression::detail {
namespace {

constexpr std::ptrdiff_t shown_levels = 3;

// Levenshtein's, over bytes.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

// Nothing unless, letter case apart, at most a third of it differs. A number is not a misspelling.
std::optional<std::string> nearest_level(const std::string& level,
                                         const std::vector<std::string>& known) {
  constexpr std::size_t most_steps = 20'000'000;
  if (level_number(level) || known.size() * level.size() * level.size() > most_steps)
    return std::nullopt;
  const std::string folded = io::fold(level);
  std::optional<std::string> nearest;
  std::size_t least = folded.size() / 3 + 1;
  for (const std::string& other : known) {
    if (other.size() > 2 * level.size()) continue;
    if (const std::size_t distance = edit_distance(folded, io::fold(other)); distance < least) {
      least = distance;
      nearest = other;
    }
  }
  return nearest;
}

bool only_names_groups(const Basis& basis, std::size_t variable) {
  return !basis.absorbs && std::ranges::none_of(basis.terms, [&](const Term& term) {
    return std::ranges::count(term, variable) > 0;
  });
}

}  // namespace

NewLevels::NewLevels(const Layout& layout, const Expander& rows) {
  for (std::size_t variable = 0; variable < layout.levels().size(); ++variable) {
    for (std::size_t code = 0; const std::string& level : rows.met_levels()[variable]) {
      if (!rows.is_matched(variable, code++)) add(variable, level);
    }
  }
}

void NewLevels::merge(const NewLevels& later) {
  for (const auto& [variable, level] : later.levels_) add(variable, level);
}

void NewLevels::add(std::size_t variable, const std::string& level) {
  using Entry = std::pair<std::size_t, std::string>;
  if (std::ranges::count(levels_, variable, &Entry::first) < shown_levels &&
      std::ranges::count(levels_, Entry(variable, level)) == 0)
    levels_.emplace_back(variable, level);
}

std::string NewLevels::describe(const Layout& layout, RowFlag flag) const {
  if (flag != RowFlag::new_level && flag != RowFlag::unseen_category) return {};
  std::string text;
  for (const auto& [variable, level] : levels_) {
    if (only_names_groups(layout.basis(), variable) != (flag == RowFlag::new_level)) continue;
    text += fmt::format("{} {} '{}'", text.empty() ? ", such as" : ",",
                        printable(layout.basis().variables[variable].stem), printable(level));
    if (const auto nearest = nearest_level(level, layout.levels()[variable]))
      text += fmt::format(" (the nearest known is '{}')", printable(*nearest));
  }
  return text;
}

}  // namespace suitei::regression::detail
