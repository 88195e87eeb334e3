#include "crf/interop/crfsuite_parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <optional>
#include <type_traits>

#include "base/text.h"
#include "io/text/scanning.h"
#include "suitei/error.h"

namespace suitei::interop {

std::string CrfsuiteParameter::text() const {
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{:f}", *real);
  if (const auto* whole = std::get_if<int>(&value)) return std::to_string(*whole);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "1" : "0";
  return std::get<std::string>(value);
}

CrfsuiteParameters::CrfsuiteParameters(std::string_view algorithm)
    : parameters_{
          {"feature.minfreq", 0.0, "min_value_sum", "Drops features whose values sum to less."},
          {"feature.possible_states", false, "", "Pairs every attribute with every label."},
          {"feature.possible_transitions", false, "", "Gives every pair of labels a weight."}} {
  using enum crf::Algorithm;
  const auto define = [&](crf::Algorithm core, std::string_view title,
                          std::initializer_list<CrfsuiteParameter> own) {
    algorithm_ = core;
    title_ = title;
    parameters_.insert(parameters_.end(), own);
  };
  const CrfsuiteParameter c2{"c2", 1.0, "c2", "The weight of the L2 penalty."};
  const CrfsuiteParameter period{"period", 10, "", "The iterations over which gains are measured."};
  const CrfsuiteParameter epochs{"max_iterations", 100, "max_iterations", "The most passes."};
  const CrfsuiteParameter epsilon{"epsilon", 0.0, "epsilon", "Stops at this mean loss in a pass."};
  constexpr std::string_view delta = "Stops when `period` iterations gain less than this share.";
  constexpr std::string_view unused = "No effect: suitei has one line search, with no settings.";
  if (algorithm == "lbfgs") {
    define(lbfgs, "L-BFGS optimization",
           {{"c1", 0.0, "c1", "The weight of the L1 penalty."},
            c2,
            {"max_iterations", INT_MAX, "max_iterations", "The most iterations of L-BFGS."},
            {"num_memories", 6, "memories", "The past steps that approximate the inverse Hessian."},
            {"epsilon", 1e-5, "", "Stops when |gradient| <= epsilon * max(1, |weights|)."},
            period,
            {"delta", 1e-5, "", delta},
            {"linesearch", std::string("MoreThuente"), "", unused},
            {"max_linesearch", 20, "", unused}});
  } else if (algorithm == "l2sgd") {
    define(sgd, "Stochastic Gradient Descent (SGD)",
           {c2,
            {"max_iterations", 1000, epochs.option, epochs.help},
            period,
            {"delta", 1e-6, "", delta},
            {"calibration.eta", 0.1, "calibration_eta", "The first learning rate to try."},
            {"calibration.rate", 2.0, "calibration_rate", "The factor between the rates tried."},
            {"calibration.samples", 1000, "calibration_samples", "The sequences in a trial."},
            {"calibration.candidates", 10, "calibration_candidates", "The good rates to find."},
            {"calibration.max_trials", 20, "calibration_max_trials", "The most rates to try."}});
  } else if (algorithm == "ap" || algorithm == "averaged-perceptron") {
    define(perceptron, "Averaged perceptron", {epochs, epsilon});
  } else if (algorithm == "pa" || algorithm == "passive-aggressive") {
    define(passive_aggressive, "Passive Aggressive",
           {{"type", 1, "pa_type", "0 has no slack, 1 caps each step at c, and 2 damps it by c."},
            {"c", 1.0, "pa_c", "How aggressive a step may be."},
            {"error_sensitive", true, "pa_error_sensitive", "More errors ask for a wider margin."},
            {"averaging", true, "pa_averaging", "Keeps the mean of the weights over all updates."},
            epochs,
            epsilon});
  } else if (algorithm == "arow") {
    define(arow, "Adaptive Regularization of Weights (AROW)",
           {{"variance", 1.0, "arow_variance", "The initial variance of each weight."},
            {"gamma", 1.0, "arow_gamma", "How slowly the variances shrink."},
            epochs,
            epsilon});
  } else {
    throw InputError(fmt::format("unknown algorithm '{}'", printable(algorithm)),
                     "choose from lbfgs, l2sgd, ap, pa and arow");
  }
}

const CrfsuiteParameter& CrfsuiteParameters::operator[](std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &CrfsuiteParameter::name);
  if (found != parameters_.end()) return *found;
  throw InputError(fmt::format("parameter not found: {}", printable(name)),
                   "-H lists those of each algorithm");
}

void CrfsuiteParameters::set(std::string_view name, std::string_view text) {
  const auto assign = [&]<class Value>(Value& value) {
    if constexpr (std::is_same_v<Value, std::string>) {
      value = text;
    } else if constexpr (std::is_same_v<Value, double>) {
      value = take_number(text).value_or(0);
    } else {
      text = text.substr(0, text.find_first_not_of(" \t+-0123456789"));
      value =
          static_cast<Value>(std::clamp<double>(take_number(text).value_or(0), INT_MIN, INT_MAX));
    }
  };
  std::visit(assign, parameters_[&(*this)[name] - parameters_.data()].value);
}

double CrfsuiteParameters::number(std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &CrfsuiteParameter::name);
  if (found == parameters_.end()) return 0;
  if (const auto* whole = std::get_if<int>(&found->value)) return *whole;
  if (const auto* flag = std::get_if<bool>(&found->value)) return *flag ? 1 : 0;
  return std::get<double>(found->value);
}

crf::TrainOptions CrfsuiteParameters::options() const {
  const auto pairs = [&](std::string_view name) {
    return number(name) != 0 ? crf::FeatureSet::all : crf::FeatureSet::observed;
  };
  crf::TrainOptions options;
  options.algorithm = algorithm_;
  options.features = pairs("feature.possible_states");
  options.transitions = pairs("feature.possible_transitions");
  options.crfsuite_stopping = {number("epsilon"), static_cast<int>(number("period")),
                               number("delta")};
  for (const Options& list : {options.list(), options.online.list()}) {
    for (const Option& option : list) {
      const auto found = std::ranges::find(parameters_, option.name, &CrfsuiteParameter::option);
      const auto assign = [&]<class Field>(const Field& field) {
        using Value = std::remove_pointer_t<Field>;
        if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::optional<double>>)
          *field = static_cast<Value>(number(found->name));
      };
      if (found != parameters_.end()) std::visit(assign, option.field);
    }
  }
  // CRFsuite takes any other type for 0.
  if (options.online.pa_type != 1 && options.online.pa_type != 2) options.online.pa_type = 0;
  return options;
}

}  // namespace suitei::interop
