#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "crf/text/tokenizer.h"
#include "suitei/crf/feature_template.h"

namespace suitei::io {
class Container;
}

namespace suitei::crf {

class LabelCounts;
class Lexicon;
class WordTable;
class WordVectors;

/// All that a template holds besides its rules. Any of it may be null.
struct Resources {
  /// Set if the model was trained on raw text.
  std::shared_ptr<const Tokenizer> tokenizer;

  std::shared_ptr<const Lexicon> lexicon;
  std::shared_ptr<const WordTable> clusters;
  std::shared_ptr<const WordVectors> vectors;

  // Learnt from the training data.
  /// The labels that each word had.
  std::shared_ptr<const WordTable> classes;
  /// The ascending entity_hash() of each entity, to tell the seen from the unseen.
  std::shared_ptr<const std::vector<std::uint32_t>> entities;
  /// Whether B-X and I-X each have a second, hidden state for the end of an entity.
  bool hides_ends = false;

  /// For a shard: what all the shards together would count. It is in no model.
  std::shared_ptr<const LabelCounts> label_counts;

  /// Keeps a mapped file alive.
  std::shared_ptr<const void> storage;

  [[nodiscard]] const Tokenizer& splitter() const {
    return *(tokenizer ? tokenizer : unicode_tokenizer());
  }
};

/// Adds a template and its resources to a file. It must outlive the writer.
void save_template(const FeatureTemplate& features, io::ContainerWriter& writer);
[[nodiscard]] FeatureTemplate load_template(const io::Container& container);

}  // namespace suitei::crf
