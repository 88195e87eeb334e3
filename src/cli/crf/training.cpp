#include "cli/crf/training.h"

#include <filesystem>

#include "cli/common/console.h"
#include "io/bytes/atomic_file.h"
#include "suitei/error.h"

namespace suitei::cli {

void CrfTraining::declare(Command& command) {
  const std::vector<std::pair<std::string, crf::FeatureSet>> feature_sets{
      {"observed", crf::FeatureSet::observed}, {"all", crf::FeatureSet::all}};
  command.required("DATA", &files, "Labelled files; - is standard input");
  command.required("-o,--output", &output, "Where to save the model");
  command.option("--template", &template_path,
                 "A CRF++ template or Wapiti patterns (default: built-in features)");
  input.declare(command);
  command.choice("--features", &options.features, feature_sets,
                 "Pair attributes with the labels they are seen with, or with all");
  command.choice("--transitions", &options.transitions, feature_sets,
                 "The same for pairs of adjacent labels (default: as --features)");
  command.option("--min-attribute-count", &options.min_attribute_count,
                 "Drop attributes that occur fewer times");
  command.option("--min-feature-count", &options.min_feature_count,
                 "Drop features seen fewer times with their label");
  command.option("--max-iterations", &options.max_iterations, "0 leaves it to the algorithm");
  command.option("--tolerance", &options.tolerance,
                 "Stop within this share of the minimum; 0 chooses 2e-5, or less for tiny data");
  command.option("--memories", &options.memories, "Past steps that L-BFGS keeps; 0 chooses");
  command.option("--dev", &dev_files, "A labelled file to score on; may be repeated");
  command.seed(&options.seed);
  command.threads(&options.threads);
  command.json(&json);
  command.quiet();
}

crf::Corpus CrfTraining::read_corpus() const {
  if (output == "-")
    throw InvalidArgument("the model needs a file; the report takes standard output");
  io::check_writable(output);
  std::vector<std::string> inputs = files;
  inputs.insert(inputs.end(), dev_files.begin(), dev_files.end());
  if (template_path) inputs.push_back(*template_path);
  for (const std::string& path : inputs) {
    if (std::error_code absent; std::filesystem::equivalent(path, output, absent)) {
      throw InvalidArgument("the model would overwrite the input " + path, "give -o another name");
    }
  }
  const bool inherit = options.warm_start && !template_path;
  show_progress("reading");
  return input.read_corpus(files,
                           inherit ? options.warm_start->feature_template()
                                   : input.feature_template(template_path, files),
                           options.threads);
}

std::optional<crf::Corpus> CrfTraining::read_dev(const crf::Corpus& corpus) const {
  if (dev_files.empty()) return std::nullopt;
  return input.read_corpus(dev_files, corpus.feature_template(), options.threads);
}

void CrfTraining::save(const crf::TrainResult& result) const {
  input.remember(result.model, files).save(output);
  for (const std::string& warning : result.warnings) print_warning(warning);
}

}  // namespace suitei::cli
