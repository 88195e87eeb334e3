#include "regression/data/row_sample.h"

#include <algorithm>

#include "base/random.h"
#include "regression/data/source.h"

namespace suitei::regression::detail {

// Reservoir sampling.
RowSample::RowSample(const Data& data, std::span<const Input> inputs, std::size_t limit,
                     const RunOptions& run)
    : numbers_(inputs.size()) {
  std::vector<Table::Text> text(inputs.size());
  Random random(0);
  const auto put = [](auto& column, std::size_t place, auto value) {
    column.resize(std::max(column.size(), place + 1));
    column[place] = value;
  };
  const auto visit = [&](std::size_t /*slot*/, const Chunk& chunk) {
    for (std::size_t row = 0; row < chunk.rows; ++row, ++total_rows_) {
      const std::size_t place = total_rows_ < limit ? total_rows_ : random.below(total_rows_ + 1);
      for (std::size_t input = 0; place < limit && input < inputs.size(); ++input) {
        const ColumnView& column = chunk.columns[input];
        if (column.is_numeric()) {
          put(numbers_[input], place, column.number(row));
        } else {
          put(text[input], place, column.text[row]);
        }
      }
    }
  };
  Source::open(data, names_of(inputs))->scan({{inputs.begin(), inputs.end()}, 1, visit}, run);
  table_ = Table(std::min(limit, total_rows_));
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (text[input].empty()) {
      table_.add(inputs[input].name, numbers_[input]);
    } else {
      table_.add(inputs[input].name, std::move(text[input]));
    }
  }
}

}  // namespace suitei::regression::detail
