#pragma once

#include <memory>

#include "crf/features/resources.h"
#include "crf/segment/segmenter.h"

/// The two feature sources that come of a segmenter.
namespace suitei::crf {

/// The tokeniser, if it is a segmenter; otherwise null.
[[nodiscard]] inline const Segmenter* segmenter_of(const Resources& resources) {
  return dynamic_cast<const Segmenter*>(resources.tokenizer.get());
}

/// For an analyser: each word's tags in the dictionary of `out.tokenizer`.
void open_dictionary_tags(const io::Container& file, Resources& out);

/// For an entity model: the word that an analyser finds at each token, with its tag.
void open_analyser_words(const io::Container& file, Resources& out);

}  // namespace suitei::crf
