#include "lattice/exact/steps.h"

namespace suitei::lattice {

void Steps::load(const Transitions& transitions, const StepChanges* changes) {
  plain_ = &transitions;
  changes_ = changes;
  patched_.clear();
  patched_cells_.clear();
}

Block Steps::select(const std::vector<double>& matrix, Labels from, Labels to) {
  const std::size_t labels = plain_->labels();
  const std::size_t size = from.size() * to.size();
  if (block_.size() < size + row_padding) block_.resize(size + row_padding);
  double* out = block_.data();
  if (plain_->is_full(from, to)) {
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
  if (is_plain(token) && plain_->is_full(from, to)) {
    return {plain_->scores().data(), from.size(), to.size()};
  }
  const Block block = select(plain_->scores(), from, to);
  if (changes_ != nullptr) changes_->add(token, from, to, block_.data());
  return block;
}

std::optional<Block> Steps::factors(std::size_t token, Labels from, Labels to) {
  if (is_plain(token)) {
    if (plain_->largest_score() > moderate_score) return std::nullopt;
    if (!plain_->is_full(from, to)) return select(plain_->factors(), from, to);
    return Block{plain_->factors().data(), from.size(), to.size()};
  }
  if (plain_->is_full(from, to)) {
    if (const std::optional<Block> block = patch_factors(token)) return block;
  }
  const Block block = scores(token, from, to);
  const double largest = lattice_kernels().exponentiate(block_.data(), block.rows * block.columns);
  return largest <= moderate_score ? std::optional(block) : std::nullopt;
}

// A few sparse cells are multiplied into a copy of the plain factors and undone at the next step,
// so that the exponentials follow the changes and not the square of the labels. Adding a sparse
// correction to the product instead would cancel when a score is very negative.
std::optional<Block> Steps::patch_factors(std::size_t token) {
  const std::vector<double>& plain = plain_->factors();
  const std::size_t count = changes_->count(token);
  if (count > plain.size() / 2) return std::nullopt;

  if (patched_.empty()) patched_ = plain;
  for (const std::uint32_t position : patched_cells_) patched_[position] = plain[position];
  patched_cells_.resize(count);
  patches_.resize(padded(count));
  const double bound = changes_->list(token, patched_cells_.data(), patches_.data());
  if (plain_->largest_score() + bound > moderate_score) return std::nullopt;
  lattice_kernels().exponentiate(patches_.data(), count);
  for (std::size_t n = 0; n < count; ++n) patched_[patched_cells_[n]] *= patches_[n];
  return Block{patched_.data(), plain_->labels(), plain_->labels()};
}

}  // namespace suitei::lattice
