#include "cli/peers/shared.h"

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

void print_review(const crf::Corpus& corpus) {
  for (const Warning& warning : crf::review(corpus)) print_warning(warning.message);
}

void print_warnings(const crf::TrainResult& result) {
  for (const Warning& warning : result.warnings) {
    if (warning.code != crf::warning::iteration_limit) print_warning(warning.message);
  }
}

crf::TrainResult train_peer(const crf::Corpus& corpus, const crf::TrainOptions& options) {
  print_review(corpus);
  crf::TrainResult result = crf::train(corpus, options);
  print_warnings(result);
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

}  // namespace suitei::cli
