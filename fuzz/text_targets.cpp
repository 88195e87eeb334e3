#include <string>
#include <vector>

#include "base/text.h"
#include "crf/formats/annotations/offsets.h"
#include "crf/model/packing.h"
#include "crf/text/span_labels.h"
#include "crf/text/unicode.h"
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

void run_spans(std::string_view input) {
  crf::ReadOptions options;
  options.format = crf::Format::spans;
  options.threads = 1;
  options.labelled = take_choice(input, 2) == 0;
  crf::SequenceReader reader(as_file(input), options);
  for (crf::SequenceBatch batch; reader.read(batch);) use_annotated(batch.sequences());
}

std::vector<std::string> span_seeds() {
  return {
      "\0"s +
          R"({"text": "😀 a bc", "label": [[3, 4, "X"], [2, 6, "Y"]]} ["a b", {"entities": [[0, 1, "X"]]}])",
      "\0"s +
          R"([{"text": "a", "spans": [{"start": 0, "end": 1, "label": "X", "text": "a"}], "answer": "accept"}])",
      "\0"s +
          R"([{"data": {"t": "a"}, "annotations": [{"result": [{"value": {"start": 0, "end": 1, "labels": ["X"]}}]}]}])",
      "\0"s + R"({"tokens": ["a", "東"], "ner_tags": ["B-X", 0]})",
      "\1"s + R"({"text": "a\n\u00e9", "meta": {"id": 1}})",
  };
}

/// The text, a form feed, and the annotations.
void run_brat(std::string_view input) {
  crf::Document document{
      std::string(input.substr(0, std::min(input.find('\f'), valid_utf8_prefix(input))))};
  crf::AnnotationLog log;
  const std::string_view annotations =
      input.substr(std::min(input.size(), document.text.size() + 1));
  crf::SpanPlacer placer(log);
  placer.place(document, 0, crf::brat_spans(annotations, "a.ann", log),
               crf::OffsetUnit::code_points, {"a.ann"});
  placer.settle({&document, 1});
  std::vector<crf::Sequence> pieces;
  std::vector<crf::SpanFault> faults;
  crf::append_labelled_pieces(document, *crf::unicode_tokenizer(), pieces, faults);
  use_annotated(pieces);
}

std::vector<std::string> brat_seeds() {
  return {
      "New\r\nYork 😀 x\fT1\tX 0 3;5 9\tNew York\nT2\tY 1 2;12 13\te x\nR1\tIn Arg1:T1 Arg2:T2\n"};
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
    const std::string packed = crf::pack_model(model.data(), std::vector<std::uint32_t>{0, 1, 2});
    seeds.push_back(io::read_all(*io::gunzip(io::bytes_in_memory(packed), "model")));
  }
  return seeds;
}

}  // namespace

std::vector<Target> text_targets() {
  return {{"raw_text", run_raw_text, raw_text_seeds},
          {"spans", run_spans, span_seeds},
          {"brat", run_brat, brat_seeds},
          {"word_files", run_word_files, word_file_seeds},
          {"packed_model", run_packed_model, packed_model_seeds}};
}

}  // namespace suitei::fuzz
