#pragma once

#include <functional>
#include <memory>
#include <span>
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

  /// Whether it has learnt a corpus's words, which an analyser then tags.
  [[nodiscard]] virtual bool finds_words() const { return false; }
};

/// Words where a script has spaces and characters where it has none, with each symbol apart. A
/// token's one column is its text in NFKC.
[[nodiscard]] const std::shared_ptr<const Tokenizer>& unicode_tokenizer();
/// Calls `visit(bytes)` for each of that tokeniser's tokens.
void for_each_token(std::string_view text, const std::function<void(Extent)>& visit);

/// That tokeniser, made to cut words wherever the spans of these documents need it, and wherever
/// `earlier` did. With `marks_layout`, tokens get the attributes of layout.h.
[[nodiscard]] std::shared_ptr<const Tokenizer> fit_tokenizer(std::span<const Document> documents,
                                                             const Tokenizer& earlier,
                                                             bool marks_layout);
[[nodiscard]] std::shared_ptr<const Tokenizer> open_fitted_tokenizer(const io::Container& file);
inline constexpr std::string_view fitted_tokenizer_name = "unicode-2";

}  // namespace suitei::crf
