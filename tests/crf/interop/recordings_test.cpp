// Against the recorded output of CRF++ 0.59 and Wapiti 1.5.0.

#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include "suitei/crf/interop.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/tagger.h"
#include "support/files.h"

namespace suitei::crf {
namespace {

constexpr double recorded_tolerance = 1e-5;

struct RecordedPath {
  std::optional<double> probability;
  std::vector<std::string> labels;
  std::vector<double> marginals;
};

/// Blocks of "# RANK PROBABILITY", if there are probabilities, and lines that end in
/// "LABEL/MARGINAL".
std::vector<RecordedPath> read_recording(const std::string& name) {
  std::vector<RecordedPath> paths(1);
  std::istringstream text(test::read_file(test::shared_data("expected/" + name + ".out.gz")));
  for (std::string line; std::getline(text, line);) {
    RecordedPath& path = paths.back();
    const std::string last = line.substr(line.find_last_of(" \t") + 1);
    if (line.empty()) {
      paths.emplace_back();
    } else if (line.starts_with("# ")) {
      path.probability = std::stod(last);
    } else {
      path.labels.push_back(last.substr(0, last.rfind('/')));
      if (path.probability) path.marginals.push_back(std::stod(last.substr(last.rfind('/') + 1)));
    }
  }
  paths.pop_back();
  return paths;
}

std::vector<Prediction> predictions(const Tagger& tagger, const std::string& data) {
  ReadOptions options;
  options.model = tagger.model();
  options.labelled = false;
  SequenceReader reader(test::shared_data(data), options);
  std::vector<Prediction> result;
  for (SequenceBatch batch; reader.read(batch);) {
    for (const Sequence& sequence : batch.sequences()) result.push_back(tagger.predict(sequence));
  }
  return result;
}

void expect_path(const Model& model, Prediction& prediction, const Path& path,
                 const RecordedPath& recorded) {
  ASSERT_EQ(path.size(), recorded.labels.size());
  for (std::size_t t = 0; t < path.size(); ++t) {
    ASSERT_EQ(model.labels()[path[t]], recorded.labels[t]);
    if (!recorded.probability) continue;
    ASSERT_NEAR(prediction.marginal(t, path[t]), recorded.marginals[t], recorded_tolerance);
  }
}

void expect_best_paths(const std::string& model_file, const std::string& data,
                       const std::string& recording, std::size_t count = 1) {
  const Model model = open_model(test::shared_data(model_file));
  const std::vector<RecordedPath> recorded = read_recording(recording);
  std::size_t next = 0;
  for (Prediction& prediction : predictions(Tagger(model), data)) {
    for (const ScoredPath& path : prediction.nbest(count)) {
      const RecordedPath& expected = recorded.at(next++);
      ASSERT_NO_FATAL_FAILURE(expect_path(model, prediction, path.labels, expected)) << next;
      if (!expected.probability) continue;
      ASSERT_NEAR(std::exp(path.log_probability), *expected.probability, recorded_tolerance);
    }
  }
  EXPECT_EQ(next, recorded.size());
}

TEST(Recordings, CrfppTextModelWithBigramTemplates) {
  SKIP_WITHOUT_SHARED_DATA();
  expect_best_paths("expected/small.crfpp.txt.gz", "expected/small.test.gz", "small.crfpp", 3);
}

TEST(Recordings, CrfppBinaryModels) {
  SKIP_WITHOUT_SHARED_DATA();
  expect_best_paths("models-crfpp/grobid-date.crf", "model-inputs/grobid-date.txt.gz",
                    "grobid-date.crfpp");
  expect_best_paths("models-crfpp/parscit-genericSect.model",
                    "model-inputs/parscit-genericSect.txt.gz", "parscit-genericSect.crfpp");
}

TEST(Recordings, WapitiLabels) {
  SKIP_WITHOUT_SHARED_DATA();
  expect_best_paths("models-wapiti/grobid-date.wapiti.gz", "model-inputs/grobid-date.txt.gz",
                    "grobid-date.wapiti");
  expect_best_paths("models-wapiti/wapiti-ruby-ch.mod.gz", "conll2000/test.txt.gz",
                    "wapiti-ruby-ch.wapiti");
}

TEST(Recordings, WapitiMarginals) {
  SKIP_WITHOUT_SHARED_DATA();
  const Model model = open_model(test::shared_data("expected/small.wapiti.gz"));
  const std::vector<RecordedPath> recorded = read_recording("small.wapiti");
  std::vector<Prediction> found =
      predictions(Tagger(model, {.decoder = Decoder::marginal}), "expected/small.test.gz");
  ASSERT_EQ(found.size(), recorded.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    expect_path(model, found[i], found[i].labels(), recorded[i]);
  }
}

}  // namespace
}  // namespace suitei::crf
