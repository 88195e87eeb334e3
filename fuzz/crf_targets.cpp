#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "crf/encoder/graph_check.h"
#include "suitei/crf/interop.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/tagger.h"
#include "suitei/crf/train.h"
#include "targets.h"

namespace suitei::fuzz {
namespace {

using namespace std::string_literals;

crf::Sequence sentence(std::size_t columns, std::span<const std::string> labels) {
  crf::Sequence sequence;
  for (const char* word : {"a", "東京", "Fox-1"}) {
    sequence.add_token().add_attribute(word, 0.5);
    sequence.add_label(labels[sequence.size() % labels.size()]);
    for (std::size_t column = 0; column < columns; ++column) sequence.add_column(word);
  }
  return sequence;
}

crf::Model tiny_model(const crf::FeatureTemplate& features, Estimate estimate = Estimate::map) {
  crf::Corpus corpus(features);
  corpus.add(sentence(1, std::vector{"O"s, "B-X"s}));
  crf::TrainOptions options;
  options.estimate = estimate;
  options.draws = 4;
  options.threads = 1;
  return crf::train(corpus, options).model;
}

void use_tagger(const crf::Tagger& tagger, const crf::Sequence& sequence) {
  const crf::Path path = tagger.tag(sequence);
  expect(path.size() == sequence.size(), "each token has a label");
  crf::Prediction prediction = tagger.predict(sequence);
  for (const double marginal : prediction.marginals()) {
    expect(marginal >= 0 && marginal <= 1.001, "marginals are probabilities");
  }
  static_cast<void>(prediction.nbest(3));
  static_cast<void>(prediction.sample(2));
  static_cast<void>(prediction.entities(path));
  static_cast<void>(prediction.explain(path));
  static_cast<void>(prediction.uncertainty());
}

void use_model(const crf::Model& model) {
  for (std::size_t index = 0; index < model.weights().size(); ++index) {
    expect(model.feature(index).label < model.labels().size(), "each feature has a label");
    static_cast<void>(model.draws(index));
  }
  // Decoding takes the square of the number of labels.
  if (model.labels().size() > 100) return;
  const crf::Sequence sequence =
      sentence(std::min<std::size_t>(model.columns(), 20), model.labels());
  attempt([&] { use_tagger(crf::Tagger(model), sequence); });
  attempt([&] { return crf::to_bytes(model, crf::ModelFormat::crfsuite); });
  expect(attempt([&] { return crf::Model::from_bytes(model.to_bytes()); }), "a saved model opens");
}

void run_sequences(std::string_view input) {
  static const crf::Tagger tagger(tiny_model({}));
  constexpr std::array encodings{"", "bytes", "CP932", "EUC-JP", "UTF-16"};
  crf::ReadOptions options;
  options.threads = 1;
  options.format = static_cast<crf::Format>(take_choice(input, 3));
  options.encoding = encodings.at(take_choice(input, encodings.size()));
  const std::size_t flags = take_choice(input, 32);
  options.labelled = (flags & 1U) == 0;
  if ((flags & 2U) != 0) options.model = tagger.model();
  if ((flags & 4U) != 0) options.label_field = crf::LabelField::xpos;
  if ((flags & 8U) != 0) options.allowed_column = 1;
  if ((flags & 16U) != 0) {
    options.label_separator = "|";
    options.unknown_label = "?";
  }
  crf::SequenceReader reader(as_file(input), options);
  crf::Corpus corpus;
  for (crf::SequenceBatch batch; reader.read(batch);) {
    for (std::size_t s = 0; s < batch.sequences().size(); ++s) {
      const crf::Sequence& sequence = batch.sequences()[s];
      std::string text(batch.lines_before(s, sequence.size()));
      for (std::size_t t = 0; t < sequence.size(); ++t) {
        text.append(batch.lines_before(s, t)).append(batch.line(s, t));
      }
      attempt([&] { corpus.add(sequence); });
      attempt([&] { return tagger.tag(sequence); });
    }
  }
}

std::vector<std::string> sequence_seeds() {
  return {
      "\0\0\0-DOCSTART- -X- O\n\n東京 N B-X\nis V O\n\n# P O\n"s,
      "\0\0\x18\xEF\xBB\xBF"
      "New York\tO|B-X\t?\r\n\u3000\t*\tO|B-X\r\n"s,
      "\0\0\3a\nb\n\nc"s,
      "\0\0\0"s + gzip("a O\nb B-X\n"),
      "\0\2\0\x93\x8C\x8B\x9E O\n"s,
      "\0\4\0\xFF\xFE"
      "a\0 \0O\0\n\0"s,
      "\1\0\4# text = ab\n1-2\tab\t_\t_\t_\t_\t_\t_\t_\t_\n1\ta\ta\tX\tNN\t_\t0\troot\t_\t_\n"
      "1.1\te\t_\t_\t_\t_\t_\t_\t_\t_\n2\tb\tb\tY\tVB\t_\t1\tdep\t_\t_\n\n"s,
      "\2\0\0@weight:2\nO\ta\tw\\:b:-1.5e3\nB-X\tc\\\\:0x1p2\n\nO\n"s,
  };
}

void run_template(std::string_view input) {
  const auto features = crf::FeatureTemplate::load(as_file(input));
  expect(attempt([&] { return crf::FeatureTemplate(features.syntax(), features.text()); }),
         "a template can be rebuilt from its text");
  crf::Corpus(features).add(sentence(2, std::vector{"O"s}));
}

std::vector<std::string> template_seeds() {
  return {"# window\nU00:%x[-1,0]/%x[+1,1]\r\n\nB01:%x[0,0]\nB\n",
          "*\nu:%X[@-1,0] # last\nb:%t[0,0,\"^\\u\\L*\\d?$\"]\n*:%M[ 1,1,\".?\\p\\\"$\"]\n"};
}

void run_crf_model(std::string_view input) {
  use_model(crf::Model::from_bytes(with_checksum(input)));
}

std::vector<std::string> crf_model_seeds() {
  const auto words = crf::FeatureTemplate::parse("U%x[0,0]\nB\n");
  return {tiny_model(words).to_bytes(), tiny_model(words, Estimate::bayes).to_bytes(),
          tiny_model(crf::FeatureTemplate::parse("*%m[0,0,\"^.\"]\n")).to_bytes(),
          tiny_model({}).to_bytes()};
}

void run_foreign_model(std::string_view input) {
  use_model(crf::open_model_bytes(std::string(input)));
}

std::vector<std::string> foreign_model_seeds() {
  std::vector<std::string> seeds;
  for (const char* name : {"crfsuite.bin", "crfpp.bin", "crfpp.txt", "wapiti.txt"}) {
    seeds.push_back(read_file(SUITEI_SOURCE_DIR "/tests/models/foreign/"s + name));
  }
  seeds.push_back(gzip(seeds.back()));
  return seeds;
}

void run_onnx_graph(std::string_view input) { crf::check_onnx_graph(input, "graph"); }

/// A graph with a node, whose attribute holds a tensor, and with a tensor of its own.
std::vector<std::string> onnx_graph_seeds() {
  return {"\x08\x08\x3A\x0E\x0A\x08\x2A\x04\x2A\x02\x70\x00\x3A\x00\x2A\x02\x10\x01"s};
}

}  // namespace

std::vector<Target> crf_targets() {
  return {{"sequences", run_sequences, sequence_seeds},
          {"template", run_template, template_seeds},
          {"crf_model", run_crf_model, crf_model_seeds},
          {"onnx_graph", run_onnx_graph, onnx_graph_seeds},
          {"foreign_model", run_foreign_model, foreign_model_seeds}};
}

}  // namespace suitei::fuzz
