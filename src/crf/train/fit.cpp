#include "crf/train/fit.h"

#include "crf/corpus/prepare.h"
#include "crf/train/default_prior.h"
#include "crf/train/objective/weights_model.h"
#include "crf/train/options.h"
#include "crf/train/trainers.h"
#include "suitei/error.h"

namespace suitei::crf {

Fit::Fit(const Vocabulary& vocabulary, Census census, const TrainOptions& options)
    : options_(resolve_options(with_default_prior(options, vocabulary, census))),
      has_default_prior_(!options.c2),
      given_(vocabulary) {
  if (census.size.labelled_tokens == 0) {
    throw InputError(census.size.tokens == 0 ? "there is no sequence to train on"
                                             : "no token in the training data has a label");
  }
  check_label_count(vocabulary.labels.size(), "training data");
  if (options_.dev != nullptr) dev_ = with_learnt_attributes(*options_.dev, vocabulary.features);
  if (dev_) options_.dev = &*dev_;
  if (options_.warm_start)
    include_model(extended_.emplace(vocabulary), census, *options_.warm_start);
  space_ = make_feature_space(this->vocabulary(), census, options_);
  checkpoint_ = {this->vocabulary(), census, options_};
}

std::vector<double> Fit::starting_weights() const {
  if (const auto saved = checkpoint_.load())
    return weights_from(*saved, vocabulary(), space_.rows());
  if (options_.warm_start) return weights_from(*options_.warm_start, vocabulary(), space_.rows());
  return std::vector<double>(space_.features.cells.size());
}

void allow_streaming(Corpus& corpus, const TrainOptions& options) {
  if (options.algorithm != Algorithm::lbfgs) {
    if (options.memory.empty()) return;
    throw InvalidArgument("memory needs the algorithm lbfgs; the others hold the whole corpus");
  }
  const double given =
      options.memory.empty() ? memory_limit() : parse_bytes("memory", options.memory);
  // A shard, its prepared copy and its batches leave most of the memory to the features.
  corpus.data().shard_bytes = std::min(given, memory_limit()) / 16;
}

namespace {

TrainResult train_prepared(const PreparedCorpus& prepared, const TrainOptions& options) {
  // Refuses a corpus that is partly on disk.
  if (options.algorithm != Algorithm::lbfgs) static_cast<void>(prepared.corpus().data());
  const Fit fit(prepared.data(), take_census(prepared.data(), options.threads), options);
  Task task = fit.start();
  Solution found = trainer_of(options.algorithm).solve(task, prepared.data());
  TrainResult result = build_result(fit, task.monitor, std::move(found));
  result.sequences = prepared.corpus().sequences();
  for (const Warning& warning : prepared.warnings()) result.warnings.push_back(warning);
  return result;
}

}  // namespace

TrainResult train(const Corpus& corpus, const TrainOptions& options) {
  return train_prepared(PreparedCorpus(corpus), options);
}

TrainResult train(Corpus&& corpus, const TrainOptions& options) {
  const PreparedCorpus prepared(corpus);
  if (&prepared.corpus() != &corpus) corpus = Corpus();
  return train_prepared(prepared, options);
}

}  // namespace suitei::crf
