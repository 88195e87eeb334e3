#include <suitei/crf/tagger.h>
#include <suitei/crf/train.h>
#include <suitei/regression/model.h>

#include <cmath>
#include <iostream>
#include <vector>

namespace {

bool fits_a_line() {
  const std::vector<double> x{0, 1, 2, 3};
  const std::vector<double> y{1.5, 2.5, 4.5, 7.5};
  suitei::regression::Table table(x.size());
  table.add("x", x).add("y", y);
  const auto model = suitei::regression::fit(table, "y ~ x", {.estimate = suitei::Estimate::ml});
  return std::abs(model.coefficients()[0] - 1) + std::abs(model.coefficients()[1] - 2) < 1e-12;
}

bool trains_a_tagger() {
  suitei::crf::Sequence sentence;
  sentence.add_token().add_column("私").add_label("PRON");
  sentence.add_token().add_column("は").add_label("ADP");
  suitei::crf::Corpus corpus;
  corpus.add(sentence);
  return suitei::crf::Tagger(train(corpus).model).tag(sentence) == suitei::crf::Path{0, 1};
}

}  // namespace

int main() {
  const bool works = fits_a_line() && trains_a_tagger();
  std::cout << (works ? "the library works\n" : "the library is wrong\n");
  return works ? 0 : 1;
}
