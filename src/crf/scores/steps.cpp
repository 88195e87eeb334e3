#include "crf/scores/steps.h"

#include <cmath>

namespace suitei::crf {

void Steps::load(const Potentials& potentials, const Observations& input,
                 const LatticeKernels& kernels) {
  potentials_ = &potentials;
  kernels_ = &kernels;
  edges_.clear();
  patched_.clear();
  patched_cells_.clear();
  if (!potentials.has_edges()) return;
  const FeatureRows& rows = potentials.rows();
  starts_.assign(2, 0);
  for (std::size_t t = 1; t < input.size(); ++t) {
    for (auto [i, end] = input.occurrences_of(t); i < end; ++i) {
      const Range row = rows.row(input.attributes[i]);
      if (row.size() > 0 && rows.is_edge(rows.cells[row.end - 1])) {
        edges_.push_back({{seek_cell(rows, row, rows.labels), row.end}, input.value(i)});
      }
    }
    starts_.push_back(edges_.size());
  }
}

Block Steps::select(const std::vector<double>& matrix, Labels from, Labels to) {
  const std::size_t labels = potentials_->rows().labels;
  const std::size_t size = from.size() * to.size();
  if (block_.size() < size + row_padding) block_.resize(size + row_padding);
  double* out = block_.data();
  if (is_full(from, to)) {
    out = std::copy_n(matrix.data(), size, out);
  } else if (to.size() == 1) {
    for (const std::uint32_t previous : from) *out++ = matrix[previous * labels + to[0]];
  } else {
    for (const std::uint32_t previous : from) {
      for (const std::uint32_t label : to) *out++ = matrix[previous * labels + label];
    }
  }
  std::fill_n(out, row_padding, 0);
  return {block_.data(), from.size(), to.size()};
}

Block Steps::scores(std::size_t token, Labels from, Labels to) {
  if (is_plain(token) && is_full(from, to)) {
    return {potentials_->scores().data(), from.size(), to.size()};
  }
  const Block block = select(potentials_->scores(), from, to);
  const Weights weights = potentials_->weights();
  double* cells = block_.data();
  visit_edges(token, from, to, [=](std::size_t k, double value, std::size_t i, std::size_t j) {
    cells[i * block.columns + j] += value * weights[k];
  });
  return block;
}

std::optional<Block> Steps::factors(std::size_t token, Labels from, Labels to) {
  if (is_plain(token)) {
    if (potentials_->largest_score() > moderate_score) return std::nullopt;
    if (!is_full(from, to)) return select(potentials_->factors(), from, to);
    return Block{potentials_->factors().data(), from.size(), to.size()};
  }
  if (is_full(from, to)) {
    if (const std::optional<Block> block = patch_factors(token)) return block;
  }
  const Block block = scores(token, from, to);
  const double largest = kernels_->exponentiate(block_.data(), block.rows * block.columns);
  return largest <= moderate_score ? std::optional(block) : std::nullopt;
}

// A few sparse cells are multiplied into a copy of the plain factors and undone at the next step,
// so that the exponentials follow the features and not the square of the labels. Adding a sparse
// correction to the product instead would cancel when a weight is very negative.
std::optional<Block> Steps::patch_factors(std::size_t token) {
  const FeatureRows& rows = potentials_->rows();
  const std::vector<double>& plain = potentials_->factors();
  std::size_t count = 0;
  for (const Edges& edges : edges_of(token)) count += edges.row.size();
  if (count > plain.size() / 2) return std::nullopt;

  if (patched_.empty()) patched_ = plain;
  for (const std::uint32_t position : patched_cells_) patched_[position] = plain[position];
  patched_cells_.resize(count);
  patches_.resize(padded(count));
  const Weights weights = potentials_->weights();
  double bound = potentials_->largest_score();
  std::size_t n = 0;
  for (const Edges& edges : edges_of(token)) {
    double largest = 0;
    for (std::size_t k = edges.row.begin; k < edges.row.end; ++k, ++n) {
      patched_cells_[n] = rows.cells[k] - rows.labels;
      patches_[n] = edges.value * weights[k];
      largest = std::max(largest, std::abs(patches_[n]));
    }
    bound += largest;
  }
  if (bound > moderate_score) return std::nullopt;
  kernels_->exponentiate(patches_.data(), count);
  for (n = 0; n < count; ++n) patched_[patched_cells_[n]] *= patches_[n];
  return Block{patched_.data(), rows.labels, rows.labels};
}

}  // namespace suitei::crf
