#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/string_table.h"
#include "crf/analyser/entry_fields.h"
#include "crf/analyser/learnt_weights.h"
#include "crf/analyser/user_dictionary.h"
#include "crf/features/resources.h"
#include "suitei/crf/tagger.h"

namespace suitei::crf {

/// Finds words and their labels together, with a CRF over the lattice of a MeCab dictionary: the
/// dictionary's own, or one that was trained further.
class LatticeAnalyser final : public Tokenizer {
 public:
  /// Its labels are the dictionary's parts of speech.
  explicit LatticeAnalyser(mecab::Dictionary dictionary);
  /// For a dictionary that was adapted to a corpus with these labels.
  LatticeAnalyser(mecab::Dictionary dictionary, std::vector<std::string> labels,
                  LearntWeights weights);
  [[nodiscard]] static std::shared_ptr<const LatticeAnalyser> open(const io::Container& file);

  [[nodiscard]] std::string_view name() const override { return "lattice-1"; }
  void split(Sequence& sequence) const override;
  void save(io::ContainerWriter& writer) const override;
  [[nodiscard]] bool finds_words() const override { return true; }

  /// The analysis of a text that is short enough for one lattice, without `offsets`.
  [[nodiscard]] DocumentPrediction analyse(std::string_view text, const Details& details,
                                           std::uint64_t seed = 0) const;
  /// For words that are cut already: a row for each, with the probability of every label.
  [[nodiscard]] std::vector<double> label_marginals(const Sequence& words) const;
  /// Those of the cheapest entry for this word and label, or none.
  [[nodiscard]] std::string_view fields(std::string_view word, std::string_view label) const;

  [[nodiscard]] const std::vector<std::string>& labels() const { return labels_; }
  [[nodiscard]] const FieldLayout& layout() const { return layout_; }

  [[nodiscard]] std::shared_ptr<const LatticeAnalyser> with(
      std::shared_ptr<const UserDictionary> user_dictionary) const;

 private:
  class Reading;

  [[nodiscard]] std::size_t label_of(const mecab::Entry& entry, const char* fields) const;

  mecab::Dictionary dictionary_;
  FieldLayout layout_;
  std::vector<std::string> labels_;
  std::shared_ptr<const LearntWeights> learnt_;
  /// Without those: each part of speech as the entries write it, and its label.
  StringTable written_tags_;
  std::vector<std::uint32_t> tag_labels_;

  std::shared_ptr<const UserDictionary> user_dictionary_;
  /// With that: for each label, the ids that most of its entries have.
  std::vector<mecab::Entry> typical_entries_;
};

/// The tokeniser, if it is such an analyser; otherwise null.
[[nodiscard]] inline const LatticeAnalyser* lattice_analyser_of(const Resources& resources) {
  return dynamic_cast<const LatticeAnalyser*>(resources.tokenizer.get());
}

/// The layout of the fields that most of a dictionary's entries have.
[[nodiscard]] FieldLayout layout_of(const mecab::Dictionary& dictionary);

/// A model with this analyser. Words that are cut already get their labels from the lattice too:
/// each has the log of each label's probability as an attribute, whose weight is 1.
[[nodiscard]] Model model_of(std::shared_ptr<const LatticeAnalyser> analyser,
                             Estimate estimate = Estimate::map);
/// Adds the source of those attributes, for the analyser that is `out.tokenizer`.
void open_lattice_labels(const io::Container& file, Resources& out);

}  // namespace suitei::crf
