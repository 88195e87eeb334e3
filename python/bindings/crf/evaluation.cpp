#include <fmt/core.h>

#include "crf/bind.h"
#include "json.h"
#include "report/crf_results.h"

namespace suitei::python {
namespace {

std::vector<std::vector<std::string>> label_lists(nb::handle sequences, const char* name) {
  std::vector<std::vector<std::string>> lists;
  for (const nb::handle sequence : sequences) {
    if (is_text(sequence)) {
      raise_error("InputTypeError",
                  Error(fmt::format("{}, sequence {}: expected a list of labels, found a string",
                                    name, lists.size()),
                        "one level of nesting is missing: give a list for each sequence"));
    }
    std::vector<std::string>& labels = lists.emplace_back();
    for (const nb::handle label : sequence) {
      if (append_text(label, labels.emplace_back())) continue;
      raise_error(
          "InputTypeError",
          Error(fmt::format("{}, sequence {}, position {}: expected a string, found {}", name,
                            lists.size() - 1, labels.size() - 1, to_bytes(nb::repr(label)))));
    }
  }
  return lists;
}

}  // namespace

void bind_crf_evaluation(nb::module_& module) {
  nb::class_<crf::Evaluation>(module, "Evaluation")
      .def("fields", [](const crf::Evaluation& self) { return to_python(report::as_json(self)); })
      .def("html", [](const crf::Evaluation& self, nb::handle title) {
        return to_str(crf::html_report(self, to_bytes(title)));
      });

  module.def("compare_labels", [](nb::handle gold, nb::handle predicted) {
    return crf::evaluate(label_lists(gold, "y_true"), label_lists(predicted, "y_pred"));
  });
}

}  // namespace suitei::python
