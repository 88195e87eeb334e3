#include "crf/train/trainers.h"

#include <algorithm>
#include <array>

namespace suitei::crf {

Solve solve_by_lbfgs, solve_by_sgd, solve_by_mistakes;

/// In the order of Algorithm.
constexpr std::array trainers{
    Trainer{"lbfgs", solve_by_lbfgs, true},
    Trainer{"sgd", solve_by_sgd, true},
    Trainer{"perceptron", solve_by_mistakes, false},
    Trainer{"passive-aggressive", solve_by_mistakes, false},
    Trainer{"arow", solve_by_mistakes, false},
};

const Trainer& trainer_of(Algorithm algorithm) {
  return trainers.at(static_cast<std::size_t>(algorithm));
}

Names names_of(Algorithm /*kind*/) {
  static constexpr auto names = [] {
    std::array<std::string_view, trainers.size()> all;
    std::ranges::transform(trainers, all.begin(), &Trainer::name);
    return all;
  }();
  return names;
}

}  // namespace suitei::crf
