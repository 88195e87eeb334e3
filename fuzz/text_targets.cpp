#include <string>
#include <vector>

#include "base/text.h"
#include "crf/formats/annotations/brat.h"
#include "crf/formats/annotations/span_placer.h"
#include "crf/model/packing.h"
#include "crf/text/span_labels.h"
#include "crf/text/unicode.h"
#include "io/bytes/byte_source.h"
#include "suitei/crf/evaluation.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/train.h"
#include "targets.h"

namespace suitei::fuzz {
namespace {

using namespace std::string_literals;

crf::Model model_of_text(const crf::FeatureTemplate& features = {}) {
  crf::Corpus corpus(features);
  crf::SequenceBatch batch;
  crf::SequenceReader::from_text(R"({"text": "in New York 東京", "label": [[3, 11, "X"]]})", {},
                                 "a.json")
      .read(batch);
  corpus.add(batch.sequences(), 1);
  crf::TrainOptions options;
  options.threads = 1;
  options.max_iterations = 5;
  return crf::train(corpus, options).model;
}

const crf::Tagger& text_tagger() {
  static const crf::Tagger tagger(model_of_text());
  return tagger;
}

void run_raw_text(std::string_view input) {
  const crf::DocumentPrediction tagged = text_tagger().tag_text(input);
  const bool is_utf8 = valid_utf8_prefix(input) == input.size();
  std::size_t done = 0;
  std::size_t characters = 0;
  for (std::size_t t = 0; t < tagged.tokens.size(); ++t) {
    const auto [begin, end] = tagged.tokens[t];
    expect(done <= begin && begin < end && end <= input.size(), "tokens are in order");
    characters += crf::count_characters(crf::Extent{done, end}.of(input));
    expect(tagged.offsets[t].end == characters, "offsets count code points");
    expect(!is_utf8 || valid_utf8_prefix(tagged.tokens[t].of(input)) == end - begin,
           "tokens are whole characters");
    done = end;
  }
}

std::vector<std::string> raw_text_seeds() {
  return {"Levi's don't 1,200.50... 東京ｶﾞ e\u0301 👩🏽‍🍳🇯🇵\r\n",
          std::string(3000, 'a') + ". " + std::string(3000, '-')};
}

void use_annotated(std::span<const crf::Sequence> sequences) {
  crf::Corpus().add(sequences, 1);
  crf::Evaluator evaluator(text_tagger());
  evaluator.add(sequences, 1);
  static_cast<void>(crf::html_report(evaluator.result()));
}

/// A byte that chooses the options, and a JSON file.
void run_spans(std::string_view input) {
  crf::ReadOptions options;
  options.format = crf::Format::spans;
  options.threads = 1;
  options.on_warning = [](const Warning& /*warning*/) {};
  options.on_note = [](std::string_view /*note*/) {};
  const std::size_t choice = take_choice(input, 6);
  options.labelled = choice != 1;
  options.keep_going = choice >= 2;
  if (choice == 3) options.label_key = {"label", "spans.sc"};
  if (choice == 4) options.text_key = "t";
  if (choice == 5) options.offset_unit = crf::OffsetUnit::bytes;
  crf::SequenceReader reader(as_file(input), options);
  for (crf::SequenceBatch batch; reader.read(batch);) use_annotated(batch.sequences());
}

/// A file of each tool, under each choice of options.
std::vector<std::string> span_seeds() {
  const std::vector<std::string> files{
      R"({"id": 1, "text": "😀 a bc", "label": [[3, 4, "X"], [2, 6, "Y"]], "Comments": []})",
      R"({"text": "😀 a\r\nb", "entities": [{"start_offset": 3, "end_offset": 4, "label": 1}], "relations": []})",
      R"(["a b", {"entities": [[0, 1, "B-X"], [2, 3, "I-X"]]}] ["c", []])",
      R"({"text": "a", "tokens": [{"start": 0}], "spans": {"sc": [{"start": 0, "end": 1, "label": "X"}]}})",
      R"({"classes": ["X"], "annotations": [null, ["a b", {"entities": [[0, 1, "X"]]}]]})",
      R"([{"text": "a b", "spans": [{"start": 0, "end": 1, "label": "X", "text": "a"}], "answer": "accept", "_view_id": "ner"},
          {"text": "a b", "answer": "reject"}, {"text": "c", "answer": "accept", "_input_hash": 1}])",
      R"([{"data": {"t": "a", "u": "b"}, "annotations": [{"was_cancelled": true}, {"ground_truth": true, "result": [
          {"id": "r", "from_name": "label", "to_name": "u", "value": {"start": 0, "end": 1, "text": "b", "labels": ["X"]}},
          {"to_name": "t", "value": {"start": 0, "end": 1, "taxonomy": [["X", "Y"]]}}]}]}])",
      R"([{"id": 1, "t": "a", "annotation_id": 2, "label": [{"start": 0, "end": 1, "text": "a", "labels": ["X"]}]},
          {"id": 1, "t": "a", "annotation_id": 1}, {"id": 2, "t": "b", "annotation_id": null}])",
      R"({"tokens": ["a", "東"], "ner_tags": ["B-X", 0]})",
      R"({"text": "a", "entities": {"start": [0], "end": [1], "label": ["X"]}} {"text": "b", "entities": "[[0, 1, \"X\"]]"})",
      R"({"text": "a", "tokens": ["a"], "labels": ["B-X"], "log_probability": 0, "entities": [{"type": "X", "start_char": 0, "end_char": 1}]})",
      R"({"text": "東京\n\u00e9", "meta": {"id": 1}, "entities": [{"name": "東京", "span": [0, 6], "type": "X"}]})",
  };
  std::vector<std::string> seeds;
  for (const std::string& file : files) {
    seeds.push_back('\0' + file);
    seeds.push_back('\2' + file);
  }
  seeds.push_back('\1' + files.back());
  seeds.push_back('\3' + files[0] + files[3]);
  seeds.push_back('\4' + files[7]);
  seeds.push_back('\5' + files.back());
  return seeds;
}

/// The text, a form feed, and the annotations.
void run_brat(std::string_view input) {
  std::vector<crf::StatedDocument> stated(1);
  std::string& text = stated[0].document.text;
  text = input.substr(0, std::min(input.find('\f'), valid_utf8_prefix(input)));
  stated[0].spans = crf::brat_spans(input.substr(std::min(input.size(), text.size() + 1)), "a.ann");
  crf::AnnotationLog log;
  std::vector<crf::Document> documents;
  crf::SpanPlacer({}, log).place(std::move(stated), documents);
  log.report("a.ann", {}, !documents.empty());
  std::vector<crf::Sequence> pieces;
  std::vector<crf::SpanFault> faults;
  crf::append_labelled_pieces(documents.at(0), *crf::unicode_tokenizer(), pieces, faults);
  use_annotated(pieces);
}

std::vector<std::string> brat_seeds() {
  return {
      "New\r\nYork 😀 x\fT1\tX 0 3;5 9\tNew York\nT2\tY 1 2;12 13\te x\nR1\tIn Arg1:T1 Arg2:T2\n",
      "a b c\fT1\tB-X 0 1\ta\nT2\tI-X 2 3\tb\nT3\tY 4 5\tc\nE1\tY:T3 Theme:T1\n"};
}

/// A byte that chooses the options, and a table or JSON.
void run_fields(std::string_view input) {
  crf::ReadOptions options;
  options.format = crf::Format::fields;
  options.threads = 1;
  const std::size_t choice = take_choice(input, 3);
  options.labelled = choice != 1;
  options.keep_empty = choice == 2;
  crf::SequenceReader reader(as_file(input), options);
  for (crf::SequenceBatch batch; reader.read(batch);) use_annotated(batch.sequences());
}

std::vector<std::string> field_seeds() {
  return {"\0text,n,unit\n200g 2 東京,2,G\n\"a, b\",\"[\"\"a\"\"]\",x\n"s, "\1line\na;b\n"s,
          "\2"s + R"([{"t": "1 ｅ 1", "n": [1, 1.0], "u": "e", "m": {}}, {"t": "b"}])"};
}

crf::FeatureTemplate features_with(std::string_view input) {
  const std::size_t kind = take_choice(input, 3);
  crf::TextOptions files;
  (kind == 0   ? files.lexicon.emplace_back()
   : kind == 1 ? files.clusters
               : files.vectors) = as_file(input);
  return crf::FeatureTemplate().with(files);
}

void run_word_files(std::string_view input) {
  const crf::Model model = model_of_text(features_with(input));
  static_cast<void>(
      crf::Tagger(crf::Model::from_bytes(model.to_bytes())).tag_text("New York 東京"));
}

std::vector<std::string> word_file_seeds() {
  return {"\0New York\tLOC\n東京\n"s,
          "\1"
          "0110\tNew\t5\n1 york\n"s,
          "\2"
          "2 3\nNew 1 -2 0.5\n. . 1e-3 0 1\n"s};
}

/// What a shrunken model holds is compressed, so the input is what it expands to.
void run_packed_model(std::string_view input) {
  crf::ModelData data = text_tagger().model().data();
  data.packed = data.keep(gzip(with_checksum(input)));
  crf::unpack_model(data, "model");
  static_cast<void>(crf::Tagger(crf::seal(std::move(data))).tag_text("New York 東京"));
}

std::vector<std::string> packed_model_seeds() {
  std::vector<std::string> seeds;
  for (const std::string& seed : word_file_seeds()) {
    const crf::Model model = model_of_text(features_with(seed));
    const crf::Model small = model.within_size(model.to_bytes().size() - 1);
    const std::string packed(small.data().packed.begin(), small.data().packed.end());
    seeds.push_back(io::read_all(*io::gunzip(io::bytes_in_memory(packed), "model")));
  }
  return seeds;
}

}  // namespace

std::vector<Target> text_targets() {
  return {{"raw_text", run_raw_text, raw_text_seeds},
          {"spans", run_spans, span_seeds},
          {"brat", run_brat, brat_seeds},
          {"fields", run_fields, field_seeds},
          {"word_files", run_word_files, word_file_seeds},
          {"packed_model", run_packed_model, packed_model_seeds}};
}

}  // namespace suitei::fuzz
