#pragma once

#include <memory>
#include <string_view>

#include "suitei/crf/sequence.h"

namespace suitei::io {
class Container;
class ContainerWriter;
}  // namespace suitei::io

namespace suitei::crf {

/// The step of a model that turns text into tokens. Immutable, and shared between threads.
class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  /// What a model file calls it. A name always means the same tokens.
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Adds the tokens of `sequence.text()` in order, each with its extent and its columns.
  virtual void split(Sequence& sequence) const = 0;

  /// Adds whatever it needs besides its name to a model file.
  virtual void save(io::ContainerWriter& /*writer*/) const {}

  /// Whether it has learnt a corpus's words, which are then tagged with the help of its dictionary.
  [[nodiscard]] virtual bool finds_words() const { return false; }
  /// A word's coarse or fine tags in that dictionary, as one text; "?" if it is not there.
  [[nodiscard]] virtual std::string_view dictionary_tags(std::string_view /*word*/,
                                                         bool /*fine*/) const {
    return "?";
  }
};

/// The one that a model file names. It is defined in segment/, beside the others.
[[nodiscard]] std::shared_ptr<const Tokenizer> load_tokenizer(const io::Container& container);

/// Words where a script has spaces and characters where it has none, with each symbol apart. A
/// token's one column is its text in NFKC.
[[nodiscard]] const std::shared_ptr<const Tokenizer>& unicode_tokenizer();

}  // namespace suitei::crf
