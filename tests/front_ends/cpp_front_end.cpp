// The jobs of test_front_ends.py, through the public C++ interface. usage: cpp_front_end JOB

#include <iostream>
#include <string>

#include "io/text/json.h"
#include "suitei/crf/interop.h"
#include "suitei/crf/tagger.h"
#include "suitei/crf/training_job.h"
#include "suitei/error.h"

namespace {

namespace crf = suitei::crf;
using suitei::io::Json;

crf::TrainingJob job_named(const std::string& name) {
  crf::TrainingJob job;
  if (name == "template") {
    job.data.files = {"entities.txt"};
    job.dev.files = {"dev.txt"};
    job.template_file = "window.template";
    job.options.c1 = 0.05;
    job.options.patience = 2;
  } else if (name == "text") {
    job.data.files = {"reviews.jsonl"};
    job.options.max_iterations = 3;
  } else if (name == "cp932") {
    job.data.files = {"ja.cp932"};
    job.reading.encoding = "CP932";
    job.resources.lexicon = {"words.cp932"};
  } else if (name == "cp932 template") {
    job.data.files = {"ja.cp932"};
    job.reading.encoding = "CP932";
    job.template_file = "template.cp932";
  } else if (name == "analyser") {
    job.data.files = {"ja.txt"};
    job.segment = true;
  } else if (name == "segmenter" || name == "segmenter of columns") {
    job.data.files = {name == "segmenter" ? "jobs.jsonl" : "ja.txt"};
    job.segmenter = "ja.suitei";
  } else if (name == "ml with c2") {
    job.data.files = {"entities.txt"};
    job.options.estimate = suitei::Estimate::ml;
    job.options.c2 = 1;
  }
  return job;
}

Json train(const std::string& name) {
  const crf::TrainResult result = job_named(name).train();
  result.model.save("cpp.suitei");
  Json warnings = Json::array();
  for (const suitei::Warning& warning : result.warnings) warnings.push_back(warning.message);
  return warnings;
}

Json tune() {
  const crf::TrainingJob job{.data = {.files = {"entities.txt"}}};
  const crf::TuneResult result =
      job.tune({.train = {}, .c1 = {0}, .c2 = {0.1, 1}, .folds = 2, .on_trial = {}});
  result.fit.model.save("cpp.suitei");
  Json losses;
  for (const crf::Trial& trial : result.trials) losses.push_back(trial.log_loss);
  return losses;
}

Json audit() {
  const crf::TrainingJob job{.data = {.files = {"entities.txt"}}};
  Json doubts;
  for (const crf::Doubt& doubt : job.audit({.folds = 2}).doubts)
    doubts.push_back({doubt.line, doubt.suggested, doubt.suggested_probability});
  return doubts;
}

/// One option is set, which must leave those that were saved with the model as they are.
Json tag() {
  std::string text;
  std::getline(std::cin, text);
  const crf::Tagger tagger(crf::open_model("saved.suitei"), {.recall_bias = 1});
  const crf::DocumentPrediction found = tagger.tag_text(text, {.nbest = 4});
  const auto names = [&](const crf::Labelling& labelling) {
    Json labels;
    for (const std::size_t label : labelling.labels)
      labels.push_back(tagger.model().labels()[label]);
    return labels;
  };
  Json json{{"labels", names(found)}, {"confidence", found.confidence}};
  for (const crf::Entity& entity : found.entities) {
    const auto [start, end] = found.offsets_of(entity);
    json["entities"].push_back({entity.type, start, end, entity.probability});
  }
  for (const crf::Labelling& other : found.nbest)
    json["nbest"].push_back({names(other), other.log_probability});
  return json;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string job = argc == 2 ? argv[1] : "";
  std::cout << (job == "tune"    ? tune()
                : job == "audit" ? audit()
                : job == "tag"   ? tag()
                                 : train(job));
} catch (const suitei::Error& error) {
  std::cout << Json(error.what());
}
