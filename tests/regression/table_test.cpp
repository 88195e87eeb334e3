#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "io/table/cells.h"
#include "regression/fixtures.h"
#include "suitei/regression/plot.h"

namespace suitei::regression {
namespace {

Model fit_text(std::string_view text, const char* formula = "y ~ .", CsvFile file = {}) {
  const test::ScratchDirectory scratch;
  file.path = scratch.write("t.csv", text);
  return fit(file, formula, by_ml);
}

std::string predict_text(const Model& model, std::string_view text) {
  const test::ScratchDirectory scratch;
  std::string output;
  model.predict_csv({scratch.write("t.csv", text)}, [&](std::string_view part) { output += part; });
  return output;
}

constexpr std::string_view clean_table = "y,x\n1.5,1200\n-2,30.25\n4,7\n";

TEST(TableFile, EveryWayOfSavingGivesTheSameFit) {
  const Numbers expected =
      fit(Columns{{"y", {1.5, -2, 4}}, {"x", {1200, 30.25, 7}}}, "y ~ x", by_ml).coefficients();
  for (const std::string_view text : std::initializer_list<std::string_view>{
           clean_table, "\xEF\xBB\xBFy,x\r\n1.5,1200\r\n-2,30.25\r\n4,7",
           "y;x\n1,5;1.200\n-2;30,25\n4;7\n", "sep=;\ny;x\n1,5;1\u00A0200,0\n-2;30,25\n4;7\n",
           "y\tx\n1.5\t1,200\n−2\t３０.２５\n+4\t7.\n", "  y   x\n 1.5 1.2E3\n-2 \t30.25 \n4 7\n",
           "\"\",\"y\",\"x\"\n\"1\",\"1.5\",\"1200\"\n\"2\",-2,30.25\n\"3\", \"4\" ,7\n",
           ("Sales \"2024, by y,,\nExported,today,\n\nX , Y,\n1200, 1.5,\n,,\n  "
            "\n30.25,-2,\n7,4,\n,,\n\n"),
           "y,x\n1.5,1200\nNA,1\n2,\n3,?\nn/a,#N/A\n1,None\n-,.\n-2,30.25\n4,7\n",
           "y,x\n1.5,1973-04-15\n-2,1970/1/31 15:00+09:00\n4,1970年1月8日\n"}) {
    EXPECT_EQ(fit_text(text).coefficients(), expected) << text;
  }
  EXPECT_EQ(fit_text("y,x\n1.5,1200\n1,-999\n-2,30.25\n4,7\n", "y ~ x", {.missing = {"-999"}})
                .coefficients(),
            expected);
}

TEST(TableFile, DoubtsAreRefusedWithLineAndCause) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "t.csv: there is no header row"},
           {"y,x\n", "no rows"},
           {"y,x\n1,\n2,\n", "all 2 rows have a missing value"},
           {"1,2\n3,4\n", "no column 'y'"},
           {"y,x,x\n1,2,3\n", "more than one column is named 'x'"},
           {"y,x\n1,2\n2,abc\n3,4\n", "t.csv:3: column 'x' holds numbers, but has 'abc'"},
           {"y,x\n1,low\n2,low\n3,low\n4,0.5\n5,0.7\n", "t.csv:2: column 'x' holds numbers"},
           {"y,x\n1,$2\n2,$3\n", "without units"},
           {"y,x\n1,2\n2,10²\n3,4\n", "has '10²'"},
           {"y,x\n1,\"1,234\"\n2,3\n", "--decimal"},
           {"y,x\n1,01/02/2024\n2,03/02/2024\n", "year first"},
           {"y,x\n1,2\n2,inf\n", "t.csv:3: x is infinite"},
           {"y,x\n1,2\n3\n", "t.csv:3: found 1 fields, but the header has 2"},
           {"y,x\n1,\"a\nb\"\n3,c,d\n", "t.csv:4: found 3 fields"},
           {"y,x\n1,\"a\n2,b\n", "t.csv:2: a quoted field is never closed"},
           {"y,x\n1,\"a\"b\n", "text follows a closing quote"},
           {"y" + std::string(100001, ',') + "x\n", "more than 100000 columns"}}) {
    EXPECT_THAT(error_from([content = text] { return fit_text(content); }), HasSubstr(message));
  }
}

TEST(TableFile, CategoriesHaveOneSpelling) {
  EXPECT_THAT(
      fit_text("y,g\n1,e\u0301\n2, \u00E9 \n3,None\n4,\"5\"\" nail\"\n5,5\" nail\n").terms(),
      ElementsAre("(Intercept)", "g[None]", "g[\u00E9]"));
  EXPECT_THAT(fit_text("y,g\n1,10\n2,2.0\n3,2\n4,other\n", "y ~ factor(g)").terms(),
              ElementsAre("(Intercept)", "g[10]", "g[other]"));
  EXPECT_THAT(codes_of(fit_text("y,g\n1,North\n2,north\n3,north\n").warnings()),
              Contains("similar_categories"));
}

TEST(TableFile, StrayQuotesAreRefusedWithBothLines) {
  const auto table = [](std::string_view opening, std::string_view closing) {
    std::string text = "y,note,x\n";
    for (int row = 1; row <= 40; ++row) {
      text +=
          fmt::format("{},{},{}\n", row % 7, row == 5 ? opening : (row == 25 ? closing : "a"), row);
    }
    return text;
  };
  EXPECT_THAT(error_from([&] { return fit_text(table("\"a", "5\""), "y ~ x"); }),
              HasSubstr("t.csv:6: a quote opened here closes on line 26"));
  EXPECT_THAT(error_from([&] { return fit_text(table("\"a", "\"b\""), "y ~ x"); }),
              HasSubstr("t.csv:6: text follows a closing quote (a quote here runs on to line 26)"));
  EXPECT_TRUE(fit_text(table("\"1 High St\nBath, UK\"", "b"), "y ~ x").warnings().empty());
}

TEST(TableFile, AFieldOfTwoLinesIsNoStrayQuoteInAnyColumn) {
  for (const char* text : {"note,y\n\"1 High St\nBath\",1\nb,2\nc,4\n",
                           "y,note\n1,\"1 High St\nBath, UK\"\n2,b\n4,c\n"}) {
    EXPECT_EQ(fit_text(text, "y ~ 1").summary().rows, 3);
  }
}

TEST(TableFile, QuotedLineEndsMaySpanBlocks) {
  std::string text = "y,note,x\n";
  for (int row = 0; row < 40000; ++row)
    text += fmt::format("{},\"a\n\n\n\n\n\n\n\n,\"\"b\",{}\n", 2 * row, row);
  const Model model = fit_text(text, "y ~ x");
  EXPECT_EQ(model.statistics().rows(), 40000);
  EXPECT_TRUE(agree(model.coefficients(), {0, 2}, 14));
  EXPECT_THAT(error_from([&] { return fit_text(text + "1,a,b\n\xFF\n", "y ~ x"); }),
              HasSubstr("t.csv:36000"));
}

RC_GTEST_PROP(TableFile, ShortDecimalsRoundAsTheLibraryDoes, (std::int64_t digits)) {
  std::string text = std::to_string(digits >> *rc::gen::inRange(0, 60));
  text.insert(*rc::gen::inRange<std::size_t>(1, text.size() + 1), ".");
  double value = 0;
  if (io::scan_short_decimal(text.c_str(), '.', value) != nullptr)
    RC_ASSERT(value == std::stod(text));
}

TEST(PredictionFile, RowsKeepTheirPlace) {
  const Model model = fit_text("y,x\n2,1\n4,2\n8,4\n");
  EXPECT_EQ(predict_text(model, "x\n1\n\n3\n\n"),
            "x,mean,sd,lower,upper,mean_lower,mean_upper,flag,extrapolated\n"
            "1,2,0,2,2,2,2,,\n,,,,,,,missing,\n3,6,0,6,6,6,6,,\n");
  EXPECT_THAT(predict_text(model, "id;x\na,b;1,5\n"), HasSubstr("\n\"a,b\",1.5,3,"));
}

TEST(Output, TextStaysText) {
  const std::string table = "y,<b>&x\n1,1\n3,2\n2,3\n";
  const Model model = fit_text(table);
  EXPECT_THAT(
      predict_text(model, "=cmd,n,m,<b>&x\n@SUM(A1),-1.5,-1+A1,1\n"),
      testing::AllOf(testing::StartsWith("'=cmd,"), HasSubstr("\n'@SUM(A1),-1.5,'-1+A1,1,")));
  const test::ScratchDirectory scratch;
  for (const std::string& page :
       {model.summary().to_html(), plot(model, CsvFile{scratch.write("t.csv", table)})}) {
    EXPECT_THAT(page,
                testing::AllOf(HasSubstr("&#60;b&#62;&#38;x"), testing::Not(HasSubstr("<b>"))));
  }
  EXPECT_THAT(fit_text("y,g\n1,a\n2,b\x1B[31m\n3,a\n").summary().to_text(),
              testing::Not(HasSubstr("\x1B")));
}

}  // namespace
}  // namespace suitei::regression
