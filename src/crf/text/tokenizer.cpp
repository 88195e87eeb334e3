#include "crf/text/tokenizer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "crf/text/layout.h"
#include "crf/text/unicode.h"
#include "crf/text/word_cuts.h"
#include "io/container/container.h"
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
    // A letter of ASCII is a whole character, unless a mark follows it.
    while (size + 1 < text.size() && (text[size] | 0x20U) - 'a' < 26 &&
           (text[size + 1] & 0x80) == 0)
      ++size;
    if (text[size] == ' ') break;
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

/// Calls `visit(bytes, kind, previous)` for each token, with the kinds of its first character and
/// of the token or space before it.
template <class Visit>
void visit_tokens(std::string_view text, Visit visit) {
  CharacterKind previous = CharacterKind::symbol;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::string_view rest = text.substr(begin);
    const Character first = first_character(rest);
    std::size_t size = first.size;
    if (first.kind != CharacterKind::space) {
      size = first.kind == CharacterKind::letter
                 ? word_size(rest)
                 : symbol_size(rest, previous == CharacterKind::letter);
      visit(Extent{begin, begin + size}, first.kind, previous);
    }
    previous = first.kind;
    begin += size;
  }
}

/// Whether tokens that meet at byte `at` do so as prose always has them: before a comma or 's, say,
/// or after an opening bracket. That tells nothing, and text that was annotated in tokens lacks it.
bool is_usual_join(std::string_view text, std::size_t at) {
  constexpr std::array<std::string_view, 12> closing{".", ",", ";",  ":", "!", "?",
                                                     ")", "]", "\"", "'", "”", "’"};
  constexpr std::array<std::string_view, 5> opening{"(", "[", "\"", "“", "‘"};
  const std::string_view rest = text.substr(at);
  const auto closes = [&](std::string_view mark) {
    return rest.starts_with(mark) &&
           !starts_with_kind(rest.substr(mark.size()), CharacterKind::letter);
  };
  const auto opens = [&](std::string_view mark) { return text.substr(0, at).ends_with(mark); };
  return std::ranges::any_of(closing, closes) || std::ranges::any_of(opening, opens) ||
         clitic_size(rest) > 0 || negation_size(rest) > 0;
}

class UnicodeTokenizer final : public Tokenizer {
 public:
  UnicodeTokenizer() = default;
  UnicodeTokenizer(WordCuts cuts, bool marks_layout)
      : is_fitted_(true), cuts_(std::move(cuts)), marks_layout_(marks_layout) {}

  [[nodiscard]] std::string_view name() const override {
    return is_fitted_ ? fitted_tokenizer_name : "unicode-1";
  }
  [[nodiscard]] const WordCuts& cuts() const { return cuts_; }

  void save(io::ContainerWriter& writer) const override {
    if (!is_fitted_) return;
    writer.add_strings("tokenizer.cuts", cuts_.rules());
    writer.set("tokenizer.layout", marks_layout_ ? 1 : 0);
  }

  void split(Sequence& sequence) const override {
    const std::string_view text = sequence.text();
    std::string buffer;
    CharacterKind latest = CharacterKind::space;
    visit_tokens(text, [&](Extent bytes, CharacterKind kind, CharacterKind previous) {
      const std::string_view word = bytes.of(text);
      const bool is_unspaced = kind == CharacterKind::unspaced;
      for (Extent part; part.end < word.size();) {
        part = {part.end, cuts_.next(word, part.end)};
        const Gap gap = marked_gap(sequence, bytes.begin + part.begin,
                                   is_unspaced || previous == CharacterKind::unspaced);
        // Where most lines end in a full stop, it would teach that no entity ends a line.
        const bool is_after_stop = gap >= Gap::wrap && latest == CharacterKind::symbol;
        if (gap != Gap::space && !is_after_stop) sequence.add_attribute(attribute_before(gap));
        latest = kind;
        sequence.add_token({bytes.begin + part.begin, bytes.begin + part.end});
        sequence.add_column(normalized(part.of(word), buffer));
        if (gap != Gap::space) sequence.add_attribute(attribute_after(gap));
      }
      // Korean and Thai do have spaces, which single characters would otherwise lose.
      if (!is_unspaced) return;
      if (previous == CharacterKind::space) sequence.add_attribute("space_before");
      if (starts_with_kind(text.substr(bytes.end), CharacterKind::space))
        sequence.add_attribute("space_after");
    });
  }

 private:
  /// The gap from the latest token up to byte `end`; a plain space if it is not to be marked.
  [[nodiscard]] Gap marked_gap(const Sequence& sequence, std::size_t end, bool is_unspaced) const {
    if (!marks_layout_ || sequence.empty()) return Gap::space;
    const Gap gap = gap_at(sequence.text(), {sequence.extent(sequence.size() - 1).end, end});
    return gap == Gap::none && (is_unspaced || is_usual_join(sequence.text(), end)) ? Gap::space
                                                                                    : gap;
  }

  bool is_fitted_ = false;
  WordCuts cuts_;
  bool marks_layout_ = false;
};

}  // namespace

const std::shared_ptr<const Tokenizer>& unicode_tokenizer() {
  static const std::shared_ptr<const Tokenizer> tokenizer = std::make_shared<UnicodeTokenizer>();
  return tokenizer;
}

void for_each_token(std::string_view text, const std::function<void(Extent)>& visit) {
  visit_tokens(text, [&](Extent bytes, CharacterKind, CharacterKind) { visit(bytes); });
}

std::shared_ptr<const Tokenizer> fit_tokenizer(std::span<const Document> documents,
                                               const Tokenizer& earlier, bool marks_layout) {
  const auto* const known = dynamic_cast<const UnicodeTokenizer*>(&earlier);
  WordCuts cuts = known != nullptr ? known->cuts() : WordCuts();
  cuts.learn(documents);
  return std::make_shared<UnicodeTokenizer>(std::move(cuts), marks_layout);
}

std::shared_ptr<const Tokenizer> open_fitted_tokenizer(const io::Container& file) {
  return std::make_shared<UnicodeTokenizer>(WordCuts(file.strings("tokenizer.cuts")),
                                            file.count("tokenizer.layout") > 0);
}

}  // namespace suitei::crf
