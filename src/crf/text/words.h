#pragma once

#include <string>
#include <vector>

#include "base/team.h"
#include "suitei/crf/sequence.h"

namespace suitei::crf {

/// The first columns of some tokens as they would be written, with spaces where the script has
/// them. Appends where each lies to `extents`, if given. No space follows a token that is `glued`.
[[nodiscard]] std::string join_words(const Sequence& sequence, Range tokens,
                                     std::vector<Extent>* extents = nullptr,
                                     const std::vector<bool>& glued = {});

/// Some tokens of a sequence as text, with what stands around them.
class Excerpt {
 public:
  Excerpt(const Sequence& sequence, Range tokens);

  [[nodiscard]] const std::string& text() const { return text_; }
  /// Where those tokens, or some of them, lie in text().
  [[nodiscard]] Extent of_tokens(Range tokens) const {
    return {extents_[tokens.begin - first_token_].begin,
            extents_[tokens.end - 1 - first_token_].end};
  }
  /// The same for bytes of the sequence's own text, as far as they are here.
  [[nodiscard]] Extent of_bytes(Extent bytes) const;

 private:
  std::string text_;
  std::vector<Extent> extents_;
  std::size_t first_token_;
  std::size_t first_byte_ = 0;
};

}  // namespace suitei::crf
