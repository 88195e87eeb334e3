#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "crf/segment/known_words.h"
#include "crf/segment/tables.h"
#include "suitei/crf/train.h"

namespace suitei::crf::boundary {

/// The labels of the boundary CRF, by Place.
inline constexpr std::string_view place_names = "BMES";

/// An attribute of the boundary CRF. Its name is the eight bytes of key().
struct Attribute {
  enum Family : std::uint8_t { gram, script_gram, word };

  Family family;
  /// Of the n-gram, or of the word up to 5.
  std::uint8_t length;
  /// Which of a row's five characters has the attribute, or which of a word row's three.
  std::uint8_t slot;
  /// The n-gram's node, its Characters::script_gram(), or one of the word's tags.
  std::uint32_t value;

  [[nodiscard]] static std::uint8_t word_length(std::size_t characters) {
    return std::min<std::size_t>(characters, 5);
  }
  [[nodiscard]] std::uint64_t key() const {
    return std::uint64_t{value} << 32U | unsigned{family} << 16U | unsigned{length} << 8U | slot;
  }
};

/// Adds the sentences' words and n-grams to `known`, and fits the CRF.
[[nodiscard]] Model fit(std::span<const Sequence> sentences, KnownWords& known,
                        const TrainOptions& options);

/// The bytes of a container that a Segmenter opens.
[[nodiscard]] std::string compile(const Model& model, KnownWords& known);

}  // namespace suitei::crf::boundary
