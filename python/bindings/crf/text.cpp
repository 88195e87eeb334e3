// Tagging raw text.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "crf/analyser/lattice_analyser.h"
#include "crf/bind.h"
#include "crf/features/resources.h"
#include "crf/text/unicode.h"
#include "suitei/crf/segment.h"

namespace suitei::python {
namespace {

using OnWarning = std::function<void(const Warning&)>;

/// Calls `work(on_warning)` without the GIL, and then gives the warnings.
auto with_warnings(const auto& work) {
  std::vector<Warning> warnings;
  auto result =
      without_gil([&] { return work([&](const Warning& found) { warnings.push_back(found); }); });
  warn(warnings);
  return result;
}

nb::list extent_pairs(const std::vector<crf::Extent>& extents) {
  nb::list pairs;
  for (const auto [begin, end] : extents) pairs.append(nb::make_tuple(begin, end));
  return pairs;
}

nb::list text_entities(const crf::DocumentPrediction& tagged) {
  nb::list tuples;
  for (const crf::Entity& entity : tagged.entities) {
    const auto [start, end] = tagged.offsets_of(entity);
    tuples.append(nb::make_tuple(to_str(entity.type), start, end, entity.begin, entity.end,
                                 entity.probability));
  }
  return tuples;
}

nb::list nbest_tuples(const crf::DocumentPrediction& tagged) {
  nb::list tuples;
  for (const crf::Labelling& labelling : tagged.nbest)
    tuples.append(nb::make_tuple(labelling.labels, labelling.log_probability,
                                 extent_pairs(labelling.offsets)));
  return tuples;
}

std::vector<crf::DocumentPrediction> tag_texts(const crf::Tagger& tagger,
                                               const std::vector<nb::bytes>& texts, int threads,
                                               int nbest, bool confidence) {
  const bool has_entries = tagger.model().feature_template().resources().splitter().finds_words();
  std::vector<crf::Document> documents;
  documents.reserve(texts.size());
  for (const nb::bytes& text : texts) documents.push_back({std::string(text.c_str(), text.size())});
  const crf::Details details{.confidence = confidence, .entries = has_entries, .nbest = nbest};
  return without_gil([&] { return tagger.tag_text(documents, threads, details); });
}

nb::dict parse_text(const crf::Tagger& tagger, const nb::bytes& text) {
  const std::string_view bytes(text.c_str(), text.size());
  nb::dict fields;
  for (const auto& [type, texts] : without_gil([&] { return tagger.parse(bytes); }))
    fields[to_str(type)] = to_str_list(texts);
  return fields;
}

crf::Evaluation evaluate_text(const crf::Tagger& tagger, const std::filesystem::path& path,
                              crf::ReadOptions reading, bool from_text) {
  return with_warnings([&](const OnWarning& on_warning) {
    reading.on_warning = on_warning;
    return crf::evaluate_file(tagger, path, reading, from_text);
  });
}

crf::Model add_user_dictionary(const crf::Model& analyser, const std::filesystem::path& path,
                               const std::string& encoding) {
  return with_warnings([&](const OnWarning& on_warning) {
    return crf::with_user_dictionary(analyser, path, encoding, on_warning);
  });
}

nb::list sentence_offsets(const nb::bytes& utf8) {
  const std::string_view text(utf8.c_str(), utf8.size());
  std::vector<crf::Extent> sentences = crf::split_sentences(text);
  crf::CharacterCounter counter(text);
  for (crf::Extent& sentence : sentences) sentence = counter.of(sentence);
  return extent_pairs(sentences);
}

}  // namespace

void bind_crf_text(nb::module_& module) {
  nb::class_<crf::DocumentPrediction>(module, "DocumentPrediction")
      .def("offsets",
           [](const crf::DocumentPrediction& self) { return extent_pairs(self.offsets); })
      .def_ro("labels", &crf::DocumentPrediction::labels)
      .def_ro("confidence", &crf::DocumentPrediction::confidence)
      .def("entries",
           [](const crf::DocumentPrediction& self) {
             nb::list entries;
             for (const std::string& entry : self.entries) entries.append(to_str(entry));
             return entries;
           })
      .def("entities", text_entities)
      .def("nbest", nbest_tuples);

  nb::class_<crf::Tagger>(module, "TextTagger")
      .def(nb::init<crf::Model, const crf::TaggerOptions&>())
      .def_prop_ro("has_word_lattice",
                   [](const crf::Tagger& self) {
                     return crf::lattice_analyser_of(self.model().feature_template().resources()) !=
                            nullptr;
                   })
      .def("tag", tag_texts)
      .def("parse", parse_text)
      .def("evaluate", evaluate_text);

  module.def("with_user_dictionary", add_user_dictionary);
  module.def("sentence_offsets", sentence_offsets);
  module.def("lemma_of", [](nb::handle entry) { return to_str(crf::lemma_of(to_bytes(entry))); });
  module.def("reading_of",
             [](nb::handle entry) { return to_str(crf::reading_of(to_bytes(entry))); });
}

}  // namespace suitei::python
