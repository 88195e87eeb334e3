#include "regression/predict/original_scale.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <tuple>

#include "base/text.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

bool names_column(const Syntax& node) {
  std::vector<std::string> names;
  collect_names(node, names);
  return !names.empty();
}

// The inverse of a power takes what the noise carries below zero as zero.
std::function<double(double)> inverse_power(double exponent) {
  return [exponent](double value) { return std::pow(std::max(value, 0.0), 1 / exponent); };
}

}  // namespace

std::optional<OriginalScale> OriginalScale::of(const Basis& basis, std::size_t response) {
  OriginalScale scale;
  const Variable& variable = basis.responses[response];
  scale.column_ = variable.label;
  if (variable.argument.bare_input() || basis.failures) return scale;
  if (!scale.undo(parse_expression(variable.label))) return std::nullopt;
  return scale;
}

bool OriginalScale::undo(const Syntax& node) {
  static const std::map<std::string, std::function<double(double)>> inverses = {
      {"log", [](double x) { return std::exp(x); }},
      {"log2", [](double x) { return std::exp2(x); }},
      {"log10", [](double x) { return std::pow(10, x); }},
      {"log1p", [](double x) { return std::expm1(x); }},
      {"sqrt", inverse_power(0.5)}};
  if (node.kind == Syntax::Kind::name) {
    column_ = node.text;
    return true;
  }
  if (std::ranges::count_if(node.operands, names_column) != 1) return false;
  const auto place = std::ranges::find_if(node.operands, names_column) - node.operands.begin();
  if (node.kind == Syntax::Kind::call && !node.is_call("I")) {
    if (!inverses.contains(node.text)) return false;
    steps_.push_back(inverses.at(node.text));
  } else if (node.kind == Syntax::Kind::chain && node.operators[0] == "^") {
    if (place != 0 || node.operands.size() != 2) return false;
    const double exponent = constant_value(node.operands[1], "an exponent");
    if (!(exponent > 0)) return false;
    steps_.push_back(inverse_power(exponent));
  } else if (node.kind == Syntax::Kind::chain || node.kind == Syntax::Kind::negation) {
    const auto is_linear = [](const std::string& sign) { return sign.find_first_of("+-*/") == 0; };
    if (!std::ranges::all_of(node.operators, is_linear) ||
        (place > 0 && node.operators[place - 1] == "/"))
      return false;
    // A straight line is known from its values at 0 and 1.
    const auto value_at = [&](double x) {
      Syntax constant = node;
      constant.operands[place] = number_syntax(x);
      return constant_value(constant, "a constant");
    };
    steps_.emplace_back([origin = value_at(0), slope = value_at(1) - value_at(0)](double value) {
      return (value - origin) / slope;
    });
  }
  return undo(node.operands[place]);
}

double OriginalScale::operator()(double value) const {
  for (const auto& step : steps_) value = step(value);
  return value;
}

// The trapezoid rule, out to where the square of exp(3 z) has no more mass.
std::pair<double, double> OriginalScale::moments(double centre, double sd) const {
  constexpr double step = 0.5;
  constexpr int last = 22;
  const double median = (*this)(centre);
  double shift = 0;
  double squares = 0;
  for (int at = -last; at <= last; ++at) {
    const double z = at * step;
    const double share =
        step * std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    const double gap = (*this)(centre + z * sd) - median;
    shift += share * gap;
    squares += share * gap * gap;
  }
  return {median + shift, std::sqrt(squares - shift * shift)};
}

void OriginalScale::convert(Prediction& prediction, bool has_doubt) const {
  if (is_identity()) return;
  auto& [name, means, sds, lower, upper, mean_sds, mean_lower, mean_upper] = prediction;
  const auto set = [](double& low, double& high, double a, double b) {
    std::tie(low, high) = std::minmax(a, b);
  };
  for (std::size_t row = 0; row < means.size(); ++row) {
    const double centre = means[row];
    const double doubt = mean_sds[row];
    const double noise = has_doubt ? std::sqrt(sds[row] * sds[row] - doubt * doubt) : sds[row];
    std::tie(means[row], sds[row]) = moments(centre, sds[row]);
    mean_sds[row] = std::abs(mean(centre + doubt, noise) - mean(centre - doubt, noise)) / 2;
    if (lower.empty()) continue;
    set(lower[row], upper[row], (*this)(lower[row]), (*this)(upper[row]));
    set(mean_lower[row], mean_upper[row], mean(mean_lower[row], noise),
        mean(mean_upper[row], noise));
  }
}

std::vector<OriginalScale> original_scales(const Basis& basis) {
  std::vector<OriginalScale> scales;
  for (const Variable& response : basis.responses) {
    auto scale = OriginalScale::of(basis, scales.size());
    if (!scale) {
      throw InvalidArgument(
          fmt::format("there is no way back from {} to its original scale",
                      printable(response.label)),
          "there is from log, log2, log10, log1p, sqrt, powers and arithmetic on one column");
    }
    if (!scale->is_identity() && basis.family != Family::gaussian) {
      throw InvalidArgument(fmt::format("the original scale is for the family gaussian, not {}",
                                        suitei::to_string(basis.family)),
                            "for the mean of a positive amount, fit it as it is under gamma");
    }
    scales.push_back(std::move(*scale));
  }
  return scales;
}

}  // namespace suitei::regression::detail
