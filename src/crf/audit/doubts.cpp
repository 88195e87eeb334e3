#include "crf/audit/doubts.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "crf/text/entity_scheme.h"
#include "crf/text/words.h"
#include "crf/train/tune/fold.h"
#include "suitei/crf/tagger.h"

namespace suitei::crf {
namespace {

/// Held-out predictions settle long before the objective does.
constexpr double audit_tolerance = 1e-3;

/// The runs of tokens to report: each wrong label, with the whole of any entity that it is part of.
std::vector<Range> disputed_runs(const Path& given, const Path& predicted,
                                 const EntityScheme& scheme) {
  const auto is_joined = [&](std::size_t t) {
    return scheme.types() > 0 &&
           (scheme.joins(given[t - 1], given[t]) || scheme.joins(predicted[t - 1], predicted[t]));
  };
  std::vector<Range> runs;
  for (std::size_t t = 0; t < given.size(); ++t) {
    if (given[t] == predicted[t]) continue;
    Range run{t, t + 1};
    while (run.begin > 0 && is_joined(run.begin)) --run.begin;
    while (run.end < given.size() && is_joined(run.end)) ++run.end;
    runs.push_back(run);
    t = run.end - 1;
  }
  return runs;
}

std::vector<Doubt> doubts_of(const Sequence& sequence, std::size_t position, Prediction& prediction,
                             const Model& model, const EntityScheme& scheme) {
  const Path& predicted = prediction.labels();
  Path given = predicted;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    if (sequence.labels().count(t) == 1)
      given[t] = model.find_label(sequence.labels().at(t, 0)).value();
  }
  std::vector<Doubt> doubts;
  for (const Range run : disputed_runs(given, predicted, scheme)) {
    Doubt& doubt = doubts.emplace_back(
        Doubt{std::string(sequence.file()), sequence.line(), position, run.begin, run.end});
    for (std::size_t t = run.begin; t < run.end; ++t) {
      doubt.given.push_back(model.labels()[given[t]]);
      doubt.suggested.push_back(model.labels()[predicted[t]]);
    }
    doubt.given_probability =
        prediction.span_probability(run.begin, std::span(given).subspan(run.begin, run.size()));
    doubt.suggested_probability =
        prediction.span_probability(run.begin, std::span(predicted).subspan(run.begin, run.size()));
    const Excerpt excerpt(sequence, run);
    doubt.context = excerpt.text();
    doubt.bytes = excerpt.of_tokens(run);
  }
  return doubts;
}

}  // namespace

Audit find_doubts(std::span<const Sequence> sequences, const Corpus& corpus, TrainOptions fitting,
                  const AuditOptions& options) {
  const std::vector<int> folds = deal_folds(corpus, options.folds, fitting.seed);
  if (fitting.tolerance == 0) fitting.tolerance = audit_tolerance;

  std::vector<std::vector<Doubt>> by_sequence(sequences.size());
  for (int fold = 0; fold < options.folds; ++fold) {
    std::vector<std::size_t> kept;
    std::vector<std::size_t> positions;
    std::vector<Sequence> held_out;
    // A corpus has no empty sequence.
    for (std::size_t i = 0, in_corpus = 0; i < sequences.size(); ++i) {
      if (sequences[i].empty()) continue;
      if (const std::size_t position = in_corpus++; folds[position] != fold) {
        kept.push_back(position);
        continue;
      }
      positions.push_back(i);
      held_out.push_back(sequences[i]);
    }
    const Model model = train(corpus.subset(kept), fitting).model;
    const EntityScheme scheme(model.marks_entities() ? model.labels() : std::vector<std::string>());
    const auto judge = [&](std::size_t i, Prediction& prediction) {
      by_sequence[positions[i]] = doubts_of(held_out[i], positions[i], prediction, model, scheme);
    };
    Tagger(model).predict(held_out, judge, fitting.threads);
  }

  Audit result{{}, 0, corpus.tokens()};
  for (std::vector<Doubt>& doubts : by_sequence)
    std::ranges::move(doubts, std::back_inserter(result.doubts));
  std::ranges::stable_sort(result.doubts, {}, [](const Doubt& doubt) {
    return doubt.given_probability - doubt.suggested_probability;
  });
  result.found = result.doubts.size();
  if (options.top > 0 && std::cmp_less(options.top, result.found))
    result.doubts.resize(options.top);
  return result;
}

}  // namespace suitei::crf
