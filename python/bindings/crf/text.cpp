// Raw text: training from files of it, tagging it, and auditing labels.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "crf/bind.h"
#include "crf/stream.h"
#include "json.h"
#include "options.h"
#include "report/crf_results.h"
#include "suitei/crf/audit.h"
#include "suitei/crf/segment.h"

namespace suitei::python {
namespace {

using FilePaths = std::vector<std::filesystem::path>;

/// Calls `read(options)` without the GIL, and then gives the warnings about the files.
template <class Read>
void read_and_warn(crf::ReadOptions options, const Read& read) {
  std::vector<Warning> warnings;
  options.on_warning = [&](const Warning& warning) { warnings.push_back(warning); };
  without_gil([&] { read(options); });
  warn(warnings);
}

nb::list extent_pairs(const std::vector<crf::Extent>& extents) {
  nb::list pairs;
  for (const auto [begin, end] : extents) pairs.append(nb::make_tuple(begin, end));
  return pairs;
}

nb::list text_entities(const crf::TaggedText& tagged) {
  nb::list tuples;
  for (const crf::Entity& entity : tagged.entities) {
    const auto [start, end] = tagged.offsets_of(entity);
    tuples.append(nb::make_tuple(to_str(entity.type), start, end, entity.begin, entity.end,
                                 entity.probability));
  }
  return tuples;
}

std::vector<crf::TaggedText> tag_texts(const crf::Tagger& tagger,
                                       const std::vector<nb::bytes>& texts, int threads) {
  std::vector<crf::Document> documents;
  documents.reserve(texts.size());
  for (const nb::bytes& text : texts) documents.push_back({std::string(text.c_str(), text.size())});
  return without_gil([&] { return tagger.tag_text(documents, threads); });
}

crf::Evaluation evaluate_text(const crf::Tagger& tagger, const std::filesystem::path& path,
                              const crf::ReadOptions& reading, bool from_text) {
  crf::Evaluation result;
  read_and_warn(reading, [&](const crf::ReadOptions& own) {
    result = crf::evaluate_file(tagger, path, own, from_text);
  });
  return result;
}

crf::Audit audit_objects(nb::handle tokens, nb::handle labels, const crf::FeatureTemplate& features,
                         const crf::AuditOptions& options) {
  std::vector<crf::Sequence> sequences;
  for_each_batch({tokens, labels}, Converter(dialect_of(features), features.columns()), 1,
                 [&](std::span<const crf::Sequence> batch) {
                   for (const crf::Sequence& sequence : batch)
                     sequences.emplace_back(sequence).set_origin({}, 0);
                 });
  return without_gil([&] { return crf::audit(sequences, features, options); });
}

void bind_audit(nb::module_& module) {
  using namespace nb::literals;
  bind_options<crf::AuditOptions>(module, "AuditOptions")
      .def("set_training", [](crf::AuditOptions& self, const crf::TrainOptions& train) {
        self.train = train;
        self.train.on_progress = [check =
                                      std::make_shared<InterruptCheck>()](const crf::Progress&) {
          (*check)();
          return true;
        };
      });
  nb::class_<crf::Audit>(module, "Audit")
      .def("fields", [](const crf::Audit& self) { return to_python(report::as_json(self)); })
      .def("text", [](const crf::Audit& self) { return to_str(report::as_text(self)); })
      .def("html", [](const crf::Audit& self) { return to_str(crf::html_report(self)); });
  module.def("audit", audit_objects, "X"_a.none(), "y"_a.none(), "template"_a, "options"_a);
  module.def("audit_files",
             [](const FilePaths& paths, const crf::ReadOptions& reading,
                const crf::FeatureTemplate& features, const crf::AuditOptions& options) {
               crf::Audit result;
               read_and_warn(reading, [&](const crf::ReadOptions& own) {
                 result = crf::audit_files(paths, own, features, options);
               });
               return result;
             });
}

}  // namespace

void bind_crf_text(nb::module_& module) {
  nb::class_<crf::TaggedText>(module, "TaggedText")
      .def("__len__", [](const crf::TaggedText& self) { return self.labels.size(); })
      .def("offsets", [](const crf::TaggedText& self) { return extent_pairs(self.offsets); })
      .def_ro("labels", &crf::TaggedText::labels)
      .def_ro("confidence", &crf::TaggedText::confidence)
      .def("entities", text_entities);

  nb::class_<crf::Tagger>(module, "TextTagger")
      .def(nb::init<crf::Model, const crf::TaggerOptions&>())
      .def("tag", tag_texts)
      .def("evaluate", evaluate_text);

  module.def("read_into",
             [](crf::Corpus& corpus, const FilePaths& paths, const crf::ReadOptions& reading) {
               read_and_warn(reading, [&](const crf::ReadOptions& own) {
                 crf::read_into(corpus, paths, own);
               });
             });
  bind_audit(module);
}

}  // namespace suitei::python
