#include "regression/statistics/reservoir.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/random.h"
#include "regression/data/expander.h"

namespace suitei::regression::detail {
namespace {

// Neighbours stay together, so that the correlation of their residuals can be measured.
constexpr std::size_t run_length = 8;

// About 2 MB of cells.
std::size_t reservoir_capacity(const Basis& basis) {
  return std::clamp<std::size_t>((1U << 18U) / (basis.predictor_inputs + 1), 2048, 32768);
}

// The fractional parts of the multiples of the golden ratio spread any sample evenly over the rows.
double priority_of_run(std::uint64_t run) {
  return static_cast<double>(((run + 1) * 0x9E3779B97F4A7C15U) >> 11U) * 0x1p-53;
}

// A number that stands for a category is spelled as its level is named.
std::string category_text(const ColumnView& column, std::size_t row) {
  if (!column.is_numeric()) return std::string(column.text[row]);
  const double number = column.number(row) + 0.0;
  if (std::isnan(number)) return {};
  const bool is_short = column.floats != nullptr && number != std::floor(number);
  return is_short ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
}

bool is_same_input(const Input& a, const Input& b) {
  return a.name == b.name && a.numeric == b.numeric;
}

}  // namespace

Chunk SampledRows::chunk() const {
  Chunk result;
  result.rows = positions.size();
  for (std::size_t input = 0; input < numbers.size(); ++input) {
    result.columns.push_back(words[input].empty() ? ColumnView{.doubles = numbers[input].data()}
                                                  : ColumnView{.text = words[input].data()});
  }
  return result;
}

// The priorities are so even that this margin always leaves enough, and the sample is the same.
Reservoir::Reservoir(std::shared_ptr<const Basis> basis, std::size_t rows_to_come)
    : basis_(std::move(basis)) {
  const std::size_t enough = reservoir_capacity(*basis_) + 512;
  if (rows_to_come > enough)
    threshold_ = static_cast<double>(enough) / static_cast<double>(rows_to_come);
}

Reservoir::Reservoir(std::shared_ptr<const Basis> basis, const SampledRows& rows, double threshold,
                     std::uint64_t seen)
    : basis_(std::move(basis)), seen_(seen), threshold_(threshold) {
  const Chunk chunk = rows.chunk();
  const auto columns = leading_positions(*basis_, basis_->inputs.size());
  for (std::size_t first = 0, end = 0; first < chunk.rows; first = end) {
    do {
      ++end;
    } while (end < chunk.rows && rows.priorities[end] == rows.priorities[first]);
    push({rows.priorities[first], rows.positions[first], copy(chunk, columns, first, end - first)});
  }
}

Reservoir::Reservoir(std::shared_ptr<const Basis> basis, const Chunk& chunk,
                     std::span<const std::optional<std::size_t>> columns, double threshold)
    : basis_(std::move(basis)), seen_(chunk.rows), threshold_(threshold) {
  for (std::size_t first = 0, count = 0; first < chunk.rows; first += count) {
    const std::uint64_t position = chunk.first_row + first;
    count = std::min<std::size_t>(run_length - position % run_length, chunk.rows - first);
    if (const double priority = priority_of_run(position / run_length); priority < threshold)
      push({priority, position, copy(chunk, columns, first, count)});
  }
}

void Reservoir::join(const Reservoir& chunk) {
  seen_ += chunk.seen_;
  for (const Entry& entry : chunk.entries_) push(entry);
  trim();
}

// Every table starts from the same priorities, so the other's are drawn again below its threshold.
void Reservoir::append(const Reservoir& other) {
  if (other.seen_ == 0) return;
  threshold_ = std::min(threshold_, other.threshold_);
  for (Entry entry : other.entries_) {
    if (seen_ > 0) {
      Random random(seen_, std::bit_cast<std::uint64_t>(entry.priority));
      entry.priority = other.threshold_ * random.uniform();
    }
    entry.position += seen_;
    push(std::move(entry));
  }
  seen_ += other.seen_;
  trim();
}

SampledRows Reservoir::rows(std::size_t most) const {
  const double share = kept_ > most ? static_cast<double>(most) / static_cast<double>(kept_) : 1;
  std::vector<const Entry*> chosen;
  for (const Entry& entry : entries_) {
    if (entry.priority < share * threshold_) chosen.push_back(&entry);
  }
  std::ranges::sort(chosen, {}, &Entry::position);
  SampledRows sample;
  sample.numbers.resize(basis_->inputs.size());
  sample.words.resize(basis_->inputs.size());
  for (std::size_t input = 0; input < basis_->inputs.size(); ++input) {
    if (basis_->inputs[input].numeric) sample.numbers[input].reserve(std::min(kept_, most));
  }
  for (const Entry* entry : chosen) {
    gather(*entry->run, sample);
    for (std::size_t row = 0; row < entry->run->rows; ++row) {
      sample.positions.push_back(entry->position + row);
      sample.priorities.push_back(entry->priority);
    }
  }
  if (!chosen.empty())
    sample.expansion = static_cast<double>(seen_) / static_cast<double>(sample.positions.size());
  return sample;
}

std::shared_ptr<const Reservoir::Run> Reservoir::copy(
    const Chunk& chunk, std::span<const std::optional<std::size_t>> columns, std::size_t first,
    std::size_t count) const {
  Run run{basis_, count};
  run.numbers.reserve(count * columns.size());
  for (std::size_t input = 0; input < columns.size(); ++input) {
    const ColumnView& column = chunk.columns[columns[input].value_or(0)];
    for (std::size_t row = first; row < first + count; ++row) {
      if (basis_->inputs[input].numeric) {
        run.numbers.push_back(column.number(row));
      } else {
        run.words.push_back(category_text(column, row));
      }
    }
  }
  return std::make_shared<const Run>(std::move(run));
}

// A run from merged statistics may have its inputs in another order, and lack frequency weights.
void Reservoir::gather(const Run& run, SampledRows& sample) const {
  const std::vector<Input>& inputs = basis_->inputs;
  std::span numbers(run.numbers);
  std::span words(run.words);
  for (std::size_t own = 0; own < run.basis->inputs.size(); ++own) {
    const Input& input = run.basis->inputs[own];
    std::size_t place = own;
    if (run.basis != basis_ && !(own < inputs.size() && is_same_input(inputs[own], input))) {
      const auto is_it = [&](const Input& other) { return is_same_input(other, input); };
      place = std::ranges::find_if(inputs, is_it) - inputs.begin();
    }
    const auto take = [&](auto& cells, auto& columns) {
      if (place < inputs.size())
        columns[place].insert(columns[place].end(), cells.begin(), cells.begin() + run.rows);
      cells = cells.subspan(run.rows);
    };
    input.numeric ? take(numbers, sample.numbers) : take(words, sample.words);
  }
  const std::size_t rows = sample.positions.size() + run.rows;
  for (std::size_t input = 0; run.basis != basis_ && input < inputs.size(); ++input) {
    if (inputs[input].numeric) {
      sample.numbers[input].resize(rows, input == basis_->frequency_input ? 1 : NAN);
    } else {
      sample.words[input].resize(rows);
    }
  }
}

void Reservoir::push(Entry entry) {
  if (entry.priority >= threshold_) return;
  kept_ += entry.run->rows;
  entries_.push_back(std::move(entry));
  std::push_heap(entries_.begin(), entries_.end());
}

void Reservoir::trim() {
  const std::size_t capacity = reservoir_capacity(*basis_);
  while (!entries_.empty() && (kept_ > capacity || entries_.front().priority >= threshold_)) {
    threshold_ = std::min(threshold_, entries_.front().priority);
    kept_ -= entries_.front().run->rows;
    std::pop_heap(entries_.begin(), entries_.end());
    entries_.pop_back();
  }
}

}  // namespace suitei::regression::detail
