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

void read_file_into(Corpus& corpus, const std::filesystem::path& path, const ReadOptions& options) {
  SequenceReader reader(path, options);
  const std::size_t sequences_before = corpus.sequences();
  bool has_labels = false;
  for (SequenceBatch batch; reader.read(batch);) {
    const std::span<const Sequence> sequences = batch.sequences();
    check_same_columns(corpus, sequences.front());
    corpus.add(sequences, options.threads);
    has_labels = has_labels || std::ranges::any_of(sequences, [](const Sequence& sequence) {
                   return !sequence.labels().empty();
                 });
  }
  const std::string name = io::display_name(path);
  if (corpus.sequences() == sequences_before) throw InputError({name}, "the file has no tokens");
  if (!has_labels && options.labelled && traits_of(reader.format()).has_label_field) {
    throw InputError({name},
                     fmt::format("no word has a label in the {} field",
                                 options.label_field == LabelField::xpos ? "XPOS" : "UPOS"),
                     "choose the field with --label-field upos or xpos");
  }
}

}  // namespace

void read_into(Corpus& corpus, std::span<const std::filesystem::path> paths,
               const ReadOptions& options) {
  ReadOptions reading = options;
  reading.features = corpus.feature_template();
  reading.template_columns = corpus.feature_template().columns();
  for (const std::filesystem::path& path : paths) read_file_into(corpus, path, reading);
}

}  // namespace suitei::crf
