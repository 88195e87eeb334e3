#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "crf/bind.h"
#include "crf/corpus/corpus_data.h"
#include "crf/features/resources.h"
#include "crf/formats/format.h"
#include "crf/stream.h"
#include "io/container/container.h"
#include "options.h"
#include "suitei/crf/corpus.h"
#include "suitei/crf/reader.h"

namespace suitei::python {
namespace {

using crf::FeatureTemplate;

nb::tuple texts_of(const crf::TokenTexts& texts, std::size_t token) {
  nb::list list;
  for (std::size_t i = 0; i < texts.count(token); ++i) list.append(to_str(texts.at(token, i)));
  return nb::tuple(list);
}

/// None, the one text, or a tuple of them.
nb::object simplest_form(const crf::TokenTexts& texts, std::size_t token) {
  if (texts.count(token) == 0) return nb::none();
  return texts.count(token) == 1 ? nb::object(to_str(texts.at(token, 0))) : texts_of(texts, token);
}

nb::list simplest_forms(const crf::TokenTexts& texts, std::size_t tokens) {
  nb::list list;
  for (std::size_t t = 0; t < tokens; ++t) list.append(simplest_form(texts, t));
  return list;
}

/// For each token, its attributes as pairs of a name and a value.
nb::list attribute_pairs(const crf::Sequence& sequence) {
  nb::list tokens;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    nb::list pairs;
    for (std::size_t i = 0; i < sequence.attributes().count(t); ++i) {
      pairs.append(nb::make_tuple(to_str(sequence.attributes().at(t, i)), sequence.value(t, i)));
    }
    tokens.append(pairs);
  }
  return tokens;
}

/// The same as dicts, in which an attribute that is repeated has the sum of its values.
nb::list attribute_dicts(const crf::Sequence& sequence) {
  nb::list tokens;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    nb::dict values;
    for (std::size_t i = 0; i < sequence.attributes().count(t); ++i) {
      const nb::str name = to_str(sequence.attributes().at(t, i));
      values[name] =
          sequence.value(t, i) + (values.contains(name) ? nb::cast<double>(values[name]) : 0);
    }
    tokens.append(values);
  }
  return tokens;
}

nb::list read_batch(crf::SequenceReader& reader) {
  crf::SequenceBatch batch;
  nb::list rows;
  if (!without_gil([&] { return reader.read(batch); })) return rows;
  for (const crf::Sequence& sequence : batch.sequences()) {
    const std::size_t size = sequence.size();
    rows.append(nb::make_tuple(crf::traits_of(reader.format()).ready_made
                                   ? attribute_dicts(sequence)
                                   : simplest_forms(sequence.columns(), size),
                               simplest_forms(sequence.labels(), size),
                               simplest_forms(sequence.allowed_labels(), size), sequence.weight()));
  }
  return rows;
}

void bind_reading(nb::module_& module) {
  using crf::ReadOptions;
  bind_options<ReadOptions>(module, "ReadOptions")
      .def_rw("threads", &ReadOptions::threads)
      .def_rw("labelled", &ReadOptions::labelled)
      .def_rw("model", &ReadOptions::model);
  nb::class_<crf::SequenceReader>(module, "Reader")
      .def(nb::init<const std::filesystem::path&, const ReadOptions&>(), ReleasesGil())
      .def("read", read_batch);
}

void extend(crf::Corpus& corpus, nb::handle tokens, nb::handle labels, nb::handle weights) {
  for_each_batch({tokens, labels, nb::none(), weights},
                 Converter::for_training(corpus.feature_template()), 1,
                 [&](std::span<const crf::Sequence> batch) { corpus.add(batch, 1); });
}

void append(crf::Corpus& corpus, nb::handle tokens, nb::handle labels, std::string_view place) {
  crf::Sequence sequence;
  Converter(Dialect::crfsuite).convert(tokens, labels, nb::none(), place, sequence);
  corpus.add(sequence);
}

/// The sequences and labels that append() was given.
nb::list examples(const crf::Corpus& corpus) {
  const crf::CorpusData& data = corpus.data();
  const nb::list names = to_str_list(corpus.labels());
  nb::list pairs;
  for (std::size_t position = 0; position < data.sequences(); ++position) {
    crf::Sequence sequence;
    nb::list labels;
    for (auto [token, last] = data.tokens_of(position); token < last; ++token) {
      sequence.add_token();
      labels.append(names[data.gold[token]]);
      for (auto [i, end] = data.occurrences_of(token); i < end; ++i) {
        sequence.add_attribute(data.attributes[data.occurrences[i]], data.value(i));
      }
    }
    pairs.append(nb::make_tuple(std::move(sequence), labels));
  }
  return pairs;
}

nb::bytes template_bytes(const FeatureTemplate& features) {
  io::ContainerWriter writer("template");
  crf::save_template(features, writer);
  const std::string bytes = writer.to_bytes();
  return nb::bytes(bytes.data(), bytes.size());
}

void bind_template(nb::module_& module) {
  bind_options<crf::TextOptions>(module, "TextOptions");
  nb::class_<FeatureTemplate>(module, "Template")
      .def("__init__",
           [](FeatureTemplate* self, std::string_view syntax, nb::handle text) {
             new (self) FeatureTemplate(crf::parse_template_syntax(syntax), to_bytes(text));
           })
      .def("__init__",
           [](FeatureTemplate* self, const nb::bytes& data) {
             new (self) FeatureTemplate(crf::load_template(
                 io::Container(io::Blob::hold({data.c_str(), data.size()}, "template"))));
           })
      .def_prop_ro(
          "reads_text",
          [](const FeatureTemplate& self) { return self.resources().tokenizer != nullptr; })
      .def_static("parse", [](nb::handle text) { return FeatureTemplate::parse(to_bytes(text)); })
      .def_prop_ro("syntax", [](const FeatureTemplate& self) { return to_string(self.syntax()); })
      .def_prop_ro("text", [](const FeatureTemplate& self) { return to_str(self.text()); })
      .def("__reduce__", [](const FeatureTemplate& self) {
        return nb::make_tuple(nb::type<FeatureTemplate>(), nb::make_tuple(template_bytes(self)));
      });
}

}  // namespace

void bind_crf_data(nb::module_& module) {
  using namespace nb::literals;
  bind_template(module);

  nb::class_<crf::Sequence>(module, "Sequence")
      .def(
          "__init__",
          [](crf::Sequence* self, nb::handle tokens, bool crfsuite) {
            crf::Sequence sequence;
            Converter(crfsuite ? Dialect::crfsuite : Dialect::attributes)
                .convert(tokens, nb::none(), nb::none(), "the sequence", sequence);
            new (self) crf::Sequence(std::move(sequence));
          },
          "tokens"_a.none(), "crfsuite"_a)
      .def("__len__", &crf::Sequence::size)
      .def("_pairs", attribute_pairs);

  nb::class_<crf::Corpus>(module, "Corpus")
      .def(nb::init<FeatureTemplate>())
      .def("extend", extend)
      .def("append", append, "xseq"_a.none(), "yseq"_a, "place"_a)
      .def("examples", examples)
      .def_prop_ro("sequences", &crf::Corpus::sequences)
      .def_prop_ro("tokens", &crf::Corpus::tokens)
      .def_prop_ro("labels", [](const crf::Corpus& self) { return to_str_list(self.labels()); });

  bind_reading(module);
}

}  // namespace suitei::python
