#include "regression/families/likelihood.h"

#include <cmath>
#include <numbers>

namespace suitei::regression {
namespace detail {

const Likelihood* likelihood_of(Family family) {
  // In the order of Family.
  static const auto all = std::to_array<const Likelihood*>(
      {nullptr, &student(), &binomial(), &poisson(), &negative_binomial(), &gamma()});
  return all.at(static_cast<std::size_t>(family));
}

double apply_link(Link link, double mean) {
  if (link == Link::identity) return mean;
  return std::log(link == Link::log ? mean : mean / (1 - mean));
}

double inverse_link(Link link, double eta) {
  if (link == Link::identity) return eta;
  return link == Link::log ? std::exp(eta) : 1 / (1 + std::exp(-eta));
}

// s = sinh(variable) / 100 is logarithmic where it is large, and passes through zero.
Parameter concentration(std::string_view name) {
  return {name, 4,
          [](double variable, double /*unit*/) {
            return 1 / (std::pow(std::sinh(variable) / 100, 2) + 1e-14);
          },
          [](double variable) {
            return std::log(std::cosh(variable) / 50 / std::numbers::pi) -
                   std::log1p(std::pow(std::sinh(variable) / 100, 2));
          }};
}

}  // namespace detail

Names names_of(Family /*kind*/) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"gaussian", "student", "binomial", "poisson", "negative-binomial", "gamma"});
  return names;
}

}  // namespace suitei::regression
