#include "cli/peers/crfsuite_parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/text/scanning.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

Options all_options(crf::TrainOptions& options) {
  Options all = options.list();
  for (const Option& option : options.online.list()) all.push_back(option);
  return all;
}

}  // namespace

CrfsuiteParameters::CrfsuiteParameters(std::string_view algorithm)
    : parameters_{{"feature.minfreq", "min_value_sum", 0},
                  {"feature.possible_states", "", 0, true},
                  {"feature.possible_transitions", "", 0, true}} {
  using enum crf::Algorithm;
  const auto define = [&](crf::Algorithm core, std::string_view title,
                          std::initializer_list<Parameter> own) {
    algorithm_ = core;
    title_ = title;
    parameters_.insert(parameters_.end(), own);
  };
  const Parameter epochs{"max_iterations", "max_iterations", 100, true};
  const Parameter epsilon{"epsilon", "epsilon", 0};
  if (algorithm == "lbfgs") {
    define(lbfgs, "L-BFGS optimization",
           {{"c1", "c1", 0},
            {"c2", "c2", 1},
            {"max_iterations", "max_iterations", INT32_MAX, true},
            {"num_memories", "memories", 6, true},
            {"epsilon", "", 1e-5},
            {"period", "", 10, true},
            {"delta", "", 1e-5},
            {"linesearch", "", 0},
            {"max_linesearch", "", 20, true}});
  } else if (algorithm == "l2sgd") {
    define(sgd, "Stochastic Gradient Descent (SGD)",
           {{"c2", "c2", 1},
            {"max_iterations", "max_iterations", 1000, true},
            {"period", "", 10, true},
            {"delta", "", 1e-6},
            {"calibration.eta", "calibration_eta", 0.1},
            {"calibration.rate", "calibration_rate", 2},
            {"calibration.samples", "calibration_samples", 1000, true},
            {"calibration.candidates", "calibration_candidates", 10, true},
            {"calibration.max_trials", "calibration_max_trials", 20, true}});
  } else if (algorithm == "ap" || algorithm == "averaged-perceptron") {
    define(perceptron, "Averaged perceptron", {epochs, epsilon});
  } else if (algorithm == "pa" || algorithm == "passive-aggressive") {
    define(passive_aggressive, "Passive Aggressive",
           {{"type", "pa_type", 1, true},
            {"c", "pa_c", 1},
            {"error_sensitive", "pa_error_sensitive", 1, true},
            {"averaging", "pa_averaging", 1, true},
            epochs,
            epsilon});
  } else if (algorithm == "arow") {
    define(arow, "Adaptive Regularization of Weights (AROW)",
           {{"variance", "arow_variance", 1}, {"gamma", "arow_gamma", 1}, epochs, epsilon});
  } else {
    throw InputError(fmt::format("unknown algorithm '{}'", printable(algorithm)),
                     "choose from lbfgs, l2sgd, ap, pa and arow");
  }
}

void CrfsuiteParameters::set(std::string_view assignment) {
  const std::string_view name = take_until(assignment, '=');
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  if (found == parameters_.end()) {
    throw InputError(fmt::format("parameter not found: {}", printable(name)),
                     "-H lists those of each algorithm");
  }
  const double value = take_number(assignment).value_or(0);
  found->value =
      found->is_whole
          ? static_cast<int>(std::min<double>(INT32_MAX, std::max<double>(INT32_MIN, value)))
          : value;
}

double CrfsuiteParameters::operator[](std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  return found == parameters_.end() ? 0 : found->value;
}

crf::TrainOptions CrfsuiteParameters::options() const {
  const auto pairs = [&](std::string_view name) {
    return (*this)[name] != 0 ? crf::FeatureSet::all : crf::FeatureSet::observed;
  };
  crf::TrainOptions options;
  options.algorithm = algorithm_;
  options.features = pairs("feature.possible_states");
  options.transitions = pairs("feature.possible_transitions");
  options.crfsuite_stopping = {(*this)["epsilon"], static_cast<int>((*this)["period"]),
                               (*this)["delta"]};
  for (const Option& option : all_options(options)) {
    const auto found = std::ranges::find(parameters_, option.name, &Parameter::option);
    const auto assign = [&]<class Field>(const Field& field) {
      using Value = std::remove_pointer_t<Field>;
      if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::optional<double>>)
        *field = static_cast<Value>(found->value);
    };
    if (found != parameters_.end()) std::visit(assign, option.field);
  }
  return options;
}

std::string CrfsuiteParameters::listing(bool of_features) const {
  std::string text;
  for (const auto& [name, option, value, is_whole] : parameters_) {
    if (name.starts_with("feature.") != of_features || name.ends_with("linesearch")) continue;
    text += fmt::format("{}: {:.{}f}\n",
                        name == "period" && algorithm_ == crf::Algorithm::lbfgs ? "stop" : name,
                        value, is_whole ? 0 : 6);
  }
  return text;
}

std::string CrfsuiteParameters::help() const {
  crf::TrainOptions options;
  const Options all = all_options(options);
  std::string text;
  for (const auto& [name, option, value, is_whole] : parameters_) {
    const auto found = std::ranges::find(all, option, &Option::name);
    const std::string_view meaning = found != all.end()             ? found->help
                                     : name.ends_with("linesearch") ? "No effect on the optimum"
                                                                    : "As in CRFsuite";
    text += fmt::format("{} {} = {:.{}f};\n{}.\n\n", is_whole ? "int" : "float", name, value,
                        is_whole ? 0 : 6, meaning);
  }
  return text;
}

}  // namespace suitei::cli
