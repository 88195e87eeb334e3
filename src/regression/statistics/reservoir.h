#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "regression/data/source.h"

namespace suitei::regression::detail {

/// Rows of a reservoir, as one chunk with a column for each input of a basis.
struct SampledRows {
  /// Valid while this object lives and is unchanged.
  [[nodiscard]] Chunk chunk() const;

  /// For each input, one of the two is filled.
  std::vector<std::vector<double>> numbers;
  std::vector<std::vector<std::string_view>> words;
  /// Each row's place among all the rows, rising.
  std::vector<std::uint64_t> positions;
  std::vector<double> priorities;
  /// How many rows each of these stands for; 1 if they are all there.
  double expansion = 1;
};

/// A uniform sample of the rows that were summed, of bounded size. No sum of fixed size can say how
/// the noise varies, since residuals are known only after the fit; these rows can. They stay in
/// memory, and a model file never holds them.
///
/// This is bottom-k sampling: each run of eight rows has a priority in [0, 1), and the runs below
/// a threshold are kept. So the sample does not depend on threads or chunks, and two samples merge.
class Reservoir {
 public:
  /// Of no rows. Knowing how many will come saves copying some that would not stay.
  explicit Reservoir(std::shared_ptr<const Basis> basis, std::size_t rows_to_come = 0);
  /// From what rows(), threshold() and seen() gave.
  Reservoir(std::shared_ptr<const Basis> basis, const SampledRows& rows, double threshold,
            std::uint64_t seen);

  /// The runs of a chunk whose priority is below `threshold`. `columns` is each input's column.
  Reservoir(std::shared_ptr<const Basis> basis, const Chunk& chunk,
            std::span<const std::optional<std::size_t>> columns, double threshold);

  /// Adds the sample of another chunk of the same table.
  void join(const Reservoir& chunk);
  /// Adds the sample of another table, whose rows follow these.
  void append(const Reservoir& other);

  /// A uniform sample of about `most` rows, if there are more. It views this reservoir's text.
  [[nodiscard]] SampledRows rows(std::size_t most = SIZE_MAX) const;

  [[nodiscard]] double threshold() const { return threshold_; }
  /// All the rows that were offered, complete or not.
  [[nodiscard]] std::uint64_t seen() const { return seen_; }

 private:
  /// Consecutive rows, input by input. Numeric inputs are in one list and the others in the other.
  struct Run {
    std::shared_ptr<const Basis> basis;
    std::size_t rows;
    std::vector<double> numbers{};
    std::vector<std::string> words{};
  };

  struct Entry {
    double priority;
    std::uint64_t position;
    std::shared_ptr<const Run> run;

    bool operator<(const Entry& other) const { return priority < other.priority; }
  };

  [[nodiscard]] std::shared_ptr<const Run> copy(const Chunk& chunk,
                                                std::span<const std::optional<std::size_t>> columns,
                                                std::size_t first, std::size_t count) const;
  void gather(const Run& run, SampledRows& sample) const;
  void push(Entry entry);
  /// Lowers the threshold until the rows fit.
  void trim();

  std::shared_ptr<const Basis> basis_;
  /// A heap, with the highest priority first.
  std::vector<Entry> entries_;
  std::size_t kept_ = 0;
  std::uint64_t seen_ = 0;
  double threshold_ = 1;
};

}  // namespace suitei::regression::detail
