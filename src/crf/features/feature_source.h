#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "crf/features/dense_rows.h"
#include "suitei/crf/sequence.h"
#include "suitei/warning.h"

namespace suitei::io {
class Container;
class ContainerWriter;
}  // namespace suitei::io

namespace suitei::crf {

struct BuiltinVariant;
class FeatureSource;
class LabelCounts;
class TemplateRules;

using SourcePointer = std::shared_ptr<const FeatureSource>;

/// What is learnt from the training labels is jackknifed: each of so many parts of the data sees
/// only what the others teach, as new text will. Otherwise the model would trust it blindly.
inline constexpr std::size_t jackknife_parts = 10;

/// The training data, as a source sees it before training starts.
class TrainingText {
 public:
  virtual ~TrainingText() = default;
  /// Whether `holds` is true of any sequence, whose tokens have their words as their one column.
  [[nodiscard]] virtual bool any_sequence(
      const std::function<bool(const Sequence&)>& holds) const = 0;
  /// Calls `visit(key, part)` for each labelled entity, with its append_name_key() and the part of
  /// the data, by place, that it stands in.
  virtual void for_each_entity(
      const std::function<void(const std::string&, std::size_t)>& visit) const = 0;
  /// Null for a shard that was not told the counts of the whole corpus.
  [[nodiscard]] virtual const LabelCounts* label_counts() const = 0;
};

/// Something that knows more about tokens than their columns say: a lexicon, word clusters, word
/// vectors, an encoder, the labels that words had in training, or another model. A model holds its
/// sources. A source is immutable, and is called from many threads at once.
///
/// It overrides one or more of the three groups of methods below. To be opened from a file, it also
/// needs a line in sources/template_file.cpp.
class FeatureSource {
 public:
  virtual ~FeatureSource() = default;

  /// What a model file calls it, as a literal. A model has at most one source of each name.
  [[nodiscard]] virtual std::string_view name() const = 0;
  /// Adds whatever it needs besides its name to a model file.
  virtual void save(io::ContainerWriter& /*writer*/) const {}

  // Sparse attributes that depend on single words. The built-in features join these with the
  // neighbouring words, and a tagger caches them.

  /// Adds rules whose views have Transform::look_up and the number `source`. The rules may depend
  /// on `variant` and name() alone.
  virtual void add_rules(TemplateRules& /*rules*/, const BuiltinVariant& /*variant*/,
                         std::size_t /*source*/) const {}
  /// The text of such a view, whose length is `detail`, at this word; "?" if the word is unknown.
  [[nodiscard]] virtual std::string_view look_up(std::string_view /*word*/, int /*detail*/) const {
    return "?";
  }

  // Sparse attributes that depend on the whole sequence.

  /// Gives `out`, which is empty, a token with the attributes for each token of `sequence`. It may
  /// stop early.
  virtual void add_attributes(const Sequence& /*sequence*/, Sequence& /*out*/) const {}

  // Dense rows. They are made once, when a sequence joins a corpus or is tagged.

  [[nodiscard]] virtual std::size_t dense_width() const { return 0; }
  /// The attribute whose values are this column of the rows.
  [[nodiscard]] virtual std::string dense_attribute(std::size_t column) const {
    return std::string(name()) + '[' + std::to_string(column) + ']';
  }
  /// Writes the row of token t at `rows + t * stride`, which holds zeros.
  virtual void write_rows(const Sequence& /*sequence*/, float* /*rows*/,
                          std::size_t /*stride*/) const {}

  /// Reports what is amiss with the files that it was read from, such as matching no word.
  virtual void review(const TrainingText& /*text*/, std::vector<Warning>& /*warnings*/) const {}

  /// Whether training must see all the labels before it can use this source. Such a source sees
  /// only the tokens' words, and gives no dense rows.
  [[nodiscard]] virtual bool depends_on_labels() const { return false; }

  struct Jackknifed {
    /// What the model keeps; null for the source as it is.
    SourcePointer whole;
    /// What stands in for it in each part of the training data; empty for the source as it is.
    std::vector<SourcePointer> by_part;
    /// Whether a sequence's part goes by its words, so that repeats share a part and shards agree
    /// on it. Otherwise it goes by its place, which keeps an article together.
    bool parts_by_words = false;
  };
  [[nodiscard]] virtual Jackknifed jackknife(const TrainingText& /*text*/,
                                             std::vector<Warning>& /*warnings*/) const {
    return {};
  }
};

}  // namespace suitei::crf
