#include "crf/train/default_prior.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "crf/features/resources.h"
#include "crf/features/rules.h"
#include "crf/model/model_data.h"
#include "crf/text/entity_scheme.h"

namespace suitei::crf {
namespace {

constexpr std::size_t small_corpus = 10'000;

/// The share of labelled tokens that are not outside every entity.
double informative_share(const Vocabulary& vocabulary, const Census& census) {
  const EntityScheme scheme(vocabulary.labels.to_strings());
  if (!scheme.marks_entities()) return 1;
  const std::uint32_t bias = vocabulary.attributes.find("bias");
  const std::uint32_t outside = vocabulary.labels.find("O");
  double all = 0;
  double inside = 0;
  for (const Census::Pairing& pairing : census.pairings) {
    if (pairing.attribute != bias || bias == StringIndex::absent) continue;
    all += pairing.count;
    inside += pairing.label == outside ? 0 : pairing.count;
  }
  return all > 0 ? inside / all : 1;
}

}  // namespace

// A rare entity's few features must outweigh the prior odds against it, which a strong prior would
// not let them do. So the rarer the entities, the weaker the prior.
TrainOptions with_default_prior(TrainOptions options, const Vocabulary& vocabulary,
                                const Census& census) {
  if (options.c2 || !vocabulary.features.rules().adapts_to_data || vocabulary.columns == 0)
    return options;
  const double c2 = std::clamp(0.5 * informative_share(vocabulary, census), 0.01, 0.5);
  if (options.estimate != Estimate::ml) options.c2 = std::round(100 * c2) / 100;
  // An analyser is as accurate with a sixth of its weights, which then stay in the cache.
  if (vocabulary.features.resources().splitter().finds_words() && options.c1 == 0 &&
      options.estimate == Estimate::map && options.algorithm == Algorithm::lbfgs &&
      census.size.tokens > small_corpus) {
    options.c1 = 0.1;
    options.c2 = 0.03;
  }
  // With so weak a prior the objective creeps on long after the labels have settled.
  if (options.tolerance == 0 && census.size.tokens > small_corpus) options.tolerance = 1e-2;
  return options;
}

// Training explains each rare entity by features that only it has, which a new one will lack. So
// new entities score too low, and recall lags precision by 10 to 20 points.
void offset_rare_entities(TrainResult& result, const TrainOptions& options) {
  constexpr double offset = 1.5;
  constexpr double weak_prior = 0.2;
  const ModelData& model = result.model.data();
  const std::uint32_t bias = model.attributes.find("bias");
  const bool applies = options.patience == 0 && model.estimate == Estimate::map &&
                       *options.c2 <= weak_prior && result.tokens > small_corpus &&
                       bias != StringIndex::absent;
  if (!applies) return;
  std::vector<double> weights(model.weights.begin(), model.weights.end());
  for (auto [k, end] = model.rows.row(bias); k < end; ++k) {
    if (model.states.is_end(model.rows.label_of(model.rows.cells[k]))) weights[k] += offset;
  }
  result.model = result.model.with_weights(std::move(weights))
                     .with_metadata("entity_offset", fmt::to_string(offset));
}

}  // namespace suitei::crf
