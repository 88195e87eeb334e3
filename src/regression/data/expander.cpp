#include "regression/data/expander.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/text.h"
#include "io/table/times.h"
#include "linalg/kernels.h"

namespace suitei::regression::detail {
namespace {

template <class Number>
void gather(const Number* from, std::ptrdiff_t stride, std::size_t first, std::size_t count,
            double* to) {
  from += static_cast<std::ptrdiff_t>(first) * stride;
  if (stride == 1) {
    std::copy_n(from, count, to);
    return;
  }
#pragma GCC unroll 8
  for (std::size_t row = 0; row < count; ++row)
    to[row] = from[static_cast<std::ptrdiff_t>(row) * stride];
}

}  // namespace

Expander::Expander(const Basis& basis, std::vector<std::optional<std::size_t>> positions,
                   std::size_t capacity)
    : basis_(&basis),
      positions_(std::move(positions)),
      inputs_(basis.inputs.size(), capacity),
      met_levels_(basis.variables.size()),
      dictionaries_(basis.variables.size()),
      codes_(basis.variables.size()),
      matched_(basis.variables.size()),
      derived_(basis.inputs.size()),
      argument_(1, capacity) {}

void Expander::begin(const Chunk& chunk) {
  chunk_ = &chunk;
  unclassified_.clear();
  for (std::size_t input = 0; input < positions_.size(); ++input) {
    if (positions_[input] && basis_->inputs[input].is_derived()) derive(input);
  }
  for (std::size_t index = 0; index < basis_->variables.size(); ++index) {
    const Variable& variable = basis_->variables[index];
    if (variable.input)
      encode(column_of(*variable.input), dictionaries_[index], met_levels_[index], codes_[index]);
    if (variable.is_computed()) compute_categories(index);
  }
}

ColumnView Expander::column_of(std::size_t input) const {
  if (!positions_[input]) return {};
  if (basis_->inputs[input].is_derived()) return {.doubles = derived_[input].data()};
  return chunk_->columns[*positions_[input]];
}

void Expander::derive(std::size_t input) {
  const Input& definition = basis_->inputs[input];
  Dictionary known;
  std::vector<std::string> words;
  std::vector<std::int32_t> codes;
  const ColumnView& column = chunk_->columns[positions_[input].value_or(0)];
  encode(column, known, words, codes);
  std::vector<double> values = {std::numeric_limits<double>::quiet_NaN()};
  for (const std::string& word : words) {
    if (const auto& wanted = definition.equals) {
      const bool by_value = definition.type != io::ColumnType::text || column.is_numeric();
      values.push_back(
          word == *wanted || (by_value && level_value(word) == level_value(*wanted)) ? 1 : 0);
      continue;
    }
    if (const auto& levels = definition.levels; !levels.empty()) {
      auto found = std::ranges::find(levels, word);
      if (found == levels.end()) found = std::ranges::find(levels, level_value(word), level_value);
      // A level that the first pass did not meet has no column, so its row has no mean.
      values.push_back(found == levels.end() ? HUGE_VAL
                                             : static_cast<double>(found - levels.begin()));
      continue;
    }
    // A column of times has been spelled in the standard way, whatever the format says.
    std::optional<double> seconds = io::parse_time(word, definition.date_format);
    if (!seconds) seconds = io::parse_time(word);
    if (!seconds) {
      chunk_->refuse(
          std::ranges::find(codes, std::ssize(values) - 1) - codes.begin(),
          fmt::format("'{}' in column '{}' is not a date of the form {}", printable(word),
                      printable(definition.name), printable(definition.date_format)),
          "the format is that of strptime: %Y, %m, %d, %H, %M and so on");
    }
    values.push_back(*seconds / io::seconds_per_day);
  }
  derived_[input].resize(codes.size());
  std::ranges::transform(codes, derived_[input].begin(),
                         [&](auto code) { return values[code + 1]; });
}

void Expander::compute_categories(std::size_t variable) {
  const Variable& definition = basis_->variables[variable];
  std::vector<double> values;
  for (std::size_t first = 0; first < chunk_->rows; first += inputs_.columns()) {
    load(first, std::min(inputs_.columns(), chunk_->rows - first));
    write_value(definition, argument_, 0);
    std::copy_n(argument_.values().high[0], count(), std::back_inserter(values));
  }
  std::vector<std::string_view> names(definition.classify ? values.size() : 0);
  for (std::size_t row = 0; row < names.size(); ++row) {
    const std::ptrdiff_t index = std::isnan(values[row]) ? -1 : definition.classify(values[row]);
    if (index >= 0) names[row] = definition.order[index];
  }
  encode(definition.classify ? ColumnView{.text = names.data()} : ColumnView{values.data()},
         dictionaries_[variable], met_levels_[variable], codes_[variable]);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (codes_[variable][row] >= 0) continue;
    unclassified_.resize(values.size());
    unclassified_[row] = true;
  }
}

void Expander::encode(const ColumnView& column, Dictionary& known, std::vector<std::string>& levels,
                      std::vector<std::int32_t>& codes) const {
  codes.assign(chunk_->rows, -1);
  const auto name_of = [&](std::string_view word) {
    return basis_->facts.levels_are_numbers ? plain_level(level_name(word)) : level_name(word);
  };
  const auto code_of = [&](auto& map, auto key, auto name) {
    if (const auto found = map.find(key); found != map.end()) return found->second;
    levels.push_back(name());
    return map.emplace(key, static_cast<std::int32_t>(levels.size() - 1)).first->second;
  };
  for (std::size_t row = 0; row < chunk_->rows; ++row) {
    if (column.text != nullptr) {
      const std::string_view word = column.text[row];
      if (!word.empty()) codes[row] = code_of(known.words, word, [&] { return name_of(word); });
    } else if (const double number = column.number(row) + 0.0; !std::isnan(number)) {
      codes[row] = code_of(known.numbers, number, [&] {
        const bool is_short = column.floats != nullptr && number != std::floor(number);
        return is_short ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
      });
    }
  }
}

void Expander::match(const Layout& layout) {
  for (std::size_t variable = 0; variable < matched_.size(); ++variable) {
    for (const std::string& level :
         std::span(met_levels_[variable]).subspan(matched_[variable].size())) {
      const auto found = layout.match_level(variable, level);
      matched_[variable].push_back(found ? static_cast<std::int32_t>(*found) : -1);
    }
  }
}

bool Expander::load(std::size_t first, std::size_t count) {
  rows_.resize(count);
  std::iota(rows_.begin(), rows_.end(), first);
  double squares = 0;
  for (std::size_t input = 0; input < positions_.size(); ++input) {
    const ColumnView column = column_of(input);
    double* values = inputs_[input];
    if (column.doubles != nullptr) {
      gather(column.doubles, column.stride, first, count, values);
    } else if (column.floats != nullptr) {
      gather(column.floats, column.stride, first, count, values);
    } else {
      for (std::size_t row = 0; row < count; ++row) {
        const bool missing = column.text != nullptr && column.text[first + row].empty();
        values[row] = missing ? std::numeric_limits<double>::quiet_NaN() : 1;
      }
    }
    squares += dot(values, values, count);
  }
  return std::isfinite(squares) && unclassified_.empty();
}

void Expander::keep(std::span<const std::size_t> rows) {
  if (rows.size() == rows_.size()) return;
  const auto compact = [&](auto* values) {
    for (std::size_t row = 0; row < rows.size(); ++row) values[row] = values[rows[row]];
  };
  for (std::size_t input = 0; input < inputs_.rows(); ++input) compact(inputs_[input]);
  compact(rows_.data());
  rows_.resize(rows.size());
}

bool Expander::is_missing(std::size_t row, std::size_t inputs) const {
  for (std::size_t input = 0; input < inputs; ++input) {
    if (std::isnan(inputs_[input][row])) return true;
  }
  return !unclassified_.empty() && unclassified_[rows_[row]];
}

void Expander::write_value(const Variable& variable, Block& block, std::size_t column) const {
  if (const auto input = variable.argument.bare_input()) {
    std::copy_n(inputs_[*input], count(), block.plain(column));
  } else {
    variable.argument.evaluate(inputs_, count(), block.wide(column));
  }
}

void Expander::write(std::size_t variable, Block& block, std::size_t first) {
  const Variable& definition = basis_->variables[variable];
  if (definition.expansion) {
    write_value(definition, argument_, 0);
    definition.expansion->write(argument_.values()[0], count(), block, first);
  } else {
    write_value(definition, block, first);
  }
}

void Expander::expand(const Layout& layout, Block& block) {
  for (std::size_t index = 0; index < layout.basis().terms.size(); ++index) {
    const Term& term = layout.basis().terms[index];
    const std::size_t first = layout.term_start(index);
    if (first == layout.term_start(index + 1)) continue;
    write(term[0], block, first);
    std::size_t done = layout.width_of(term[0]);
    for (const std::size_t variable : std::span(term).subspan(1)) {
      const std::size_t width = layout.width_of(variable);
      if (factor_.values().rows() < width) factor_ = Block(width, inputs_.columns());
      write(variable, factor_, 0);
      // From the back, since the first products overwrite their own left-hand factors.
      for (std::size_t column = done * width; column-- > 0;) {
        multiply_each(block.copy(first + column, block.values()[first + column % done], count()),
                      factor_.values()[column / done], count());
      }
      done *= width;
    }
  }
}

void Expander::expand_responses(const Layout& layout, Block& block) {
  for (std::size_t index = 0; index < basis_->responses.size(); ++index) {
    write_value(basis_->responses[index], block, layout.response_start() + index);
    if (basis_->offset && basis_->family == Family::gaussian)
      add_scaled(block.wide(layout.response_start() + index), -1, offset(), count());
  }
}

ConstWideRun Expander::offset() {
  write_value(basis_->offset.value(), argument_, 0);
  return argument_.values()[0];
}

std::vector<std::optional<std::size_t>> leading_positions(const Basis& basis, std::size_t count) {
  std::vector<std::optional<std::size_t>> positions(basis.inputs.size());
  for (std::size_t input = 0; input < count; ++input) positions[input] = input;
  return positions;
}

}  // namespace suitei::regression::detail
