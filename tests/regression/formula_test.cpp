#include <fmt/core.h>

#include "regression/fixtures.h"
#include "suitei/regression/compare.h"

namespace suitei::regression {
namespace {

Columns mixed_columns() {
  Random random(1);
  return Columns{{"y", normals(random, 6)},
                 {"x", {1, 2, 3, 4, 5, 6}},
                 {"n", {10, 2, 2, 10, 2, 10}},
                 {"気温", normals(random, 6)},
                 {"a b", normals(random, 6)}}
      .with_text("g", {"p", "q", "r", "p", "q", "r"});
}

std::string terms_of(const std::string& formula) {
  const Model model = fit(mixed_columns(), formula);
  std::string text;
  for (const std::string& term : model.terms())
    text += (text.empty() ? "" : " | ") + (term == "(Intercept)" ? "1" : term);
  return text;
}

TEST(Formula, MakesTheColumnsThatRDoes) {
  for (const auto& [formula, terms] : std::vector<std::pair<std::string, std::string>>{
           {"y ~ .", "1 | x | n | 気温 | a b | g[q] | g[r]"},
           {"log(x) ~ . - G - `a b` - 1", "y | n | 気温"},
           {"y ~ -1 + g + factor(n)", "g[p] | g[q] | g[r] | n[10]"},
           {"y ~ x*g", "1 | x | g[q] | g[r] | x:g[q] | x:g[r]"},
           {"y ~ x:g", "1 | x:g[p] | x:g[q] | x:g[r]"},
           {"y ~ g/x", "1 | g[q] | g[r] | g[p]:x | g[q]:x | g[r]:x"},
           {"y ~ (x + n + 気温)^2 - x:n", "1 | x | n | 気温 | x:気温 | n:気温"},
           {"y ~ factor(g, ref = 'q')", "1 | g[p] | g[r]"},
           {"y ~ poly(x - 1, 2, raw = TRUE) + x + x", "1 | (x - 1) | (x - 1)^2 | x"},
           {"y　~　I( x ^2 ) + I(x^2) + I(n>2)", "1 | I(x^2) | I(n > 2)"},
           {"y ~ rbf(x, 2)", "1 | rbf(x, 2)[1] | rbf(x, 2)[2]"},
           {"y ~ 1", "1"}}) {
    EXPECT_EQ(terms_of(formula), terms) << formula;
  }
}

TEST(Formula, EvaluatesEachBasis) {
  // Known weights make the prediction a chosen combination of the columns.
  const auto value_at = [](const char* formula, const Numbers& weights, double x) {
    const Columns data{{"x", {1, 2, 5}}, {"y", {0, 1, 0}}};
    return predict_at(fit(data, formula, {.prior = {.known_weights = weights}}), {x}).mean[0];
  };
  EXPECT_DOUBLE_EQ(value_at("y ~ 0 + I(-x^2 + 2^-1*x/4 - 1)", {1}, 4), -16.5);
  EXPECT_DOUBLE_EQ(value_at("y ~ 0 + sqrt(exp(log(x)))", {1}, 9), 3);
  EXPECT_DOUBLE_EQ(value_at("y ~ 0 + poly(x, 2):log2(x)", {1, 10}, 4), 8 + 320);
  EXPECT_DOUBLE_EQ(value_at("y ~ 0 + rbf(x, 3)", {0, 1, 0}, 4), std::exp(-1.0 / 8));
  EXPECT_DOUBLE_EQ(value_at("y ~ 0 + rbf(x, 2, 0, 9, width = 3)", {1, 0}, 3), std::exp(-0.5));
  EXPECT_DOUBLE_EQ(value_at("y ~ 0 + fourier(x, 2, 12)", {1, 0, 0, 10}, -1), -0.5 + 5);
}

TEST(Formula, VanishingHarmonicIsDropped) {
  EXPECT_THAT(fit(mixed_columns(), "y ~ fourier(x, 2, 4)").summary().dropped_terms,
              ElementsAre("fourier(x, 2, 4)[sin2]"));
}

TEST(Formula, MistakesAreNamed) {
  for (const auto& [formula, message] : std::vector<std::pair<std::string, std::string>>{
           {"y = x", "has no ~"},
           {"y ~ x +", "expected a name or a number at its end"},
           {"y ~ a b", "back quotes"},
           {"y ~ `a b", "expected '`'"},
           {"y ~ x^2", "I(x^2)"},
           {"y ~ 2*x", "is not a term"},
           {"y ~ . - z", "no column 'z'"},
           {"y ~ y", "both a response and a predictor"},
           {"g ~ x", "g has a third class"},
           {"y ~ spline(x)", "no function spline()"},
           {"y ~ poly(x, n)", "a degree must be a number"},
           {"y ~ poly(x, 1:3)", "regress compare"},
           {"y ~ fourier(x, 2)", "fourier(x, order, period)"},
           {"y ~ factor(g, ref = 'z')", "no category 'z'"},
           {"y ~ log(x - 2)", "row 0 (counting from 0): log(x - 2) is infinite or undefined"},
           {"y ~ I(1e200*x)", "too large"},
           {"y ~ I(1e-200*x)", "too small"},
           {"y ~ 0", "no terms"}}) {
    EXPECT_THAT(error_from([text = formula] { return terms_of(text); }), HasSubstr(message));
  }
}

TEST(Formula, LimitsAreEnforced) {
  std::string powers = "y ~ x";
  for (int power = 2; power < 40; ++power) powers += fmt::format("*I(x^{})", power);
  for (const auto& [formula, message] : std::vector<std::pair<std::string, std::string>>{
           {"y ~ " + std::string(100000, '('), "nested more than 100"},
           {"y ~ " + std::string(100000, '-') + "x", "nested more than 100"},
           {"y ~ x" + std::string(1 << 20, ' '), "longer than"},
           {"y ~ poly(x, 1e9)", "from 0 to 100"},
           {"y ~ poly(x, 100):poly(n, 100):g", "more than 10000 columns"},
           {powers, "more than 10000 columns"}}) {
    EXPECT_THAT(error_from([text = formula] { return terms_of(text); }), HasSubstr(message));
  }
  EXPECT_THAT(
      error_from([] { return compare(mixed_columns(), {"y ~ poly(x, 1:99) + poly(n, 1:99)"}); }),
      HasSubstr("more than 200 formulas"));

  Table::Text identifiers;
  while (identifiers.size() < 12000) identifiers.push_back(fmt::format("id{}", identifiers.size()));
  const Columns table = Columns{{"y", Numbers(12000)}}.with_text("id", identifiers);
  EXPECT_THAT(error_from([&] { return fit(table, "y ~ ."); }),
              HasSubstr("column 'id' has 12000 categories"));
}

TEST(Formula, QuotedNamesReadBack) {
  for (const char* name : {"pi", ".", "2nd", "a`b\\", "x:y", "価格　(円)", "x.1"}) {
    const Columns data{{name, {1, 2, 4}}, {"y", {1, 3, 2}}};
    EXPECT_THAT(fit(data, "y ~ " + quote_name(name)).terms(), ElementsAre("(Intercept)", name));
  }
}

}  // namespace
}  // namespace suitei::regression
