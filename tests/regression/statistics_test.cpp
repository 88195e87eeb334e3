#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "regression/fixtures.h"

namespace suitei::regression {
namespace {

// Rows with a large offset, gaps, and categories that first appear late.
struct Survey {
  Survey(std::size_t rows, std::uint64_t seed) {
    Random random(seed);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::uint64_t group = random.below(1 + 4 * row / rows);
      x.push_back(row % 17 == 3 ? NAN : 1e6 + random.normal());
      w.push_back(random.uniform());
      g.emplace_back(1, static_cast<char>('d' - group));
      y.push_back((x.back() - 1e6) * static_cast<double>(group + 1) + random.normal());
    }
  }

  [[nodiscard]] Columns part(std::size_t from, std::size_t to) const {
    const auto cut = [&]<class T>(const T& all) { return T(all.data() + from, all.data() + to); };
    return Columns{{"x", cut(x)}, {"y", cut(y)}, {"w", cut(w)}}.with_text("g", cut(g));
  }

  Numbers x, y, w;
  Table::Text g;
};

RC_GTEST_PROP(Statistics, PartitionsMergeToTheWhole, ()) {
  const Survey survey(120, *rc::gen::inRange(0, 1000));
  const std::size_t first = *rc::gen::inRange(0, 121);
  const std::size_t second = *rc::gen::inRange<std::size_t>(first, 121);
  Formula formula("y ~ x*g + rbf(x, 3)");
  formula.precision_weights = "w";

  Design design(survey.part(0, first), formula);
  design.merge(Design(survey.part(first, 120), formula));
  Statistics left(Design::from_bytes(design.to_bytes()));
  Statistics right(design);
  left.add(survey.part(second, 120));
  right.add(survey.part(0, first));
  right.add(survey.part(first, second));
  left.merge(Statistics::from_bytes(right.to_bytes()));

  const Model whole = fit(survey.part(0, 120), formula);
  RC_ASSERT(Model(left).terms() == whole.terms());
  RC_ASSERT(left.dropped_rows() == whole.statistics().dropped_rows());
  // The search for several scales magnifies the rounding of the sums.
  RC_ASSERT(static_cast<bool>(agree(Model(left).coefficients(), whole.coefficients(), 7)));
  const FitOptions one_scale{.prior = {.scale = PriorScale::integrate}};
  RC_ASSERT(static_cast<bool>(agree(Model(left, one_scale).coefficients(),
                                    Model(whole.statistics(), one_scale).coefficients(), 12)));
}

TEST(Statistics, ThreadsChangeNoDigitAndRunsNoByte) {
  const Columns data = Survey(90000, 1).part(0, 90000);
  const Model serial = fit(data, "y ~ x*g", by_ml, {1});
  const Model parallel = fit(data, "y ~ x*g", by_ml, {3});
  EXPECT_TRUE(agree(parallel.coefficients(), serial.coefficients(), 15));
  EXPECT_EQ(parallel.to_bytes(), fit(data, "y ~ x*g", by_ml, {3}).to_bytes());
  EXPECT_NEAR(serial.coefficients()[1], 4, 0.05);
  const Numbers means =
      parallel.predict(data, {.sd = false, .intervals = false}, {3}).responses[0].mean;
  EXPECT_DOUBLE_EQ(means.back(),
                   serial.predict(Survey(90000, 1).part(89999, 90000)).responses[0].mean[0]);
}

TEST(Statistics, ArraysAreReadInPlaceWithAnyStrides) {
  const std::vector<float> floats = {1, 1.5F, 2, 2, 3, 4.5F, 4, 4};
  const Numbers expected =
      fit(Columns{{"x", {1, 2, 3, 4}}, {"y", {1.5, 2, 4.5, 4}}}, "y ~ x").coefficients();
  Table forwards(4);
  forwards.add_matrix({"x", "y"}, floats.data(), 2);
  Table backwards(4);
  backwards.add_matrix({"y", "x"}, &floats.back(), -2, -1);
  EXPECT_TRUE(agree(fit(forwards, "y ~ x").coefficients(), expected, 14));
  EXPECT_TRUE(agree(fit(backwards, "y ~ x").coefficients(), expected, 14));
}

TEST(Statistics, CategoryOfADroppedRowIsUnseen) {
  const Columns data = Columns{{"y", {1, 2, 4, 5, NAN}}}.with_text("g", {"b", "b", "c", "c", "a"});
  const Model model = fit(data, "y ~ g", by_ml);
  EXPECT_THAT(model.terms(), ElementsAre("(Intercept)", "g[c]"));
  EXPECT_EQ(model.predict(data).flags[4], RowFlag::unseen_category);
  EXPECT_THAT(model.observed(data)[0], ElementsAre(1, 2, 4, 5, testing::IsNan()));
}

TEST(Statistics, RefuseToMergeOtherDesigns) {
  const Survey survey(40, 2);
  const auto merging = [&](const char* first, const char* second) {
    return error_from(
        [&] { return fit(survey.part(0, 20), first).merge(fit(survey.part(20, 40), second)); });
  };
  EXPECT_EQ(merging("y~x+g", "y ~ x + g"), "no error");
  EXPECT_THAT(merging("y ~ x", "y ~ w"), HasSubstr("one side has x where the other has w"));
  EXPECT_THAT(merging("y ~ rbf(x, 3)", "y ~ rbf(x, 3)"), HasSubstr("different ranges"));
}

TEST(Statistics, CancellingLeavesThemUnchanged) {
  const Columns data = Survey(40, 3).part(0, 40);
  Statistics statistics(data, "y ~ w");
  EXPECT_THROW(
      statistics.add(data, {.on_progress = [](std::uint64_t) { throw std::domain_error("stop"); }}),
      std::domain_error);
  EXPECT_EQ(statistics.rows() + statistics.dropped_rows(), 40);
}

TEST(ModelFile, ReadsBackExactlyAndRefusesDamage) {
  const Columns data = Survey(40, 4).part(0, 40);
  const Model model =
      fit(data, "y ~ . + rbf(w, 3)", {.prior = {.weight_precision = {0.3}, .noise_sd = 1}});
  const std::string bytes = model.to_bytes();
  EXPECT_EQ(Model::from_bytes(bytes).summary().to_json(), model.summary().to_json());
  EXPECT_EQ(Model::from_bytes(bytes).to_bytes(), bytes);
  for (std::size_t at = 0; at < bytes.size(); at += 13) {
    std::string changed = bytes;
    changed[at] ^= 4;
    EXPECT_THROW(std::ignore = Model::from_bytes(changed), InputError);
    EXPECT_THROW(std::ignore = Model::from_bytes(bytes.substr(0, at)), InputError);
  }
}

}  // namespace
}  // namespace suitei::regression
