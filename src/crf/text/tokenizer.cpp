#include "crf/text/tokenizer.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "crf/text/unicode.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

bool starts_with_kind(std::string_view text, CharacterKind kind) {
  return !text.empty() && first_character(text).kind == kind;
}

/// The size of a leading English ending such as 's or 've, or 0.
std::size_t clitic_size(std::string_view text) {
  constexpr std::array<std::string_view, 7> endings{"s", "t", "m", "d", "re", "ve", "ll"};
  std::string_view rest = text;
  if (!take(rest, "'") && !take(rest, "’")) return 0;
  std::size_t size = 0;
  while (size < 3 && starts_with_kind(rest.substr(size), CharacterKind::letter)) {
    size += first_cluster_size(rest.substr(size));
  }
  const bool is_ending = std::ranges::count(endings, ascii_lower(rest.substr(0, size))) > 0;
  return is_ending ? text.size() - rest.size() + size : 0;
}

/// The size of a leading "n't", or 0.
std::size_t negation_size(std::string_view text) {
  if (!text.starts_with('n') && !text.starts_with('N')) return 0;
  const std::size_t size = clitic_size(text.substr(1));
  return size > 0 && (text[size] == 't' || text[size] == 'T') ? size + 1 : 0;
}

/// Letters and digits, with the point of 3.14 and the comma of 1,000.
std::size_t word_size(std::string_view text) {
  if (const std::size_t size = negation_size(text)) return size;
  std::size_t size = 0;
  while (size < text.size()) {
    const std::string_view rest = text.substr(size);
    const bool in_number = (rest[0] == '.' || rest[0] == ',') && rest.size() > 1 &&
                           is_digit(rest[1]) && is_digit(text[size - 1]);
    if (!in_number && !starts_with_kind(rest, CharacterKind::letter)) break;
    size += first_cluster_size(rest);
  }
  return size > 1 && negation_size(text.substr(size - 1)) > 0 ? size - 1 : size;
}

std::size_t symbol_size(std::string_view text, bool follows_word) {
  if (const std::size_t size = follows_word ? clitic_size(text) : 0) return size;
  std::size_t size = 0;
  if (contains(".-=*_~", text[0])) {
    while (size + 1 < text.size() && text[size + 1] == text[0]) ++size;
  }
  return size + first_cluster_size(text.substr(size));
}

class UnicodeTokenizer final : public Tokenizer {
 public:
  [[nodiscard]] std::string_view name() const override { return "unicode-1"; }

  void split(Sequence& sequence) const override {
    const std::string_view text = sequence.text();
    std::string buffer;
    CharacterKind previous = CharacterKind::symbol;
    for (std::size_t begin = 0; begin < text.size();) {
      const std::string_view rest = text.substr(begin);
      const Character first = first_character(rest);
      std::size_t size = first.size;
      if (first.kind != CharacterKind::space) {
        size = first.kind == CharacterKind::letter
                   ? word_size(rest)
                   : symbol_size(rest, previous == CharacterKind::letter);
        sequence.add_token({begin, begin + size});
        sequence.add_column(normalized(rest.substr(0, size), buffer));
      }
      // Korean and Thai do have spaces, which single characters would otherwise lose.
      if (first.kind == CharacterKind::unspaced) {
        if (previous == CharacterKind::space) sequence.add_attribute("space_before");
        if (starts_with_kind(rest.substr(size), CharacterKind::space)) {
          sequence.add_attribute("space_after");
        }
      }
      previous = first.kind;
      begin += size;
    }
  }
};

}  // namespace

const std::shared_ptr<const Tokenizer>& unicode_tokenizer() {
  static const std::shared_ptr<const Tokenizer> tokenizer = std::make_shared<UnicodeTokenizer>();
  return tokenizer;
}

}  // namespace suitei::crf
