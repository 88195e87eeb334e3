#include "cli/crf/input.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "crf/formats/read_options.h"
#include "io/bytes/blob.h"
#include "io/text/scanning.h"
#include "suitei/error.h"

namespace suitei::cli {

namespace {

bool is_utf8_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const io::Blob file = io::Blob::open(path);
  return valid_utf8_prefix(file.bytes()) == file.bytes().size() && !contains(file.bytes(), '\0');
}

}  // namespace

using crf::FeatureTemplate;
using crf::Format;
using crf::LabelField;

void CrfInput::declare(Command& command) {
  command.choice<std::optional<Format>, Format>(
      "--format", &options_.format,
      {{"columns", Format::columns}, {"conllu", Format::conllu}, {"crfsuite", Format::crfsuite}},
      "Format of the data (default: columns; conllu by file name; crfsuite for a model without a "
      "template)");
  command.encoding(&options_.encoding);
  command.choice<std::optional<LabelField>, LabelField>(
      "--label-field", &options_.label_field,
      {{"upos", LabelField::upos}, {"xpos", LabelField::xpos}},
      "CoNLL-U field that holds the labels (default: as in training, or upos)");
  command.option("--unknown-label", &options_.unknown_label,
                 "What stands for a label that is not known, such as ?");
  command.option("--label-separator", &options_.label_separator,
                 "What stands between the candidates for a label, such as | in NOUN|VERB");
  command.option("--allowed-column", &allowed_column_,
                 "Column, from 0, that lists each token's allowed labels as A|B, or * for any");
}

FeatureTemplate CrfInput::feature_template(const std::optional<std::string>& path,
                                           const std::vector<std::string>& files) const {
  // A template often comes from elsewhere, and need not share the data's encoding.
  if (path) return FeatureTemplate::load(*path, is_utf8_file(*path) ? "" : options_.encoding);
  const bool ready_made = std::ranges::all_of(files, [&](const std::string& file) {
    return crf::format_of(file, options_) == Format::crfsuite;
  });
  return ready_made ? FeatureTemplate(FeatureTemplate::Syntax::none, {}) : FeatureTemplate();
}

crf::Corpus CrfInput::read_corpus(const std::vector<std::string>& files, FeatureTemplate features,
                                  int threads) const {
  crf::Corpus corpus(std::move(features));
  crf::read_into(corpus, std::vector<std::filesystem::path>(files.begin(), files.end()),
                 for_training(threads));
  return corpus;
}

crf::Model CrfInput::remember(const crf::Model& model,
                              const std::vector<std::string>& files) const {
  crf::ReadOptions used = options_;
  const bool conllu = std::ranges::any_of(files, [&](const std::string& file) {
    return crf::format_of(file, options_) == Format::conllu;
  });
  if (conllu) used.label_field = used.label_field.value_or(LabelField::upos);
  return crf::remember_options(model, used);
}

crf::ReadOptions CrfInput::for_training(int threads) const {
  if (allowed_column_ && *allowed_column_ < 0) {
    throw InvalidArgument("--allowed-column must not be negative");
  }
  crf::ReadOptions options = options_;
  options.allowed_column = allowed_column_;
  options.threads = threads;
  return options;
}

crf::ReadOptions CrfInput::for_evaluation(const crf::Model& model, int threads) const {
  crf::ReadOptions options = for_training(threads);
  options.model = model;
  return options;
}

crf::ReadOptions CrfInput::for_tagging(const crf::Model& model, int threads) const {
  crf::ReadOptions options = for_evaluation(model, threads);
  options.labelled = false;
  return options;
}

}  // namespace suitei::cli
