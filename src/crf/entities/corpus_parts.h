#pragma once

#include <cstddef>
#include <functional>

#include "crf/corpus/corpus_data.h"
#include "suitei/crf/corpus.h"

/// New corpora from the tokens of a prepared one, whose attributes need not be made again.
namespace suitei::crf {

/// An empty corpus with the same numbers for attributes, which streams if that one does.
[[nodiscard]] Corpus empty_corpus_like(const CorpusData& corpus);

/// Calls `visit(position, shard, index)` for each sequence: its place in all, and in its shard.
void for_each_encoded(
    const CorpusData& corpus,
    const std::function<void(std::size_t, const EncodedTokens&, std::size_t)>& visit);

/// Adds a token's attributes. The caller adds its label, and its end to `token_starts`.
void copy_attributes(const EncodedTokens& from, std::size_t token, EncodedTokens& to);
void end_sequence(CorpusData& corpus, double weight);

}  // namespace suitei::crf
