#include "crf/entities/corpus_parts.h"

namespace suitei::crf {

Corpus empty_corpus_like(const CorpusData& corpus) {
  Corpus result;
  CorpusData& data = result.data();
  static_cast<Vocabulary&>(data) = static_cast<const Vocabulary&>(corpus);
  data.is_prepared = true;
  if (corpus.is_streamed()) data.shard_bytes = corpus.shard_bytes;
  return result;
}

void for_each_encoded(
    const CorpusData& corpus,
    const std::function<void(std::size_t, const EncodedTokens&, std::size_t)>& visit) {
  std::size_t position = 0;
  corpus.for_each_shard([&](const EncodedTokens& shard) {
    for (std::size_t i = 0; i < shard.sequences(); ++i) visit(position++, shard, i);
  });
}

void copy_attributes(const EncodedTokens& from, std::size_t token, EncodedTokens& to) {
  for (auto [k, end] = from.occurrences_of(token); k < end; ++k)
    to.add_occurrence(from.occurrences[k], from.value(k));
  to.dense.append(from.dense, token, 1);
}

void end_sequence(CorpusData& corpus, double weight) {
  corpus.sequence_starts.push_back(corpus.gold.size());
  corpus.sequence_weights.push_back(weight);
  if (corpus.is_full()) corpus.move_to_disk();
}

}  // namespace suitei::crf
