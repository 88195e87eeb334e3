#include "regression/data/row_sample.h"

#include <algorithm>
#include <map>
#include <variant>

#include "base/random.h"

namespace suitei::regression::detail {
namespace {

using SampledCells = std::vector<std::variant<double, std::string>>;

// The rows with the highest scores so far.
struct BestRows {
  void offer(double score, std::size_t index, const Chunk& chunk, std::size_t row) {
    if (!(score > 0) || room == 0) return;
    if (rows.size() == room) {
      if (score <= rows.begin()->first.first) return;
      rows.erase(rows.begin());
    }
    SampledCells& cells = rows[{score, index}];
    for (const ColumnView& column : chunk.columns) {
      if (column.is_numeric()) {
        cells.emplace_back(column.number(row));
      } else {
        cells.emplace_back(std::string(column.text[row]));
      }
    }
  }

  std::size_t room;
  std::map<std::pair<double, std::size_t>, SampledCells> rows{};
};

}  // namespace

RowSample::RowSample(Source& source, std::span<const Input> inputs, std::size_t limit,
                     std::span<const double> shares, const Scores& scores, const RunOptions& run)
    : numbers_(inputs.size()), text_(inputs.size()) {
  std::vector<BestRows> best;
  for (const double share : shares)
    best.push_back({static_cast<std::size_t>(share * static_cast<double>(limit))});
  best.push_back({limit});
  Random random(0);
  const auto visit = [&](std::size_t /*slot*/, const Chunk& chunk) {
    const auto found = scores ? scores(chunk) : std::vector<std::vector<double>>();
    for (std::size_t row = 0; row < chunk.rows; ++row, ++total_rows_) {
      for (std::size_t at = 0; at < shares.size(); ++at)
        best[at].offer(found[at][row], total_rows_, chunk, row);
      best.back().offer(1 + random.uniform(), total_rows_, chunk, row);
    }
  };
  source.scan({{inputs.begin(), inputs.end()}, 1, visit}, run);

  std::map<std::size_t, const SampledCells*> chosen;
  for (const BestRows& criterion : best) {
    for (const auto& [key, cells] : criterion.rows) {
      if (chosen.size() < limit) chosen.emplace(key.second, &cells);
    }
  }
  table_ = Table(chosen.size());
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    for (const auto& [index, cells] : chosen) {
      if (const double* number = std::get_if<double>(&(*cells)[input])) {
        numbers_[input].push_back(*number);
      } else {
        text_[input].push_back(std::get<std::string>((*cells)[input]));
      }
    }
    if (text_[input].empty()) {
      table_.add(inputs[input].name, numbers_[input]);
    } else {
      table_.add(inputs[input].name, text_[input]);
    }
  }
}

}  // namespace suitei::regression::detail
