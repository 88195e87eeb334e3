#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/sparse_cholesky.h"
#include "linalg/workers.h"

namespace suitei::linalg {
namespace {

using Lists = std::vector<std::vector<std::uint32_t>>;

// Fewer rows than this are not worth ordering, nor keeping sparse.
constexpr std::size_t small_tail = 128;

// The lower triangle of the graph that is left among the rows in `middle`, once those before them
// are eliminated.
Eigen::SparseMatrix<float> remaining_graph(const Pattern& pattern, Indices middle) {
  // For each row, the runs of the pattern that list its later neighbours.
  std::vector<std::vector<Indices>> runs(middle.size());
  for (std::size_t row = 0; row < middle.end; ++row) {
    const std::size_t end = pattern.starts[row + 1];
    for (std::size_t at = pattern.starts[row];
         at < (row < middle.begin ? end : pattern.starts[row] + 1); ++at) {
      const std::size_t column = pattern.columns[at];
      if (column >= middle.begin && column < middle.end)
        runs[column - middle.begin].push_back({at, end});
    }
  }
  const auto size = static_cast<Eigen::Index>(middle.size());
  Eigen::SparseMatrix<float> graph(size, size);
  std::vector<std::size_t> last_met(pattern.size(), SIZE_MAX);
  std::vector<std::uint32_t> found;
  for (std::size_t row = 0; row < middle.size(); ++row) {
    found.clear();
    for (const Indices run : runs[row]) {
      for (std::size_t at = run.begin; at < run.end && pattern.columns[at] < middle.end; ++at) {
        if (std::exchange(last_met[pattern.columns[at]], row) != row)
          found.push_back(pattern.columns[at]);
      }
    }
    std::ranges::sort(found);
    const auto outer = static_cast<Eigen::Index>(row);
    graph.startVec(outer);
    for (const std::uint32_t column : found) {
      graph.insertBack(static_cast<Eigen::Index>(column - middle.begin), outer) = 1;
    }
    Workers::poll();
  }
  graph.finalize();
  return graph;
}

std::vector<std::uint32_t> choose_places(const Pattern& pattern, Indices middle) {
  std::vector<std::uint32_t> places(pattern.size());
  std::iota(places.begin(), places.end(), 0);
  if (middle.size() <= small_tail) return places;
  const Eigen::SparseMatrix<float> graph = remaining_graph(pattern, middle);
  // So full a graph fills in completely, in any order.
  if (static_cast<double>(graph.nonZeros()) > 0.05 * std::pow(middle.size(), 2)) return places;
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int> order;
  Eigen::AMDOrdering<int>()(graph.selfadjointView<Eigen::Lower>(), order);
  for (Eigen::Index place = 0; place < order.size(); ++place) {
    places[middle.begin + order.indices()[place]] =
        static_cast<std::uint32_t>(middle.begin + place);
  }
  return places;
}

}  // namespace

Elimination::Elimination(const Pattern& pattern, std::size_t leading, std::size_t trailing,
                         double most_operations)
    : places_(choose_places(pattern, {leading, pattern.size() - trailing})) {
  const std::size_t most_head = size() - trailing;
  Lists rows(most_head);
  for (std::size_t row = 0; row < most_head; ++row) {
    for (std::size_t at = pattern.starts[row]; at < pattern.starts[row + 1]; ++at) {
      const auto [upper, lower] = std::minmax(places_[row], places_[pattern.columns[at]]);
      rows[upper].push_back(lower);
    }
  }
  find_fill(rows, leading, most_head, most_operations);
  fills_in_ = tail() > trailing + small_tail;
  // The tail's products run on vectors in registers, about twenty times as fast as scattered ones.
  operations_ += std::pow(tail(), 3) / 6 / 20 + 2 * static_cast<double>(pattern.columns.size());
  if (operations_ > most_operations) {
    operations_ = HUGE_VAL;
    return;
  }
  place_entries(pattern);
}

// A row of R has the entries of A's, and those of each row whose first entry past the diagonal
// is in its column.
void Elimination::find_fill(const Lists& rows, std::size_t leading, std::size_t most_head,
                            double most_operations) {
  Lists children(most_head);
  std::vector<std::size_t> last_met(size(), SIZE_MAX);
  std::vector<std::uint32_t> found;
  for (std::size_t row = 0; row < most_head && operations_ <= most_operations; ++row) {
    found.clear();
    const auto meet = [&](std::uint32_t column) {
      if (std::exchange(last_met[column], row) != row) found.push_back(column);
    };
    std::ranges::for_each(rows[row], meet);
    for (const std::uint32_t child : children[row]) {
      for (std::size_t at = head_.starts[child] + 1; at < head_.starts[child + 1]; ++at)
        meet(head_.columns[at]);
    }
    const std::size_t left = size() - row;
    if (row >= leading && (left <= small_tail || 5 * found.size() > left)) break;
    std::ranges::sort(found);
    if (found.size() > 1 && found[1] < most_head)
      children[found[1]].push_back(static_cast<std::uint32_t>(row));
    head_.columns.insert(head_.columns.end(), found.begin(), found.end());
    head_.starts.push_back(head_.columns.size());
    operations_ += 20 + std::pow(found.size(), 2) / 2;
    if (row % 256 > 0) continue;
    Workers::poll();
    if (head_.columns.size() > 1U << 24U)
      require_memory(40 * static_cast<double>(head_.columns.size()), "a sparse factorisation");
  }
}

void Elimination::place_entries(const Pattern& pattern) {
  const auto find = [&](std::size_t row, std::size_t column) {
    const std::uint32_t* const all = head_.columns.data();
    return static_cast<std::size_t>(
        std::lower_bound(all + head_.starts[row], all + head_.starts[row + 1], column) - all);
  };
  const std::size_t stride = Matrix(0, tail()).stride();
  targets_.reserve(pattern.columns.size());
  for (std::size_t row = 0; row < size(); ++row) {
    for (std::size_t at = pattern.starts[row]; at < pattern.starts[row + 1]; ++at) {
      const auto [upper, lower] = std::minmax(places_[row], places_[pattern.columns[at]]);
      targets_.push_back(upper < head()
                             ? find(upper, lower)
                             : head_.columns.size() + (upper - head()) * stride + (lower - head()));
    }
  }
  above_starts_.assign(head() + 2, 0);
  for (std::size_t row = 0; row < head(); ++row) {
    tail_starts_.push_back(find(row, head()));
    for (std::size_t at = head_.starts[row] + 1; at < tail_starts_[row]; ++at)
      ++above_starts_[head_.columns[at] + 2];
  }
  std::partial_sum(above_starts_.begin(), above_starts_.end(), above_starts_.begin());
  above_.resize(above_starts_.back());
  for (std::size_t row = 0; row < head(); ++row) {
    for (std::size_t at = head_.starts[row] + 1; at < tail_starts_[row]; ++at) {
      above_[above_starts_[head_.columns[at] + 1]++] = {row, at};
    }
  }
}

double Elimination::bytes() const {
  return sizeof(double) * (static_cast<double>(head_.columns.size()) + std::pow(tail(), 2));
}

}  // namespace suitei::linalg
