#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "crf/tag/prediction_state.h"
#include "crf/text/pieces.h"

namespace suitei::crf {

/// Text on either side of a part that is enough for its features, and for the widths of its lines.
inline constexpr std::size_t context_bytes = 512;

/// Loads a document into a prediction, piece by piece.
///
/// For entities, a long one is cut where the model is surest of the labels on both sides, and those
/// two are held. Given them the pieces are independent, and their features read across the cut. So
/// the labels are those of one long sequence, wherever the cuts fall.
class PieceLoader {
 public:
  /// Both must outlive this.
  PieceLoader(const Document& document, Prediction::State& state);

  [[nodiscard]] bool done() const;
  /// Returns where the text of the state's part().sequence starts in the document.
  std::size_t load_next();

 private:
  /// Before a token, with the states on its two sides.
  struct Cut {
    std::size_t token;
    std::uint32_t left;
    std::uint32_t right;
    double probability;
  };

  [[nodiscard]] std::optional<Cut> choose_cut(const SequencePart& part);
  [[nodiscard]] std::optional<Cut> surest_cut(SequencePart part, Range tokens);

  const Document& document_;
  Prediction::State& state_;
  const Tokenizer& tokenizer_;
  /// Only if the pieces are taken for independent as they are.
  std::optional<Pieces> pieces_;
  /// Where the next piece's context starts, and its own tokens.
  std::size_t context_begin_ = 0;
  std::size_t begin_ = 0;
  std::optional<std::uint32_t> first_state_;
};

}  // namespace suitei::crf
