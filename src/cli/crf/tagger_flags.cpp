#include "cli/crf/tagger_flags.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/console.h"
#include "crf/text/dictionary_file.h"
#include "suitei/crf/interop.h"
#include "suitei/crf/review.h"
#include "suitei/crf/segment.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

/// A label can itself hold a comma or a space, so the model decides where the pair divides.
std::pair<std::string, std::string> split_transition(const crf::Model& model,
                                                     const std::string& text) {
  for (std::size_t at = text.find_first_of(", "); at != std::string::npos;
       at = text.find_first_of(", ", at + 1)) {
    std::pair pair(text.substr(0, at), text.substr(at + 1));
    if (model.find_label(pair.first) && model.find_label(pair.second)) return pair;
  }
  throw InvalidArgument(
      fmt::format("--forbid needs two of the model's labels, as in O,I-LOC, not '{}'",
                  printable(text)),
      "suitei inspect MODEL lists the labels");
}

}  // namespace

void TaggerFlags::declare(Command& command, std::initializer_list<std::string_view> except) {
  command.required("MODEL", &model_,
                   "A model of suitei, CRFsuite, CRF++ or Wapiti, or a MeCab dictionary's folder");
  command.option(
      "--user-dictionary", &user_dictionary_,
      "Names to find, or more words for an analyser: a list, each perhaps with a tab and its "
      "type or label, or MeCab CSV");
  command.option("--lexicon-encoding", &lexicon_encoding_,
                 "Encoding of the user dictionary (default: as a dicrc says, or that of the data)");
  command.options(options_.list(), except);
  command.option("--forbid", &forbidden_,
                 "A label and one that may not follow it, such as O,I-LOC; may be repeated");
  command.options(reading_.list(), except);
  command.threads(&reading_.threads);
  command.quiet();
}

void TaggerFlags::declare_keep_labels(Command& command) {
  command.flag(
      "--keep-labels", &options_.keep_labels,
      "Keep the labels that the data gives, and choose only those that the model lacks, such as ?");
}

crf::ReadOptions TaggerFlags::reading(const std::optional<crf::Model>& model, bool labelled) const {
  crf::ReadOptions options = reading_;
  options.model = model;
  options.labelled = labelled;
  options.on_warning = [](const Warning& warning) { print_warning(warning.message); };
  options.on_note = print_note;
  return options;
}

crf::Model TaggerFlags::open_model() const {
  crf::Model model = crf::open_model(model_);
  if (user_dictionary_.empty()) return model;
  const std::string encoding =
      crf::dictionary_encoding({&user_dictionary_, 1}, lexicon_encoding_, reading_.encoding);
  return crf::with_user_dictionary(model, user_dictionary_, encoding,
                                   [](const Warning& warning) { print_warning(warning.message); });
}

crf::Tagger TaggerFlags::tagger_of(const crf::Model& model) const {
  crf::TaggerOptions options = options_;
  for (const std::string& text : forbidden_) {
    options.forbidden_transitions.push_back(split_transition(model, text));
  }
  return crf::Tagger(model, options);
}

bool read_batch(crf::SequenceReader& reader, const crf::Model& model, crf::SequenceBatch& batch) {
  const bool first = batch.sequences().empty();
  if (!reader.read(batch)) return false;
  if (first) {
    for (const Warning& warning : crf::review(model, batch.sequences()))
      print_warning(warning.message);
  }
  return true;
}

}  // namespace suitei::cli
