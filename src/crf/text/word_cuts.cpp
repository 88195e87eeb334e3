#include "crf/text/word_cuts.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/interrupt.h"
#include "crf/text/tokenizer.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

// A rule is a letter for its kind, its left side, a space and its right side.
constexpr char by_classes = 'c';
constexpr char by_ending = 'e';
constexpr char by_beginning = 'b';
constexpr char by_letters = 'l';

constexpr std::size_t longest_affix = 8;
constexpr std::size_t longest_side = 16;

char class_of_first(std::string_view text) {
  const Character first = first_character(text);
  if (first.kind == CharacterKind::mark) return 'm';
  if (first.kind == CharacterKind::symbol) return first.code < 0x80 ? text[0] : '$';
  const utf8proc_category_t category = utf8proc_category(first.code);
  if (category == UTF8PROC_CATEGORY_ND) return '0';
  return category == UTF8PROC_CATEGORY_LU ? 'A' : 'a';
}

/// The rules that would cut there, the most general first. One that cannot be made is empty.
std::array<std::string, 4> rules_at(std::string_view word, std::size_t at) {
  std::size_t last = at - 1;
  while (last > 0 && at - last < 4 && is_continuation(word[last])) --last;
  const char left_class = class_of_first(word.substr(last));
  const char right_class = class_of_first(word.substr(at));
  const std::string_view left = word.substr(0, at);
  const std::string_view right = word.substr(at);
  std::array<std::string, 4> rules{std::string{by_classes, left_class, ' ', right_class}};
  if (right.size() <= longest_affix)
    rules[1].append({by_ending, class_of_first(word), left_class, ' '}).append(right);
  if (left.size() <= longest_affix)
    rules[2].append(1, by_beginning).append(left).append({' ', right_class});
  rules[3].append(1, by_letters).append(left.substr(at - std::min(at, longest_side)));
  rules[3].append(" ").append(right.substr(0, longest_side));
  return rules;
}

/// The bytes that can touch a cut on one side, whose rule has `symbol` next to the cut.
std::vector<unsigned> bytes_for(char symbol, bool is_class) {
  if (!is_class) return {static_cast<unsigned char>(symbol)};
  std::vector<unsigned> bytes;
  for (unsigned byte = 0; byte < 256; ++byte) {
    const auto c = static_cast<char>(byte);
    if (byte >= 0x80 || class_of_first({&c, 1}) == symbol) bytes.push_back(byte);
  }
  return bytes;
}

/// Calls `visit(document, word, bounds)` for each word of the annotated texts, with the places
/// inside it at which a span starts or ends.
template <class Visit>
void for_each_word(std::span<const Document> documents, Visit visit) {
  std::vector<std::size_t> bounds;
  std::vector<std::size_t> inside;
  for (const Document& document : documents) {
    if (!document.spans || !document.tokens.empty()) continue;
    InterruptScope::poll();
    bounds.clear();
    for (const Span& span : *document.spans) {
      const auto [begin, end] = trim_spaces(document.text, span.bytes);
      if (begin < end) bounds.insert(bounds.end(), {begin, end});
    }
    std::ranges::sort(bounds);
    bounds.erase(std::unique(bounds.begin(), bounds.end()), bounds.end());
    auto bound = bounds.begin();
    for_each_token(document.text, [&](Extent token) {
      inside.clear();
      for (; bound != bounds.end() && *bound < token.end; ++bound) {
        if (*bound > token.begin) inside.push_back(*bound - token.begin);
      }
      visit(document, token.of(document.text), inside);
    });
  }
}

struct CutCounts {
  /// The different words that need the rule.
  std::size_t words = 0;
  /// In the texts whose spans are all known: how often it applies, and is needed.
  double applies = 0;
  double needed = 0;
};

bool is_worth_keeping(std::string_view rule, CutCounts counts) {
  const double share = counts.needed / std::max(counts.applies, 1.0);
  if (rule[0] == by_letters) return true;
  if (rule[0] != by_classes) return counts.words >= 2 && share >= 0.25;
  const bool is_change_of_kind = rule[1] != rule[3] && rule.substr(1) != "A a";
  return is_change_of_kind ? share >= 0.05 : counts.words >= 5 && share >= 0.25;
}

}  // namespace

WordCuts::WordCuts(std::span<const std::string> rules) {
  for (const std::string& rule : rules) add(rule);
}

void WordCuts::add(std::string_view rule) {
  const std::size_t space = rule.find(' ');
  if (space < 2 || space >= rule.size() - 1 || rules_.find(rule) != StringIndex::absent) return;
  rules_.intern(rule);
  const std::vector<unsigned> rights =
      bytes_for(rule[space + 1], rule[0] == by_classes || rule[0] == by_beginning);
  for (const unsigned left :
       bytes_for(rule[space - 1], rule[0] == by_classes || rule[0] == by_ending)) {
    for (const unsigned right : rights) may_cut_.set(left << 8U | right);
  }
}

template <class Visit>
void WordCuts::for_each_rule(std::string_view word, std::size_t at, Visit visit) const {
  const unsigned left = static_cast<unsigned char>(word[at - 1]);
  if (!may_cut_[left << 8U | static_cast<unsigned char>(word[at])] || is_continuation(word[at]))
    return;
  for (const std::string& rule : rules_at(word, at)) {
    if (rules_.find(rule) != StringIndex::absent) visit(rule);
  }
}

std::size_t WordCuts::next(std::string_view word, std::size_t from) const {
  for (std::size_t at = from + 1; rules_.size() > 0 && at < word.size(); ++at) {
    bool cuts = false;
    for_each_rule(word, at, [&](const std::string& /*rule*/) { cuts = true; });
    if (cuts) return at;
  }
  return word.size();
}

void WordCuts::learn(std::span<const Document> documents) {
  std::set<std::array<std::string, 4>> wanted;
  for_each_word(documents, [&](const Document&, std::string_view word, const auto& bounds) {
    for (const std::size_t at : bounds) wanted.insert(rules_at(word, at));
  });
  if (wanted.empty()) return;
  WordCuts candidates;
  std::map<std::string, CutCounts> counts;
  for (const auto& rules : wanted) {
    for (const std::string& rule : rules) {
      if (rule.empty()) continue;
      candidates.add(rule);
      ++counts[rule].words;
    }
  }
  for_each_word(documents,
                [&](const Document& document, std::string_view word, const auto& bounds) {
                  const bool is_complete = !document.is_partial && document.unknown_types.empty();
                  for (std::size_t at = 1; at < word.size(); ++at) {
                    candidates.for_each_rule(word, at, [&](const std::string& rule) {
                      const bool is_needed = std::ranges::binary_search(bounds, at);
                      counts[rule].applies += is_needed || is_complete ? 1 : 0;
                      counts[rule].needed += is_needed ? 1 : 0;
                    });
                  }
                });
  for (const auto& rules : wanted) {
    add(*std::ranges::find_if(rules, [&](const std::string& rule) {
      return !rule.empty() && is_worth_keeping(rule, counts[rule]);
    }));
  }
}

}  // namespace suitei::crf
