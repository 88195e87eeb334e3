#include "crf/formats/training_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "crf/corpus/corpus_data.h"
#include "crf/features/resources.h"
#include "crf/features/rules.h"
#include "crf/formats/format.h"
#include "io/bytes/byte_source.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

/// Files with different columns would give one feature several meanings.
void check_same_columns(const Corpus& corpus, const Sequence& sequence) {
  if (corpus.feature_template().rules().columns_are_attributes()) return;
  const std::size_t found = sequence.columns().count(0);
  const std::size_t earlier = corpus.streamable_data().columns;
  if (found == 0 || earlier == 0 || found == earlier) return;
  throw InputError(
      {sequence.file(), sequence.line()},
      fmt::format("found {} columns, but the earlier files have {}", found + 1, earlier + 1),
      "give every file the same columns");
}

bool is_partial_text(const Sequence& sequence) {
  if (!sequence.has_text()) return false;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    if (sequence.labels().count(t) == 0) return true;
  }
  return false;
}

/// Returns whether some text has tokens whose labels are unknown.
bool read_file_into(Corpus& corpus, SequenceReader reader, const std::string& name,
                    const ReadOptions& options,
                    const std::function<void(const SequenceBatch&)>& on_batch) {
  const std::size_t sequences_before = corpus.sequences();
  bool has_labels = false;
  bool has_partial_text = false;
  for (SequenceBatch batch; reader.read(batch);) {
    const std::span<const Sequence> sequences = batch.sequences();
    check_same_columns(corpus, sequences.front());
    if (on_batch) on_batch(batch);
    corpus.add(sequences, options.threads);
    has_labels = has_labels || std::ranges::any_of(sequences, [](const Sequence& sequence) {
                   return !sequence.labels().empty();
                 });
    has_partial_text = has_partial_text || std::ranges::any_of(sequences, is_partial_text);
  }
  if (corpus.sequences() == sequences_before) throw InputError({name}, "the file has no tokens");
  if (!has_labels && options.labelled && traits_of(reader.format()).has_label_field) {
    throw InputError({name},
                     fmt::format("no word has a label in the {} field",
                                 options.label_field == LabelField::xpos ? "XPOS" : "UPOS"),
                     "choose the field with --label-field upos or xpos");
  }
  return has_partial_text;
}

}  // namespace

FeatureTemplate TrainingFiles::fit_to_text(const FeatureTemplate& features) {
  Resources resources = features.resources();
  if (resources.splitter().finds_words()) return features;
  std::vector<Document> batch;
  for (std::size_t file = 0; file < paths_.size(); ++file) {
    if (!holds_text(format_of(paths_[file], options_))) continue;
    const std::size_t first = documents_.size();
    for (DocumentReader reader(paths_[file], options_); reader.read(batch);)
      std::ranges::move(batch, std::back_inserter(documents_));
    held_[file] = {first, documents_.size()};
  }
  if (documents_.empty()) return features;
  resources.tokenizer =
      fit_tokenizer(documents_, resources.splitter(), features.rules().adapts_to_data);
  return features.with_resources(std::move(resources));
}

SequenceReader TrainingFiles::reader(std::size_t file, const FeatureTemplate& features) {
  ReadOptions reading = options_;
  reading.features = features;
  reading.template_columns = features.columns();
  const std::optional<Extent> held = held_[file];
  if (!held) return SequenceReader(paths_[file], std::move(reading));
  std::vector<Document> documents;
  std::ranges::move(std::span(documents_).subspan(held->begin, held->end - held->begin),
                    std::back_inserter(documents));
  return {std::move(documents), std::move(reading)};
}

void TrainingFiles::read_into(Corpus& corpus,
                              const std::function<void(const SequenceBatch&)>& on_batch) {
  const FeatureTemplate features = corpus.feature_template();
  bool has_partial_text = false;
  for (std::size_t file = 0; file < paths_.size(); ++file) {
    has_partial_text |= read_file_into(corpus, reader(file, features),
                                       io::display_name(paths_[file]), options_, on_batch);
  }
  if (has_partial_text && options_.labelled && options_.unknown_label.empty() &&
      corpus.streamable_data().labels.find("O") == StringIndex::absent) {
    throw InputError(
        {io::display_name(paths_.front())},
        "the yes-or-no answers say of no word that it is outside an entity, so a model "
        "would find entities everywhere",
        "add some texts that were annotated whole, as with Prodigy's ner.manual");
  }
}

void read_into(Corpus& corpus, std::span<const std::filesystem::path> paths,
               const ReadOptions& options) {
  TrainingFiles(paths, options).read_into(corpus);
}

}  // namespace suitei::crf
