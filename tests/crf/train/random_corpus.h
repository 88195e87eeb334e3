#pragma once

#include <string>
#include <vector>

#include "base/random.h"
#include "crf/corpus/corpus_data.h"
#include "suitei/crf/corpus.h"

namespace suitei::test {

struct CorpusShape {
  std::size_t labels = 3;
  std::size_t sequences = 12;
  std::size_t longest = 3;
  bool valued = false;
  /// Some labels unknown, and some tokens restricted.
  bool partial = false;
  std::uint64_t seed = 1;
  /// Transitions that depend on the input.
  bool edges = false;
  /// The first attribute is also a dense row, of 1 or -1.
  bool dense = false;
};

/// Has frequent and rare attributes, twins, weighted sequences and a repeated one.
inline std::vector<crf::Sequence> random_sequences(const CorpusShape& shape) {
  Random random(shape.seed);
  const auto name = [](const char* prefix, std::size_t id) { return prefix + std::to_string(id); };
  std::vector<crf::Sequence> sequences(shape.sequences);
  for (crf::Sequence& sequence : sequences) {
    for (std::size_t left = 1 + random.below(shape.longest); left > 0; --left) {
      const auto value = [&](double size) { return shape.valued ? size * random.normal() : 1; };
      const std::size_t label = random.below(shape.labels);
      const std::size_t rare = random.below(4 * shape.sequences);
      const double twin_value = value(1);
      sequence.add_token()
          .add_attribute("bias")
          .add_attribute(name("hint", (label + random.below(2)) % 5), value(40))
          .add_attribute(name("rare", rare), twin_value)
          .add_attribute(name("twin", rare), twin_value);
      if (shape.edges) sequence.add_column(name("w", rare % 3)).add_column(name("v", rare));
      const std::uint64_t kind = shape.partial ? random.below(8) : 7;
      if (kind > 0) sequence.add_label(name("L", label));
      if (kind == 1) sequence.add_label("L0");
      if (kind == 2) sequence.allow_label("L0").allow_label(name("L", label));
    }
    if (random.below(3) == 0) sequence.set_weight(3 * random.uniform());
  }
  sequences.push_back(sequences.front());
  return sequences;
}

inline crf::Corpus ready_made_corpus(std::span<const crf::Sequence> sequences = {}) {
  crf::Corpus corpus({crf::FeatureTemplate::Syntax::none, ""});
  corpus.add(sequences);
  return corpus;
}

inline crf::Corpus random_corpus(const CorpusShape& shape) {
  crf::Corpus corpus = ready_made_corpus();
  if (shape.edges) {
    corpus = crf::Corpus(crf::FeatureTemplate::parse("B1:%x[0,0]\nB2:%x[-1,1]\n*3:%x[0,1]\nB\n"));
  }
  corpus.add(random_sequences(shape));
  Random random(shape.seed, 2);
  crf::DenseRows& rows = corpus.data().dense;
  for (std::size_t token = 0; shape.dense && token < corpus.tokens(); ++token)
    rows.append({.width = 1, .values = {random.below(2) == 0 ? 1.0F : -1.0F}}, 0, 1);
  for (std::size_t label = 0; label < shape.labels; ++label) {
    corpus.add_label("L" + std::to_string(label));
  }
  return corpus;
}

}  // namespace suitei::test
