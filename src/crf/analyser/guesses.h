#pragma once

#include <vector>

#include "crf/analyser/normal_text.h"
#include "crf/mecab/word_lattice.h"

namespace suitei::crf {

/// Replaces `words` by the unknown words that a trained analyser tries and char.def cannot
/// describe, in order:
/// - a number with points, commas or slashes in it, as 1,045.5;
/// - a whole run of kana in a phrase that is spelt out;
/// - the start of a run of katakana that ends in a known word, as ネル in ネルシャツ.
void guess_words(const mecab::Dictionary& dictionary, const NormalText& text,
                 std::vector<mecab::AddedWord>& words);

/// Whether this known word ends between two digits or two Latin letters. Such a word is left out:
/// IPAdic's ２ and Ａ are found in any width, and would cut up 2024 and AI.
[[nodiscard]] bool cuts_run(const NormalText& text, const mecab::Node& place);

/// Adds `more` to those, and keeps them in order.
void merge_words(std::vector<mecab::AddedWord>& words, std::span<const mecab::AddedWord> more);

}  // namespace suitei::crf
