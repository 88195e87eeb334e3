#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/feature_template.h"
#include "suitei/crf/sequence.h"

namespace suitei::crf {

struct CorpusData;

/// Labelled sequences, encoded for training: four bytes for each attribute of each token, and
/// eight more if any value is not 1. Labels and attributes are numbered as they first appear.
class Corpus {
 public:
  explicit Corpus(FeatureTemplate features = {});
  Corpus(const Corpus& other);
  Corpus(Corpus&& other) noexcept;
  Corpus& operator=(Corpus other) noexcept;
  ~Corpus();

  /// Empty sequences are ignored.
  void add(const Sequence& sequence);

  /// The same as adding each in turn, with the attributes made on `threads` (0: every core).
  void add(std::span<const Sequence> sequences, int threads = 0);

  /// Gives the model a label, whether or not any token has it.
  void add_label(std::string_view label);

  /// The sequences at these positions, with all the labels.
  [[nodiscard]] Corpus subset(std::span<const std::size_t> positions) const;

  [[nodiscard]] std::size_t sequences() const;
  [[nodiscard]] std::size_t tokens() const;
  [[nodiscard]] std::size_t attributes() const;
  [[nodiscard]] std::vector<std::string> labels() const;
  [[nodiscard]] const FeatureTemplate& feature_template() const;

  /// For the library's own use. The first two refuse a corpus that is partly on disk.
  [[nodiscard]] const CorpusData& data() const;
  [[nodiscard]] CorpusData& data();
  [[nodiscard]] const CorpusData& streamable_data() const { return *data_; }
  [[nodiscard]] CorpusData& streamable_data() { return *data_; }

 private:
  std::unique_ptr<CorpusData> data_;
};

}  // namespace suitei::crf
