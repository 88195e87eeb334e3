#include "crf/compiled/patterns.h"

#include <algorithm>
#include <span>

namespace suitei::crf {
namespace {

void widen(Window& window, Window other) {
  window = {std::min(window.first, other.first), std::max(window.last, other.last)};
}

void add_rule(const TemplateRules& rules, const Rule& rule, Patterns& patterns) {
  const std::span pieces =
      std::span(rules.pieces).subspan(rule.first_piece, rule.last_piece - rule.first_piece);
  const auto literal_of = [&](const Piece& piece) {
    return std::string_view(rules.literals).substr(piece.literal_begin, piece.literal_size);
  };
  std::vector<Pattern::Step> steps;
  for (const Piece& piece : pieces) {
    if (!steps.empty()) steps.back().literal = TextKey::of(literal_of(piece));
    if (piece.view != Piece::no_view) steps.push_back({piece.view, piece.offset});
  }
  const int offset =
      steps.empty() ? 0 : std::ranges::min(steps, {}, &Pattern::Step::distance).distance;
  for (Pattern::Step& step : steps) step.distance -= offset;

  auto pattern = std::ranges::find(patterns.all, steps, &Pattern::steps);
  if (pattern == patterns.all.end())
    pattern = patterns.all.insert(pattern, {std::move(steps), {offset, offset}});
  widen(pattern->window, {offset, offset});
  patterns.uses.push_back({literal_of(pieces.front()),
                           static_cast<std::size_t>(pattern - patterns.all.begin()), offset});
}

ColumnPatterns& patterns_of_column(Patterns& patterns, std::size_t column) {
  const auto found = std::ranges::find(patterns.columns, column, &ColumnPatterns::column);
  return found != patterns.columns.end() ? *found
                                         : *patterns.columns.insert(found, {.column = column});
}

/// A pattern that reads no word, as the bias does, goes with the words of the first view's column.
void assign_to_columns(const TemplateRules& rules, Patterns& patterns) {
  for (std::uint32_t view = 0; view < rules.views.size(); ++view)
    patterns_of_column(patterns, rules.views[view].column).views.push_back(view);
  for (std::size_t p = 0; p < patterns.all.size(); ++p) {
    const auto& [steps, window] = patterns.all[p];
    const std::size_t column = rules.views[steps.empty() ? 0 : steps.front().view].column;
    const bool reads_one_word = std::ranges::all_of(steps, [&](const Pattern::Step& step) {
      return step.distance == 0 && rules.views[step.view].column == column;
    });
    if (reads_one_word) {
      ColumnPatterns& own = patterns_of_column(patterns, column);
      own.patterns.push_back(p);
      widen(own.window, window);
      continue;
    }
    patterns.joined.push_back(p);
    for (const Pattern::Step& step : steps) {
      auto& views = patterns_of_column(patterns, rules.views[step.view].column).joined_views;
      if (std::ranges::count(views, step.view) == 0) views.push_back(step.view);
    }
  }
}

}  // namespace

std::optional<Patterns> Patterns::of(const TemplateRules& rules) {
  constexpr std::size_t most_rules = 1000;
  constexpr int farthest = 16;
  Patterns patterns;
  for (const Piece& piece : rules.pieces)
    patterns.reach = std::max(patterns.reach, std::abs(piece.offset));
  const auto is_fixed = [](const View& view) { return view.position.has_value(); };
  if (rules.views.empty() || rules.rules.size() > most_rules || patterns.reach > farthest ||
      std::ranges::any_of(rules.views, is_fixed)) {
    return std::nullopt;
  }
  for (const Rule& rule : rules.rules) add_rule(rules, rule, patterns);
  assign_to_columns(rules, patterns);
  return patterns;
}

}  // namespace suitei::crf
