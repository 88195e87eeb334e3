#include "suitei/estimate.h"

#include <array>

#include "base/text.h"

namespace suitei {
namespace {
constexpr std::array<std::string_view, 3> estimate_names{"ml", "map", "bayes"};
}

std::string_view to_string(Estimate estimate) {
  return estimate_names.at(static_cast<std::size_t>(estimate));
}

Estimate parse_estimate(std::string_view name) {
  return static_cast<Estimate>(choose("estimate", name, estimate_names));
}

}  // namespace suitei
