#include "suitei/crf/segment.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "crf/bind.h"
#include "crf/stream.h"
#include "options.h"

namespace suitei::python {
namespace {

void add_sentences(crf::SegmentedText& text, nb::handle tokens, nb::handle labels,
                   nb::handle weights) {
  for_each_batch({tokens, labels, nb::none(), weights}, Converter(Dialect::columns, 1), 1,
                 [&](std::span<const crf::Sequence> batch) {
                   for (const crf::Sequence& sequence : batch)
                     text.sentences.emplace_back(sequence).set_origin({}, 0);
                 });
}

crf::Corpus learn_boundaries(crf::SegmentedText& text, crf::TrainOptions options) {
  std::vector<Warning> warnings;
  text.on_warning = [&](const Warning& warning) { warnings.push_back(warning); };
  options.on_progress = [check = InterruptCheck()](const crf::Progress&) mutable {
    check();
    return true;
  };
  crf::Corpus corpus = without_gil([&] { return crf::learn_segmentation(text, options); });
  warn(warnings);
  return corpus;
}

crf::Model add_user_dictionary(const crf::Model& analyser, const std::filesystem::path& path) {
  std::vector<Warning> warnings;
  const auto keep = [&](const Warning& warning) { warnings.push_back(warning); };
  crf::Model model = without_gil([&] { return crf::with_user_dictionary(analyser, path, keep); });
  warn(warnings);
  return model;
}

}  // namespace

void bind_crf_segment(nb::module_& module) {
  using namespace nb::literals;
  using crf::SegmentedText;
  bind_options<crf::SegmentOptions>(module, "SegmentOptions");
  nb::class_<SegmentedText>(module, "SegmentedText")
      .def("__init__",
           [](SegmentedText* self, std::vector<std::string> lexicons, std::string encoding) {
             new (self) SegmentedText{{}, std::move(lexicons), std::move(encoding)};
           })
      .def("add", add_sentences, "X"_a.none(), "y"_a.none(), "sample_weight"_a.none())
      .def(
          "read",
          [](SegmentedText& self, const std::vector<std::filesystem::path>& paths,
             const crf::ReadOptions& reading) { self.read(paths, reading); },
          ReleasesGil())
      .def("learn", learn_boundaries);
  module.def("with_segmenter", crf::with_segmenter);
  module.def("with_user_dictionary", add_user_dictionary);
  module.def("dictionary_fields",
             [](const crf::Model& model, nb::handle word, nb::handle label) -> nb::object {
               std::string fields;
               return crf::append_dictionary_fields(model, to_bytes(word), to_bytes(label), fields)
                          ? nb::object(to_str(fields))
                          : nb::none();
             });
}

}  // namespace suitei::python
