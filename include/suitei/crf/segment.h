#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/evaluation.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/train.h"

/// Words and tags from text without spaces. An analyser is a model that Tagger::tag_text() runs
/// like any other. It is a CRF over the words of a MeCab dictionary, which open_model() opens as it
/// is; or, without one, a CRF over characters that finds the words, and a second that tags them.
namespace suitei::crf {

/// Sentences of tagged words, and what else to learn their boundaries from.
struct SegmentedText {
  /// A token's first column is its word. The label "?+" marks a stretch of unknown words.
  std::vector<Sequence> sentences;
  /// A MeCab dictionary, lists of words, MeCab CSV files, or folders of those.
  std::vector<std::string> lexicons = {};
  std::string lexicon_encoding = {};
  std::function<void(const Warning&)> on_warning = {};

  /// Adds the sentences of labelled files.
  void read(std::span<const std::filesystem::path> paths, const ReadOptions& options);
};

/// Whether the token has that label.
[[nodiscard]] inline bool is_stretch(const Sequence& sentence, std::size_t token) {
  return sentence.labels().count(token) == 1 && sentence.labels().at(token, 0) == "?+";
}

/// Trains the CRF over the words of the one MeCab dictionary among the lexicons. The dictionary's
/// costs are the prior's mean, so text unlike the corpus is analysed much as MeCab would.
[[nodiscard]] TrainResult train_over_dictionary(const SegmentedText& text,
                                                const TrainOptions& options = {});

/// Fits the CRF over characters, with the `threads` and `on_progress` of `options`. Returns the
/// words and tags under a template that holds the result, so train() or tune() makes an analyser of
/// it.
[[nodiscard]] Corpus learn_segmentation(const SegmentedText& text,
                                        const TrainOptions& options = {});

/// `features`, with the words and tags that an analyser finds as attributes of each token of text.
[[nodiscard]] FeatureTemplate with_segmenter(const FeatureTemplate& features,
                                             const Model& analyser);

/// An analyser that knows these words too, with their tags and costs if they have any, wherever
/// they break no other word apart. The file is a lexicon, by default in UTF-8; it is not saved with
/// the model. A tag that the model lacks is an InputError in a list, and a warning in MeCab's CSV.
/// For a model of entities they are names to find, each with one of its types.
[[nodiscard]] Model with_user_dictionary(
    const Model& analyser, const std::filesystem::path& path, std::string_view encoding = {},
    const std::function<void(const Warning&)>& on_warning = {});

/// Appends the bytes of each token that `model` would tag, without tagging them.
void split_words(const Model& model, std::string_view text, std::vector<Extent>& words);

/// The bytes of each sentence. One ends at a line break, or at a full stop, a question mark or an
/// exclamation mark that is not inside brackets.
[[nodiscard]] std::vector<Extent> split_sentences(std::string_view text);

/// The fields, with commas between, of the dictionary's entry for this word and label: the cheapest
/// if there are several. Empty if there is none.
[[nodiscard]] std::string dictionary_entry(const Model& model, std::string_view word,
                                           std::string_view label);

/// The base form and the reading in an entry of IPAdic's, JUMAN's or UniDic's layout. Empty if it
/// has none.
[[nodiscard]] std::string lemma_of(std::string_view entry);
[[nodiscard]] std::string reading_of(std::string_view entry);

/// How many fields the entries of the model's dictionary have; 0 if it has none.
[[nodiscard]] std::size_t dictionary_width(const Model& model);

/// A word is right if its characters are, and a tagged word if its label is too.
struct WordScores {
  Score words = {"words"};
  Score tagged_words = {"tagged words"};

  /// Joins each sequence's words, analyses that text, and counts.
  void add(const Tagger& tagger, std::span<const Sequence> sequences, int threads = 0);
};

}  // namespace suitei::crf
