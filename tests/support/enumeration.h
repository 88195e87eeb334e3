#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "crf/corpus/corpus_data.h"
#include "crf/model/feature_rows.h"

namespace suitei::test {

using Path = std::vector<std::size_t>;
using PathFilter = std::function<bool(const Path&)>;

/// The oracle for every lattice: it lists all the paths of one sequence and scores each from the
/// definition, in long double. It shares no code with the recurrences.
class Enumeration {
 public:
  struct Entry {
    Path path;
    long double score = 0;
    long double probability = 0;
  };

  /// The paths that keep to the corpus's allowed labels and that `permitted`, if given, accepts.
  /// `corpus` and `rows` must outlive this.
  Enumeration(const crf::CorpusData& corpus, std::size_t sequence, const crf::FeatureRows& rows,
              std::span<const double> weights, const PathFilter& permitted = {});

  /// Best first; ties by the lowest label, from the last token back.
  [[nodiscard]] const std::vector<Entry>& paths() const { return paths_; }
  [[nodiscard]] double log_partition() const { return static_cast<double>(log_partition_); }
  [[nodiscard]] double probability(const PathFilter& event) const;
  /// One row of all the labels for each token.
  [[nodiscard]] std::vector<double> marginals() const;

  /// The sequence's weight times -log p(its labels), summing over the unknown ones.
  [[nodiscard]] double loss() const;
  void add_gradient(std::span<double> gradient) const;

 private:
  void for_each_feature(const Path& path,
                        const std::function<void(std::size_t, double)>& visit) const;
  [[nodiscard]] bool is_gold(const Path& path) const;
  [[nodiscard]] long double log_sum(const PathFilter& event) const;

  const crf::CorpusData* corpus_;
  std::size_t sequence_;
  crf::FeatureRows rows_;
  std::vector<Entry> paths_;
  long double log_partition_ = 0;
};

}  // namespace suitei::test
