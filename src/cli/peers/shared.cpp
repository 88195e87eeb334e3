#include "cli/peers/shared.h"

#include <fmt/core.h>

#include <array>

#include "cli/common/console.h"
#include "suitei/crf/review.h"

namespace suitei::cli {

crf::ReadOptions peer_reading(std::string_view format, bool labelled) {
  crf::ReadOptions reading;
  reading.format = crf::parse_format(format);
  reading.encoding = "bytes";
  reading.labelled = labelled;
  return reading;
}

crf::Corpus read_peer_corpus(const std::string& path, crf::FeatureTemplate features, int threads) {
  crf::Corpus corpus(std::move(features));
  crf::ReadOptions reading = peer_reading("plain", true);
  reading.threads = threads;
  crf::read_into(corpus, std::array{std::filesystem::path(path)}, reading);
  return corpus;
}

crf::TrainResult train_peer(const crf::Corpus& corpus, const crf::TrainOptions& options) {
  for (const Warning& warning : crf::review(corpus)) print_warning(warning.message);
  crf::TrainResult result = crf::train(corpus, options);
  for (const Warning& warning : result.warnings) {
    if (warning.code != crf::warning::iteration_limit) print_warning(warning.message);
  }
  return result;
}

void tag_for_peer(const crf::Tagger& tagger, const std::string& path,
                  const crf::ReadOptions& reading,
                  const std::function<void(const PeerSequence&, std::string&)>& describe,
                  io::AtomicFile& output, crf::Evaluator* evaluator) {
  crf::SequenceReader reader(path, reading);
  for (crf::SequenceBatch batch; reader.read(batch);) {
    const std::span<const crf::Sequence> sequences = batch.sequences();
    std::vector<std::string> texts(sequences.size());
    tagger.predict(sequences, [&](std::size_t i, crf::Prediction& prediction) {
      describe({sequences[i], prediction, [&](std::size_t t) { return batch.line(i, t); }},
               texts[i]);
    });
    std::string all;
    for (const std::string& text : texts) all += text;
    output.write(all);
    if (evaluator != nullptr) evaluator->add(sequences);
  }
}

std::string crfsuite_scores(const crf::Evaluation& evaluation, std::size_t labels) {
  std::string text = "Performance by label (#match, #model, #ref) (precision, recall, F1):\n";
  std::array<double, 3> means{};
  for (const crf::Score& score : std::span(evaluation.labels).first(labels)) {
    const std::array ratios{score.precision(), score.recall(), score.f1()};
    text += fmt::format("    {}: ({}, {}, {}) ", score.name, score.correct, score.predicted,
                        score.gold);
    text += score.gold == 0
                ? "(******, ******, ******)\n"
                : fmt::format("({:.4f}, {:.4f}, {:.4f})\n", ratios[0], ratios[1], ratios[2]);
    for (std::size_t i = 0; i < means.size(); ++i)
      means[i] += ratios[i] / static_cast<double>(labels);
  }
  return text + fmt::format(
                    "Macro-average precision, recall, F1: ({:f}, {:f}, {:f})\n"
                    "Item accuracy: {} / {} ({:.4f})\nInstance accuracy: {} / {} ({:.4f})\n",
                    means[0], means[1], means[2], evaluation.correct_tokens, evaluation.tokens,
                    evaluation.token_accuracy(), evaluation.correct_sequences, evaluation.sequences,
                    evaluation.sequence_accuracy());
}

}  // namespace suitei::cli
