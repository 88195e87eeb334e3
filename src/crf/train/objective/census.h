#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/memory.h"
#include "crf/corpus/corpus_data.h"
#include "suitei/crf/model.h"

namespace suitei::crf {

struct CorpusSize {
  std::uint64_t tokens = 0;
  /// Those with exactly one label, and with any at all.
  std::uint64_t certain_tokens = 0;
  std::uint64_t labelled_tokens = 0;
  /// The least positive weight of a sequence, or 1 if that is less.
  double lightest_sequence = 1;

  [[nodiscard]] bool is_partly_labelled() const { return certain_tokens < tokens; }
};

/// All that choosing features needs to know of a corpus. Two censuses merge into that of both
/// corpora, which is how the shards of a cluster agree. Counts are sums of sequence weights.
struct Census {
  struct Attribute {
    double count = 0;
    /// The root mean square of its values.
    double magnitude = 0;
    /// Equal for attributes that occur at the same tokens with the same values.
    std::uint64_t fingerprint = 0;
  };

  /// An attribute, or `plain_transitions`, seen with a label or a pair of labels.
  struct Pairing {
    static constexpr std::uint32_t plain_transitions = UINT32_MAX;
    static constexpr std::uint16_t no_previous = UINT16_MAX;

    std::uint32_t attribute;
    std::uint16_t previous;
    std::uint16_t label;
    double count;
    /// NaN, which survives merging, for a feature that must be kept whatever the cut-offs.
    double value_sum;
  };

  AlignedVector<Attribute> attributes;
  /// In the order of the features they would become.
  AlignedVector<Pairing> pairings;
  CorpusSize size;
};

[[nodiscard]] Census take_census(const CorpusData& corpus, int threads = 1);

/// Adds `other` to `census`, and its names to `vocabulary`. Existing ids keep their meaning.
void merge_census(Vocabulary& vocabulary, Census& census, const Vocabulary& other_vocabulary,
                  const Census& other);

/// Adds a model's labels and features, as ones that must be kept.
void include_model(Vocabulary& vocabulary, Census& census, const Model& model);

}  // namespace suitei::crf
