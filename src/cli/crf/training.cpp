#include "cli/crf/training.h"

#include <filesystem>

#include "base/text.h"
#include "cli/common/console.h"
#include "io/bytes/blob.h"
#include "io/text/scanning.h"
#include "suitei/crf/review.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

using Paths = std::vector<std::filesystem::path>;

/// A template often comes from elsewhere, and need not share the data's encoding.
bool is_utf8_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const io::Blob file = io::Blob::open(path);
  return valid_utf8_prefix(file.bytes()) == file.bytes().size() && !contains(file.bytes(), '\0');
}

crf::FeatureTemplate choose_template(const CrfTraining& training) {
  if (const auto& path = training.template_path) {
    return crf::FeatureTemplate::load(*path, is_utf8_file(*path) ? "" : training.reading.encoding);
  }
  if (training.options.warm_start) return training.options.warm_start->feature_template();
  return crf::default_template(Paths(training.files.begin(), training.files.end()),
                               training.reading);
}

crf::Corpus read_files(const CrfTraining& training, const std::vector<std::string>& files,
                       crf::FeatureTemplate features) {
  crf::Corpus corpus(std::move(features));
  crf::ReadOptions reading = training.reading;
  reading.threads = training.options.threads;
  crf::read_into(corpus, Paths(files.begin(), files.end()), reading);
  return corpus;
}

}  // namespace

void CrfTraining::declare(Command& command) {
  command.required("DATA", &files, "Labelled files; - is standard input");
  command.required("-o,--output", &output, "Where to save the model");
  command.option("--template", &template_path,
                 "A CRF++ template or Wapiti patterns (default: built-in features)");
  command.option("--dev", &dev_files, "A labelled file to score on; may be repeated");
  command.options(reading.list());
  command.json(&json);
  command.quiet();
  command.reads({&files, &dev_files, &template_path});
  command.writes(&output);
}

crf::Corpus CrfTraining::read_corpus() {
  if (output == "-")
    throw InvalidArgument("the model needs a file; the report takes standard output");
  show_progress("reading");
  crf::Corpus corpus = read_files(*this, files, choose_template(*this));
  data_warnings = crf::review(corpus);
  for (const Warning& warning : data_warnings) print_warning(warning.message);
  return corpus;
}

std::optional<crf::Corpus> CrfTraining::read_dev(const crf::Corpus& corpus) const {
  if (dev_files.empty()) return std::nullopt;
  return read_files(*this, dev_files, corpus.feature_template());
}

void CrfTraining::save(const crf::TrainResult& result) const {
  crf::remember_reading(result.model, Paths(files.begin(), files.end()), reading).save(output);
  for (const std::string& warning : result.warnings) print_warning(warning);
}

void CrfTraining::add_warnings(const crf::TrainResult& result, io::Json& json) const {
  json["warnings"] = json["warning_codes"] = io::Json::array();
  const auto add = [&](const Warning& warning) {
    json["warnings"].push_back(warning.message);
    json["warning_codes"].push_back(warning.code);
  };
  for (const Warning& warning : data_warnings) add(warning);
  for (std::size_t i = 0; i < result.warnings.size(); ++i)
    add(result.warning_codes.at(i)(result.warnings[i]));
}

}  // namespace suitei::cli
