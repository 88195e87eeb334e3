#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "crf/corpus/corpus_data.h"
#include "crf/text/unicode.h"
#include "io/text/scanning.h"
#include "suitei/crf/review.h"

namespace suitei::crf {
namespace {

/// Folds case, width, a full stop after a word, "_" and spaces for "-", and "0" for "O", so that
/// likely misspellings compare equal.
std::string folded_label(std::string_view label) {
  std::string buffer;
  std::string folded = ascii_lower(normalized(trim_label(label), buffer));
  if (folded.size() > 3 && folded.ends_with('.')) folded.pop_back();
  std::ranges::replace_if(folded, [](char c) { return c == '_' || c == ' '; }, '-');
  return folded == "0" ? "o" : folded;
}

class LabelReview {
 public:
  explicit LabelReview(const CorpusData& corpus) : corpus_(corpus), counts_(corpus.labels.size()) {
    corpus.for_each_shard([&](const EncodedTokens& shard) {
      for (std::size_t token = 0; token < shard.gold.size(); ++token) {
        for (const std::uint32_t label : shard.labels_of(token)) ++counts_[label];
      }
    });
  }

  void check_column(std::vector<Warning>& found) const {
    const std::size_t labels = counts_.size();
    const std::size_t tokens = corpus_.disk.tokens + corpus_.gold.size();
    constexpr std::size_t many = 15;
    const bool mostly_distinct =
        labels >= many && 5 * labels > 2 * tokens &&
        2 * static_cast<std::size_t>(std::ranges::count(counts_, 1)) > labels;
    if (labels == 1 && tokens > 1) {
      found.push_back(
          warning::one_label(fmt::format("{}every label is '{}', so there is nothing to learn; "
                                         "check that the last column holds the labels",
                                         place_of(0), printable(corpus_.labels[0]))));
    } else if (mostly_distinct || (labels >= many && are_measurements())) {
      found.push_back(warning::many_labels(
          fmt::format("{}{} tokens have {} distinct labels, such as '{}'; the last column may hold "
                      "{}, not labels",
                      place_of(0), tokens, labels, printable(corpus_.labels[labels - 1]),
                      are_measurements() ? "measurements" : "words or numbers")));
    }
  }

  void check_spellings(std::vector<Warning>& found) const {
    std::map<std::string, std::size_t> commonest;
    for (std::size_t label = 0; label < counts_.size(); ++label) {
      std::size_t& best =
          commonest.try_emplace(folded_label(corpus_.labels[label]), label).first->second;
      if (counts_[label] > counts_[best]) best = label;
    }
    for (std::size_t label = 0; label < counts_.size(); ++label) {
      const std::size_t usual = commonest[folded_label(corpus_.labels[label])];
      if (usual == label || counts_[label] == 0) continue;
      found.push_back(warning::similar_labels(
          fmt::format("{}the label '{}' (count {}) is learnt apart from '{}' (count {}); if they "
                      "are one, spell them alike",
                      place_of(label), printable(corpus_.labels[label]), counts_[label],
                      printable(corpus_.labels[usual]), counts_[usual])));
    }
  }

  [[nodiscard]] std::string place_of(std::size_t label) const {
    return label < corpus_.label_origins.size() ? corpus_.label_origins[label] : "";
  }

 private:
  /// Whether all are numbers, and some not whole.
  [[nodiscard]] bool are_measurements() const {
    bool has_fraction = false;
    for (std::size_t label = 0; label < counts_.size(); ++label) {
      std::string_view text = corpus_.labels[label];
      has_fraction = has_fraction || contains(text, '.');
      if (!take_number(text) || !text.empty()) return false;
    }
    return has_fraction;
  }

  const CorpusData& corpus_;
  std::vector<std::size_t> counts_;
};

}  // namespace

std::vector<Warning> review(const Corpus& corpus) {
  const CorpusData& data = corpus.streamable_data();
  const LabelReview labels(data);
  std::vector<Warning> found;
  labels.check_column(found);
  // If the labels are really words, warnings about "The" and "the" would hide that cause.
  if (found.empty()) labels.check_spellings(found);
  if (data.columns > 0 && data.features.has_transitions() && corpus.tokens() >= 5 &&
      corpus.sequences() == corpus.tokens()) {
    found.push_back(warning::single_tokens(
        fmt::format("{}each of the {} sequences has one token, so no context is learnt; a blank "
                    "line belongs between sequences, not after every token",
                    labels.place_of(0), corpus.sequences())));
  }
  return found;
}

}  // namespace suitei::crf
