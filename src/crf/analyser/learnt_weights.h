#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "crf/analyser/lattice_features.h"

namespace suitei::crf {

/// What training adds to the scores that a dictionary gives.
struct LearntWeights {
  LatticeFeatures features;
  /// For Bayes, the posterior mean. Those of single words and of connections are in the adapted
  /// dictionary's costs already, and are not read here. They end in zeros, as many as the largest
  /// block has, so that no damaged key leads outside.
  std::span<const float> mean = {};
  /// Draw d differs from the mean by `draw_step` times the d-th run of mean.size() codes.
  std::span<const std::int8_t> draw_codes = {};
  double draw_step = 0;
  /// Keeps those arrays alive.
  std::shared_ptr<const void> owner = {};

  [[nodiscard]] std::size_t draws() const { return draw_codes.size() / mean.size(); }
};

/// Before training, a guess that the dictionary itself would not make is this many nats dearer, so
/// that the prior's analysis is the dictionary's own.
inline constexpr double guess_penalty = 6;

[[nodiscard]] inline int prior_cost(const mecab::Dictionary& dictionary, const mecab::Node& place,
                                    const mecab::Entry& entry) {
  const bool is_guess = place.origin == mecab::Origin::guessed ||
                        (place.origin == mecab::Origin::beside_known &&
                         entry.source == static_cast<std::uint16_t>(WordSource::guess));
  return entry.cost + (is_guess ? static_cast<int>(guess_penalty * dictionary.cost_factor()) : 0);
}

/// Leaves out every node that is not one of these words.
class OnlyTheseWords final : public mecab::WordCosts {
 public:
  /// `others`, which may be null, prices the nodes that stay.
  OnlyTheseWords(std::span<const Extent> words, const mecab::WordCosts* others) : others_(others) {
    for (const Extent word : words) {
      if (word.begin < word.end) required.push_back({word.begin, word.end});
    }
  }

  void price(const mecab::Node& place, std::span<const mecab::Entry> entries,
             int* costs) const override {
    const auto word = std::ranges::lower_bound(required, place.begin, {}, &mecab::AddedWord::begin);
    const bool stays =
        word != required.end() && word->begin == place.begin && word->end == place.end;
    if (stays && others_ != nullptr) return others_->price(place, entries, costs);
    for (const mecab::Entry& entry : entries) *costs++ = stays ? entry.cost : left_out;
  }

  /// For WordLattice::load().
  std::vector<mecab::AddedWord> required;

 private:
  const mecab::WordCosts* others_;
};

}  // namespace suitei::crf
