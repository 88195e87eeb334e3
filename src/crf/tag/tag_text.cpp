// Tagger's methods for raw text.

#include "crf/features/resources.h"
#include "crf/tag/prediction_state.h"
#include "crf/text/pieces.h"
#include "crf/text/unicode.h"
#include "suitei/crf/tagger.h"

namespace suitei::crf {

void Tagger::predict_pieces(
    std::span<const Document> documents,
    const std::function<void(std::size_t, const Sequence&, Prediction&)>& visit,
    int threads) const {
  const Tokenizer& tokenizer = model().feature_template().resources().splitter();
  predict_each(
      *this, documents.size(), threads, [](std::size_t, Prediction::State&) {},
      [&](std::size_t i, Prediction& prediction) {
        Sequence& piece = prediction.state().scratch_sequence();
        for (Pieces pieces(documents[i], tokenizer); !pieces.done();) {
          pieces.next(piece);
          prediction.state().load(piece);
          visit(i, piece, prediction);
        }
      });
}

std::vector<TaggedText> Tagger::tag_text(std::span<const Document> documents, int threads) const {
  std::vector<TaggedText> results(documents.size());
  // The bytes and code points of each document's earlier pieces.
  std::vector<std::pair<std::size_t, std::size_t>> done(documents.size());
  const auto append = [&](std::size_t i, const Sequence& piece, Prediction& prediction) {
    TaggedText& result = results[i];
    auto& [bytes, characters] = done[i];
    const Path& path = prediction.labels();
    for (Entity& entity : prediction.entities(path)) {
      entity.begin += result.labels.size();
      entity.end += result.labels.size();
      result.entities.push_back(std::move(entity));
    }
    CharacterCounter counter(piece.text(), characters);
    for (std::size_t t = 0; t < path.size(); ++t) {
      const Extent token = piece.extent(t);
      result.tokens.push_back({bytes + token.begin, bytes + token.end});
      result.offsets.push_back(counter.of(token));
      result.labels.push_back(path[t]);
      result.confidence.push_back(prediction.marginal(t, path[t]));
    }
    bytes += piece.text().size();
    characters = counter.at(piece.text().size());
  };
  predict_pieces(documents, append, threads);
  return results;
}

TaggedText Tagger::tag_text(std::string_view text) const {
  const Document document{std::string(text)};
  return std::move(tag_text({&document, 1}, 1).front());
}

}  // namespace suitei::crf
