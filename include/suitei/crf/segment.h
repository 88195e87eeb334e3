#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/evaluation.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/train.h"

/// Words and tags from text without spaces. An analyser is an ordinary model whose tokeniser is a
/// second CRF, over characters; Tagger::tag_text() runs both.
namespace suitei::crf {

/// Sentences of tagged words, and what else to learn their boundaries from.
struct SegmentedText {
  /// A token's first column is its word. The label "?+" marks a stretch of unknown words.
  std::vector<Sequence> sentences;
  /// Lists of words, MeCab CSV files, or folders of those.
  std::vector<std::string> lexicons = {};
  std::string lexicon_encoding = {};
  std::function<void(const Warning&)> on_warning = {};

  /// Adds the sentences of labelled files.
  void read(std::span<const std::filesystem::path> paths, const ReadOptions& options);
};

/// Fits the word boundaries, with the `threads` and `on_progress` of `options`. Returns the words
/// and tags under a template that holds the result, so train() or tune() makes an analyser of it.
[[nodiscard]] Corpus learn_segmentation(const SegmentedText& text,
                                        const TrainOptions& options = {});

/// `features`, with the words and tags that an analyser finds as attributes of each token of text.
[[nodiscard]] FeatureTemplate with_segmenter(const FeatureTemplate& features,
                                             const Model& analyser);

/// An analyser that always takes these for words, the longest first, and gives them their tags if
/// they have any. The file is a lexicon, by default in UTF-8; it is not saved with the model. A tag
/// that the model lacks is an InputError in a list, and a warning in MeCab's CSV. For a model of
/// entities they are names to find, each with one of its types.
[[nodiscard]] Model with_user_dictionary(
    const Model& analyser, const std::filesystem::path& path, std::string_view encoding = {},
    const std::function<void(const Warning&)>& on_warning = {});

/// Appends the bytes of each token that `model` would tag, without tagging them.
void split_words(const Model& model, std::string_view text, std::vector<Extent>& words);

/// Appends the fields, with commas between, of the dictionary's entry for this word and label: the
/// cheapest if there are several. Returns false if there is none.
bool append_dictionary_fields(const Model& model, std::string_view word, std::string_view label,
                              std::string& fields);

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
