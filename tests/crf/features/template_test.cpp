#include <rapidcheck.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/string_table.h"
#include "crf/features/attribute_list.h"
#include "suitei/limits.h"
#include "support/files.h"

namespace suitei::crf {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using Names = std::vector<std::string>;
using Syntax = FeatureTemplate::Syntax;

Sequence with_columns(const std::vector<Names>& rows) {
  Sequence sequence;
  for (const Names& row : rows) {
    sequence.add_token();
    for (const std::string& column : row) sequence.add_column(column);
  }
  return sequence;
}

std::vector<Names> names_in(const AttributeList& list) {
  std::vector<Names> tokens(list.token_starts.size() - 1);
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    for (std::size_t i = list.token_starts[t]; i < list.token_starts[t + 1]; ++i) {
      EXPECT_EQ(list.items[i].hash, hash_string(list.name(list.items[i])));
      tokens[t].emplace_back(list.name(list.items[i]));
    }
  }
  return tokens;
}

std::vector<Names> expand(const FeatureTemplate& features, const Sequence& sequence) {
  AttributeList list;
  extract_attributes(features, sequence, list);
  return names_in(list);
}

std::vector<Names> expand(std::string_view text, const std::vector<Names>& rows) {
  return expand(FeatureTemplate::parse(text), with_columns(rows));
}

std::string match(const std::string& expression, const std::string& word) {
  return expand("u%m[0,0,\"" + expression + "\"]", {{word}})[0][0].substr(1);
}

std::string refusal(const std::string& text) {
  return test::error_from<InputError>([&] { return FeatureTemplate::parse(text, "my.template"); });
}

TEST(Template, CrfppMacrosReadNeighboursAndBoundaries) {
  EXPECT_THAT(expand("U0:%x[-2,0]/%x[1,1]!\nU1", {{"a", "X"}, {"b", "Y"}}),
              ElementsAre(ElementsAre("U0:_B-2/Y!", "U1"), ElementsAre("U0:_B-1/_B+1!", "U1")));
}

TEST(Template, CrfppBigramsStartAtTheSecondToken) {
  const FeatureTemplate features = FeatureTemplate::parse("B1:%x[0,0]");
  AttributeList list;
  extract_attributes(features, with_columns({{"a"}, {"b"}}), list);
  EXPECT_THAT(names_in(list), ElementsAre(IsEmpty(), ElementsAre("B1:b")));
  EXPECT_EQ(list.items[0].pairing, pairs_with_transition);
  EXPECT_EQ(describe_rule(features, list.items[0].rule), "template:1 (B1:%x[0,0])");
  EXPECT_FALSE(features.has_transitions());
}

TEST(Template, ConstantBigramLinesAreTransitions) {
  for (const char* text : {"B", "B0", "B ", "b"}) {
    EXPECT_TRUE(FeatureTemplate::parse(text).has_transitions()) << text;
    EXPECT_THAT(expand(text, {{"a"}, {"b"}}), ElementsAre(IsEmpty(), IsEmpty())) << text;
  }
  AttributeList list;
  extract_attributes(FeatureTemplate::parse("*"), with_columns({{"a"}}), list);
  EXPECT_TRUE(FeatureTemplate::parse("*").has_transitions());
  ASSERT_THAT(names_in(list), ElementsAre(ElementsAre("*")));
  EXPECT_EQ(list.items[0].pairing, pairs_with_label);
}

TEST(Template, SyntaxIsRecognised) {
  for (const char* text : {"U0:%x[0,0]\nB", "# u:%X[0,0]\nB", "use with care\nU0:%x[0,0]"}) {
    EXPECT_EQ(FeatureTemplate::parse(text).syntax(), Syntax::crfpp) << text;
  }
  for (const char* text : {"u:%x[0,0]", "U0:%x[0,0]\nb", "*", "U:%X[0,0]", "U:%x[@1,0]"}) {
    EXPECT_EQ(FeatureTemplate::parse(text).syntax(), Syntax::wapiti) << text;
  }
}

TEST(Template, WapitiMacros) {
  EXPECT_THAT(
      expand("U:%X[ 0,0] # note\nu%x[@-1,0]\nu%x[@0,0]\nu%x[+5,0]\nu%x[6,0]\nu%T[0,0,\"^\\u\"]\n"
             "u%M[-1,0,\"x.\"]",
             {{"ÉAb"}, {"last"}})[0],
      ElementsAre("u:Éab", "ulast", "u_x-1", "u_x+4", "u_x+#", "ufalse", "ux-"));
}

TEST(Template, WapitiExpressions) {
  EXPECT_EQ(match("^.?.?", "Ab123"), "Ab");
  EXPECT_EQ(match(".?.?$", "Ab123"), "23");
  EXPECT_EQ(match("\\d*", "Ab123"), "");
  EXPECT_EQ(match("\\d\\d*", "Ab123"), "1");
  EXPECT_EQ(match("\\d\\d*$", "Ab123"), "123");
  EXPECT_EQ(match("\\U\\D", "A1b2cd"), "1b");
  EXPECT_EQ(match("\\W", "a_b"), "_");
  EXPECT_EQ(match("(a|b)+[$^\\\"", "x(a|b)+[$^\""), "(a|b)+[$^\"");
  EXPECT_EQ(match(".$", "é"), "\xA9");
  EXPECT_EQ(match("é", "café"), "é");
}

TEST(Template, ManyRepeatsTakeLinearTime) {
  std::string expression;
  for (int i = 0; i < 50; ++i) expression += "a*";
  EXPECT_EQ(match(expression + "b", std::string(100'000, 'a')), "");
}

TEST(Template, SavedFormsGiveTheSameAttributes) {
  const test::ScratchDirectory scratch;
  const Sequence sequence = with_columns({{"a"}, {"b"}});
  for (const char* text :
       {"\xEF\xBB\xBFU0:%x[-1,0]\r\nB\r\n", "My template\n\n  U0:%x[ -1, 0 ]\nB"}) {
    for (const FeatureTemplate& features :
         {FeatureTemplate::parse(text), FeatureTemplate::load(scratch.write("t", text))}) {
      EXPECT_THAT(expand(features, sequence),
                  ElementsAre(ElementsAre("U0:_B-1"), ElementsAre("U0:a")));
      EXPECT_TRUE(features.has_transitions());
    }
  }
}

TEST(Template, FaultsNameTheLine) {
  EXPECT_THAT(refusal("B\nU0:%x[0]"), HasSubstr("my.template:2: expected ',' in the macro"));
  EXPECT_THAT(refusal("U0:100%"), HasSubstr("my.template:1: '%' starts no macro"));
  EXPECT_THAT(refusal("U0:%x[0,-1]"), HasSubstr("expected a number for the column"));
  EXPECT_THAT(refusal("B\n00:%x[0,0]"), HasSubstr(":2: a rule must start with U or B"));
  EXPECT_THAT(refusal("u%m[0,0,\"#\"]"), HasSubstr("no closing quote"));
  EXPECT_THAT(refusal("u%m[0,0,\"^*\"]"), HasSubstr("nothing to repeat"));
  EXPECT_THAT(refusal("# nothing\n"), HasSubstr("has no rules"));
  EXPECT_THAT(test::error_from([] { return expand("U0:%x[0,0]\nU1:%x[0,1]", {{"a"}}); }),
              HasSubstr("template:2 (U1:%x[0,1]) reads column 1, but the token has 1 column"));
}

TEST(Template, LimitsAreEnforced) {
  EXPECT_THAT(refusal("U%x[-1001,0]"), HasSubstr("offset is past the limit"));
  EXPECT_THAT(refusal("U%x[0,99999999999999999999]"), HasSubstr("column is past the limit"));
  EXPECT_THAT(refusal("u%t[0,0,\"" + std::string(257, 'a') + "\"]"), HasSubstr("longer than 256"));
  EXPECT_THAT(refusal(std::string(limits::template_bytes + 1, 'U')),
              HasSubstr("larger than 1 MiB"));
  std::string rules;
  std::string expressions;
  for (std::uint64_t i = 0; i <= limits::template_rules; ++i) {
    rules += "U\n";
    expressions += "u%t[0,0,\"" + std::to_string(i) + "\"]\n";
  }
  EXPECT_THAT(refusal(rules), HasSubstr("more than 10000 rules"));
  EXPECT_THAT(refusal(expressions), HasSubstr("more than 1000 distinct expressions"));
}

TEST(Template, ExpansionMatchesSubstitution) {
  EXPECT_TRUE(rc::check([] {
    const auto words = *rc::gen::nonEmpty<Names>();
    const auto offsets = *rc::gen::container<std::vector<int>>(3, rc::gen::inRange(-9, 10));
    const int size = static_cast<int>(words.size());
    const int begin = *rc::gen::inRange(0, size);
    const int end = *rc::gen::inRange(begin, size + 1);
    const std::string literal(*rc::gen::inRange(0, 70), '/');
    std::string text = "U";
    for (const int offset : offsets) text += "%x[" + std::to_string(offset) + ",0]" + literal;
    Sequence sequence;
    for (const std::string& word : words) sequence.add_token().add_column(word);
    std::vector<Names> expected;
    for (int t = begin; t < end; ++t) {
      std::string name = "U";
      for (const int offset : offsets) {
        const int at = t + offset;
        if (at < 0) name += "_B" + std::to_string(at);
        if (at >= size) name += "_B+" + std::to_string(at - size + 1);
        name += (at >= 0 && at < size ? words[at] : "") + literal;
      }
      expected.push_back({name});
    }
    AttributeList list;
    extract_attributes(FeatureTemplate::parse(text), sequence,
                       {static_cast<std::size_t>(begin), static_cast<std::size_t>(end)}, list);
    RC_ASSERT(names_in(list) == expected);
  }));
}

// Saved models depend on these names. A change needs a new version.
TEST(Builtin, VersionOneMakesTheseAttributes) {
  EXPECT_EQ(expand({Syntax::builtin, "1"},
                   with_columns({{"The", "DT"}, {"Foxes", "NNS"}, {"ran", "VBD"}}))[1],
            (Names{"bias",
                   "word[0]=Foxes",
                   "lower[-2]=_B-1",
                   "lower[-1]=the",
                   "lower[0]=foxes",
                   "lower[1]=ran",
                   "lower[2]=_B+1",
                   "lower[-1]|lower[0]=the|foxes",
                   "lower[0]|lower[1]=foxes|ran",
                   "shape[-1]=Aa",
                   "shape[0]=Aa",
                   "shape[1]=a",
                   "prefix1[0]=f",
                   "prefix2[0]=fo",
                   "prefix3[0]=fox",
                   "suffix1[0]=s",
                   "suffix2[0]=es",
                   "suffix3[0]=xes",
                   "suffix4[0]=oxes",
                   "shape[0]|suffix1[0]=Aa|s",
                   "suffix1[0]|lower[1]=s|ran",
                   "column1[-2]=_B-1",
                   "column1[-1]=DT",
                   "column1[0]=NNS",
                   "column1[1]=VBD",
                   "column1[2]=_B+1",
                   "column1[-1]|column1[0]=DT|NNS",
                   "column1[0]|column1[1]=NNS|VBD",
                   "column1[-1]|column1[0]|column1[1]=DT|NNS|VBD"}));
}

TEST(Builtin, AffixesCountCodePoints) {
  EXPECT_THAT(
      expand({}, with_columns({{"𠮷野家へ"}}))[0],
      IsSupersetOf({"prefix1[0]=𠮷", "prefix2[0]=𠮷野", "suffix1[0]=へ", "suffix3[0]=野家へ"}));
}

TEST(Builtin, ShapesAndFolding) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"McDonald's", "shape[0]=AaAa'a"}, {"人々がコーヒー", "shape[0]=jhk"},
      {"すごーい", "shape[0]=h"},        {"ｶﾞｲﾄﾞ・２０", "shape[0]=k.0"},
      {"Москва", "shape[0]=Aa"},         {"서울", "shape[0]=g"},
      {"हिन्दी", "shape[0]=x"},           {"ＮＨＫÉȺ", "lower[0]=nhkéⱥ"},
      {"A\xFF", "lower[0]=a\xFF"},       {"", "shape[0]="}};
  for (const auto& [word, name] : cases) {
    EXPECT_THAT(expand({}, with_columns({{word}}))[0], Contains(name));
  }
}

TEST(Builtin, DecomposedWordsEqualComposedOnes) {
  EXPECT_EQ(expand({}, with_columns({{"\u304B\u3099"}, {"cafe\u0301"}, {"\u1109\u1165"}})),
            expand({}, with_columns({{"\u304C"}, {"caf\u00E9"}, {"\uC11C"}})));
}

TEST(Builtin, ReadyMadeAttributesNeedNoColumns) {
  Sequence sequence;
  sequence.add_token().add_attribute("a", -2);
  sequence.add_token().add_column("word").add_attribute("b");
  const std::vector<Names> names = expand({}, sequence);
  EXPECT_THAT(names[0], ElementsAre("a"));
  EXPECT_THAT(names[1], Contains("word[0]=word"));
  EXPECT_EQ(names[1].back(), "b");
}

TEST(Builtin, UnknownVersionIsRefused) {
  EXPECT_EQ(FeatureTemplate(Syntax::builtin, FeatureTemplate().text()).text(), "2");
  EXPECT_THAT(test::error_from([] { return FeatureTemplate(Syntax::builtin, "3"); }),
              HasSubstr("version '3' of the built-in features is unknown"));
}

TEST(Template, PublishedTemplatesParse) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const Syntax syntax : {Syntax::crfpp, Syntax::wapiti}) {
    const auto directory = test::shared_data("templates") / to_string(syntax);
    for (const auto& file : std::filesystem::directory_iterator(directory)) {
      EXPECT_EQ(FeatureTemplate::load(file).syntax(), syntax) << file;
    }
  }
}

}  // namespace
}  // namespace suitei::crf
