#include <fmt/core.h>

#include "crf/bind.h"

namespace suitei::python {
namespace {

nb::dict scores_by_name(const std::vector<crf::Score>& scores) {
  nb::dict dict;
  for (const crf::Score& score : scores) {
    dict[to_str(score.name)] = nb::make_tuple(score.correct, score.predicted, score.gold);
  }
  return dict;
}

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

nb::dict to_dict(const crf::Evaluation& evaluation) {
  nb::dict confusions;
  for (const auto [gold, predicted, tokens] : evaluation.confusions) {
    confusions[nb::make_tuple(to_str(evaluation.labels[gold].name),
                              to_str(evaluation.labels[predicted].name))] = tokens;
  }
  nb::dict fields;
  fields["tokens"] = evaluation.tokens;
  fields["correct_tokens"] = evaluation.correct_tokens;
  fields["sequences"] = evaluation.sequences;
  fields["correct_sequences"] = evaluation.correct_sequences;
  fields["log_loss"] = evaluation.log_loss;
  fields["calibration_error"] = evaluation.calibration_error;
  fields["labels"] = scores_by_name(evaluation.labels);
  fields["entities"] = scores_by_name(evaluation.entities);
  fields["confusions"] = confusions;
  fields["entities_by_novelty"] = scores_by_name(evaluation.entities_by_novelty);
  nb::dict errors;
  for (const crf::ErrorGroup& group : evaluation.entity_errors) {
    const nb::object novelty =
        group.seen ? nb::object(nb::str(*group.seen ? "seen" : "unseen")) : nb::none();
    errors[nb::make_tuple(to_str(to_string(group.kind)), novelty)] = group.count;
  }
  fields["entity_errors"] = errors;
  return fields;
}

void bind_crf_evaluation(nb::module_& module) {
  nb::class_<crf::Evaluation>(module, "Evaluation")
      .def("fields", [](const crf::Evaluation& self) { return to_dict(self); })
      .def("html", [](const crf::Evaluation& self, nb::handle title) {
        return to_str(crf::html_report(self, to_bytes(title)));
      });

  module.def("compare_labels", [](nb::handle gold, nb::handle predicted) {
    return crf::evaluate(label_lists(gold, "y_true"), label_lists(predicted, "y_pred"));
  });
}

}  // namespace suitei::python
