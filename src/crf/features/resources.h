#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "crf/features/feature_source.h"
#include "crf/text/tokenizer.h"
#include "suitei/crf/feature_template.h"

namespace suitei::crf {

/// All that a template holds besides its rules.
struct Resources {
  /// Null unless the model was trained on raw text.
  std::shared_ptr<const Tokenizer> tokenizer;
  std::vector<SourcePointer> sources;

  /// The ascending entity_hash() of each training entity, to tell the seen from the unseen; or
  /// null.
  std::shared_ptr<const std::vector<std::uint32_t>> entities;
  /// Whether B-X and I-X each have a second, hidden state for the end of an entity.
  bool hides_ends = false;

  [[nodiscard]] const Tokenizer& splitter() const {
    return *(tokenizer ? tokenizer : unicode_tokenizer());
  }

  /// Adds a source, in place of any of the same name.
  void set_source(SourcePointer source);
  /// The attribute of each column of the sources' dense rows, side by side.
  [[nodiscard]] std::vector<std::string> dense_attributes() const;
  [[nodiscard]] std::size_t dense_width() const;
};

/// Adds a template and its resources to a file. It must outlive the writer. These two are defined
/// in sources/template_file.cpp, which knows every kind of source.
void save_template(const FeatureTemplate& features, io::ContainerWriter& writer);
[[nodiscard]] FeatureTemplate load_template(const io::Container& container);

}  // namespace suitei::crf
