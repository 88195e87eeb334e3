#pragma once

#include <memory>
#include <string_view>

#include "suitei/crf/sequence.h"

namespace suitei::io {
class ContainerWriter;
}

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

  /// Whether it has learnt a corpus's words, which an analyser then tags.
  [[nodiscard]] virtual bool finds_words() const { return false; }
};

/// Words where a script has spaces and characters where it has none, with each symbol apart. A
/// token's one column is its text in NFKC.
[[nodiscard]] const std::shared_ptr<const Tokenizer>& unicode_tokenizer();

}  // namespace suitei::crf
