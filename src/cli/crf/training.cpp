#include "cli/crf/training.h"

#include <filesystem>

#include "base/text.h"
#include "cli/common/console.h"
#include "io/bytes/blob.h"
#include "io/text/scanning.h"
#include "suitei/crf/interop.h"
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

crf::Corpus read_files(CrfTraining& training, const std::vector<std::string>& files,
                       crf::Corpus corpus) {
  crf::ReadOptions reading = training.reading;
  reading.threads = training.options.threads;
  reading.on_warning = [&](const Warning& warning) {
    print_warning(warning.message);
    training.data_warnings.push_back(warning);
  };
  crf::read_into(corpus, Paths(files.begin(), files.end()), reading);
  return corpus;
}

crf::Corpus read_segmented(CrfTraining& training) {
  if (training.template_path || training.options.warm_start ||
      !training.segmenting.segmenter.empty() || !training.text.clusters.empty() ||
      !training.text.vectors.empty()) {
    throw InvalidArgument(
        "--segment has its own features, and of other files takes only --lexicon");
  }
  crf::SegmentedText text{
      {}, training.text.lexicon, training.segmenting.lexicon_encoding, [&](const Warning& warning) {
        print_warning(training.data_warnings.emplace_back(warning).message);
      }};
  text.read(Paths(training.files.begin(), training.files.end()), training.reading);
  crf::TrainOptions options = training.options;
  options.on_progress = [](const crf::Progress& progress) {
    show_progress("word boundaries: iteration " + std::to_string(progress.iteration));
    return true;
  };
  return crf::learn_segmentation(text, options);
}

}  // namespace

void CrfTraining::declare_data(Command& command) {
  command.required("DATA", &files, "Labelled files, or folders of brat; - is standard input");
  command.option("--template", &template_path,
                 "A CRF++ template or Wapiti patterns (default: built-in features)");
  command.options(reading.list());
  command.options(text.list());
  command.json(&json);
  command.quiet();
  command.reads({&files, &template_path, &text.lexicon, &text.clusters, &text.vectors});
}

void CrfTraining::declare(Command& command) {
  command.required("-o,--output", &output, "Where to save the model");
  command.option("--dev", &dev_files, "A labelled file to score on; may be repeated");
  declare_data(command);
  command.options(segmenting.list());
  command.reads({&dev_files, &segmenting.segmenter});
  command.writes(&output);
}

crf::FeatureTemplate CrfTraining::features() const {
  crf::FeatureTemplate features = choose_template(*this).with(text, reading.encoding);
  if (segmenting.segmenter.empty()) return features;
  if (!crf::holds_text(crf::format_of(files.front(), reading))) {
    throw InvalidArgument("--segmenter needs annotated text, as spans or brat");
  }
  return crf::with_segmenter(features, crf::open_model(segmenting.segmenter));
}

crf::Corpus CrfTraining::read_corpus(bool may_stream) {
  if (output == "-")
    throw InvalidArgument("the model needs a file; the report takes standard output");
  show_progress("reading");
  crf::Corpus corpus = segmenting.segment ? read_segmented(*this) : crf::Corpus(features());
  if (!segmenting.segment) {
    if (may_stream) crf::allow_streaming(corpus, options);
    corpus = read_files(*this, files, std::move(corpus));
  }
  for (const Warning& warning : crf::review(corpus))
    print_warning(data_warnings.emplace_back(warning).message);
  return corpus;
}

std::optional<crf::Corpus> CrfTraining::read_dev(const crf::Corpus& corpus) {
  if (dev_files.empty()) return std::nullopt;
  return read_files(*this, dev_files, crf::Corpus(corpus.feature_template()));
}

void CrfTraining::save(const crf::TrainResult& result) const {
  crf::remember_reading(result.model, Paths(files.begin(), files.end()), reading).save(output);
  for (const Warning& warning : result.warnings) print_warning(warning.message);
}

void CrfTraining::add_warnings(const crf::TrainResult& result, io::Json& json) const {
  json["warnings"] = json["warning_codes"] = io::Json::array();
  const auto add = [&](const Warning& warning) {
    json["warnings"].push_back(warning.message);
    json["warning_codes"].push_back(warning.code);
  };
  for (const Warning& warning : data_warnings) add(warning);
  for (const Warning& warning : result.warnings) add(warning);
}

}  // namespace suitei::cli
