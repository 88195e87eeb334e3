#pragma once

#include <optional>
#include <vector>

#include "crf/corpus/corpus_data.h"
#include "crf/sources/word_classes.h"
#include "suitei/crf/corpus.h"

/// The built-in features learn some things from the whole corpus: each word's labels, how far to
/// trust a lexicon, and whether the labels mark entities. So a corpus is completed just before use.
namespace suitei::crf {

/// A corpus as a trainer sees it: the one given, or a copy with the learnt attributes, with hidden
/// states for labels, and with what was learnt in its template.
class PreparedCorpus {
 public:
  /// `corpus` must outlive this. A shard of a larger corpus learns no word's labels by itself; it
  /// takes CorpusData::shared_counts.
  explicit PreparedCorpus(const Corpus& corpus, bool is_shard = false);

  [[nodiscard]] const Corpus& corpus() const { return copy_ ? *copy_ : given_; }
  [[nodiscard]] const CorpusData& data() const { return corpus().streamable_data(); }
  /// What the sources found amiss.
  [[nodiscard]] const std::vector<Warning>& warnings() const { return warnings_; }

  /// Moves the copy out, if there is one.
  [[nodiscard]] std::optional<Corpus> release() && { return std::move(copy_); }

 private:
  const Corpus& given_;
  std::optional<Corpus> copy_;
  std::vector<Warning> warnings_;
};

/// Held-out data with the attributes that a trained template makes; none if it has them all.
[[nodiscard]] std::optional<Corpus> with_learnt_attributes(const Corpus& corpus,
                                                           const FeatureTemplate& trained);

/// Adds the corpus's words and labels, if its template uses them.
void add_label_counts(const CorpusData& corpus, LabelCounts& counts);

}  // namespace suitei::crf
