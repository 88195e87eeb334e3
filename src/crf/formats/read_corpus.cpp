#include <fmt/core.h>

#include <algorithm>

#include "crf/corpus/corpus_data.h"
#include "crf/features/rules.h"
#include "crf/formats/format.h"
#include "io/bytes/byte_source.h"
#include "suitei/crf/reader.h"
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
  if (!sequence.has_text() || sequence.spans()) return false;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    if (sequence.labels().count(t) == 0) return true;
  }
  return false;
}

/// Returns whether some text has tokens whose labels are unknown.
bool read_file_into(Corpus& corpus, const std::filesystem::path& path, const ReadOptions& options) {
  SequenceReader reader(path, options);
  const std::size_t sequences_before = corpus.sequences();
  bool has_labels = false;
  bool has_partial_text = false;
  for (SequenceBatch batch; reader.read(batch);) {
    const std::span<const Sequence> sequences = batch.sequences();
    check_same_columns(corpus, sequences.front());
    corpus.add(sequences, options.threads);
    has_labels = has_labels || std::ranges::any_of(sequences, [](const Sequence& sequence) {
                   return !sequence.labels().empty();
                 });
    has_partial_text = has_partial_text || std::ranges::any_of(sequences, is_partial_text);
  }
  const std::string name = io::display_name(path);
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

void read_into(Corpus& corpus, std::span<const std::filesystem::path> paths,
               const ReadOptions& options) {
  ReadOptions reading = options;
  reading.features = corpus.feature_template();
  reading.template_columns = corpus.feature_template().columns();
  bool has_partial_text = false;
  for (const std::filesystem::path& path : paths) {
    has_partial_text = read_file_into(corpus, path, reading) || has_partial_text;
  }
  if (has_partial_text && options.labelled && options.unknown_label.empty() &&
      corpus.streamable_data().labels.find("O") == StringIndex::absent) {
    throw InputError(
        {io::display_name(paths.front())},
        "the yes-or-no answers say of no word that it is outside an entity, so a model "
        "would find entities everywhere",
        "add some texts that were annotated whole, as with Prodigy's ner.manual");
  }
}

}  // namespace suitei::crf
