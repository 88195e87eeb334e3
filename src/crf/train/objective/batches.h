#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/memory.h"
#include "base/team.h"
#include "crf/corpus/corpus_data.h"
#include "crf/train/objective/feature_space.h"

namespace suitei::crf {

struct WeightedSequence {
  std::size_t sequence;
  double weight;
};

/// Attribute values as two floats each, so that the float32 kernel reads half the bytes.
struct SplitValues {
  /// Empty if every value is 1.
  AlignedVector<float> high;
  /// value - high; empty if that is always 0.
  AlignedVector<float> low;

  void push_back(double value) {
    high.push_back(static_cast<float>(value));
    if (value == high.back() && low.empty()) return;
    low.resize(high.size());
    low.back() = static_cast<float>(value - high.back());
  }
  [[nodiscard]] double operator[](std::size_t i) const {
    return high.empty() ? 1 : static_cast<double>(high[i]) + (low.empty() ? 0 : low[i]);
  }
  void each_part(auto visit) { visit(high, low); }
};

/// One thread's sequences, in batches of like length with the slots of a lattice::Batch.
///
/// The thread keeps its own copy of just the variables that it uses, so its work and memory shrink
/// as threads are added. The copy starts with the transition matrix, and the matrix of weights for
/// the dense rows. Then frequent attributes each have a padded row, added to a slot by whole
/// vectors, and the features of the rest follow singly.
struct Batches {
  struct Batch {
    /// Ranges of `widths`, of the arrays by slot, of `padded_rows` and of `pages`.
    Range steps, slots, padded, pages;
    std::size_t first_weight;
    /// Of `candidates`; empty if every label is known.
    Range candidates = {};
    /// Of `matrices`; empty if the transitions are the plain ones. Its slots' entries in
    /// `matrix_of` begin at `first_matrix_of`.
    Range matrices = {};
    std::size_t first_matrix_of = 0;
  };
  /// A label that a slot may have, beside its `gold` one.
  struct Candidate {
    static constexpr std::uint32_t any = UINT32_MAX;
    std::uint32_t slot, label;
  };
  /// An attribute's `size` transition features: their weights from `local` on, and their places in
  /// a matrix from `edge_cells[first_cell]` on.
  struct EdgeRun {
    std::uint32_t local, first_cell, size;
    double value;
  };
  /// `size` variables from `variable` on are at `local` in the thread's copy.
  struct Run {
    std::uint32_t variable, local, size;
  };
  /// The next `rows` entries of `padded_rows` belong to `slot`.
  struct PaddedGroup {
    std::uint32_t slot, rows;
  };
  /// Singles for slots from `slot` on, few enough for their cells to count in 16 bits from there.
  struct Page {
    std::size_t slot;
    Range singles;
  };

  /// `padded_rows` and `single_weights` end with this many spare entries, for the kernel to
  /// prefetch by.
  static constexpr std::size_t lookahead = 32;

  std::size_t labels = 0;
  std::size_t stride = 0;
  std::size_t local_size = 0;
  /// Ascending in `variable`.
  AlignedVector<Run> runs;

  std::vector<Batch> batches;
  /// How many sequences are still running at each step.
  AlignedVector<std::uint32_t> widths;

  /// One for each sequence.
  AlignedVector<double> weights;

  /// The weighted count of each plain transition, in batches with neither candidates nor matrices.
  AlignedVector<double> gold_pairs;

  // By slot.
  AlignedVector<std::uint16_t> gold;
  /// Ordered by `rows` within a batch, which makes the loop over rows predictable.
  AlignedVector<PaddedGroup> padded_groups;
  /// Their attributes' unit is 1.
  DenseRows dense;

  /// Offsets into the local copy.
  AlignedVector<std::uint32_t> padded_rows;
  SplitValues padded_values;
  /// Single i adds the local weight at single_weights[i] to its page's slot * stride + label.
  std::vector<Page> pages;
  AlignedVector<std::uint32_t> single_weights;
  AlignedVector<std::uint16_t> single_cells;
  SplitValues single_values;

  AlignedVector<Candidate> candidates;
  /// Each is the plain transitions plus a range of `edge_runs`. Like steps of a batch share one.
  AlignedVector<Range> matrices;
  AlignedVector<std::uint32_t> matrix_of;
  AlignedVector<EdgeRun> edge_runs;
  AlignedVector<std::uint16_t> edge_cells;

  std::size_t most_slots = 0;
  std::size_t most_width = 0;
  /// The largest sum of |value| at one token.
  double largest_value_sum = 0;

  void each_part(auto visit) {
    visit(labels, stride, local_size, runs, batches, widths, weights, gold_pairs, gold,
          padded_groups, dense, padded_rows, padded_values, pages, single_weights, single_cells,
          single_values, candidates, matrices, matrix_of, edge_runs, edge_cells, most_slots,
          most_width, largest_value_sum);
  }
};

/// With more labels, a matrix for each step costs more than the general lattice's sparse changes.
inline constexpr std::size_t most_labels_with_edges = 32;

/// The sequences must allow every label at every token.
[[nodiscard]] Batches make_batches(const EncodedTokens& corpus, const FeatureSpace& space,
                                   std::span<const WeightedSequence> sequences, std::size_t lanes);

}  // namespace suitei::crf
