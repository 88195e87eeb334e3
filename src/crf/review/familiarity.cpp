#include "crf/review/familiarity.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "crf/features/attribute_list.h"
#include "crf/features/resources.h"
#include "crf/model/model_data.h"
#include "suitei/crf/review.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

/// Counts the attributes of some tokens, and how many of them a model has.
struct AttributeCoverage {
  std::size_t known = 0;
  std::size_t all = 0;

  /// Only attributes whose lower-case names contain `containing` count as known.
  void add(const Model& model, const Sequence& sequence, Range tokens,
           std::string_view containing = {}) {
    AttributeList names;
    extract_attributes(model.feature_template(), sequence, tokens, names);
    all += names.items.size();
    for (const AttributeList::Item& item : names.items) {
      if (!containing.empty() &&
          ascii_lower(names.name(item)).find(containing) == std::string::npos)
        continue;
      known +=
          model.data().attributes.find(names.name(item), item.hash) != StringIndex::absent ? 1 : 0;
    }
  }
};

bool is_ascii(std::string_view text) {
  return std::ranges::none_of(text, [](char c) { return static_cast<unsigned char>(c) >= 0x80; });
}

bool is_utf8(std::string_view text) { return valid_utf8_prefix(text) == text.size(); }

/// Whether most of a sample of the non-ASCII names are invalid UTF-8. A few invalid ones prove
/// nothing, since Wapiti's regular expressions cut characters in two.
bool is_in_another_encoding(const StringIndex& attributes) {
  std::size_t valid = 0;
  std::size_t invalid = 0;
  for (std::size_t i = 0; i < attributes.size() && valid < 8; i += 1 + attributes.size() / 64) {
    if (!is_ascii(attributes[i])) ++(is_utf8(attributes[i]) ? valid : invalid);
  }
  return valid < 8 && invalid > 4 * valid;
}

/// The share of the tokens whose word, or first attribute, is UTF-8 and not ASCII.
double share_beyond_ascii(std::span<const Sequence> sequences) {
  double beyond = 0;
  double tokens = 0;
  for (const Sequence& sequence : sequences) {
    for (std::size_t t = 0; t < sequence.size(); ++t) {
      const TokenTexts& texts =
          sequence.columns().empty() ? sequence.attributes() : sequence.columns();
      if (texts.count(t) == 0) continue;
      const std::string_view word = texts.at(t, 0);
      ++tokens;
      // Two bytes of another encoding are often valid UTF-8 by chance.
      if (word.size() > 2 && !is_ascii(word)) beyond += is_utf8(word) ? 1 : -1;
    }
  }
  return beyond > 0 ? beyond / tokens : 0;
}

}  // namespace

std::size_t count_known_attributes(const Model& model, std::string_view word) {
  Sequence alone;
  alone.add_token().add_column(word);
  AttributeCoverage count;
  count.add(model, alone, {0, 1}, ascii_lower(word));
  return count.known;
}

std::vector<Warning> review(const Model& model, std::span<const Sequence> sequences) {
  // An analyser knows words by its dictionary, and not only by attributes.
  if (model.feature_template().resources().splitter().finds_words()) return {};
  sequences = sequences.first(std::min<std::size_t>(sequences.size(), 100));
  if (const double share = share_beyond_ascii(sequences);
      share > 0 && is_in_another_encoding(model.data().attributes)) {
    constexpr std::string_view cause =
        "the model's bytes are not UTF-8, so it knows none of the words that are not ASCII";
    constexpr std::string_view remedy =
        "give it data in the encoding that it was trained on, with --encoding bytes";
    if (share > 0.5) throw InputError(cause, remedy);
    return {warning::other_encoding(fmt::format("{}; {}", cause, remedy))};
  }
  AttributeCoverage count;
  for (const Sequence& sequence : sequences) {
    // Sample the middle, since every model knows the attributes that mark a sequence's ends.
    const std::size_t middle = sequence.size() / 2;
    if (!sequence.empty())
      count.add(model, sequence, {middle, std::min(middle + 2, sequence.size())});
    if (50 * count.known > count.all) return {};
  }
  if (count.all < 10 || model.attribute_count() == 0) return {};
  return {warning::unknown_attributes(fmt::format(
      "the model knows only {} of {} attributes sampled from the input, so its labels are guesses; "
      "give it the columns or features that it was trained on",
      count.known, count.all))};
}

}  // namespace suitei::crf
