#include "suitei/crf/reader.h"

#include <fmt/core.h>
#include <rapidcheck.h>

#include <string>
#include <vector>

#include "crf/model/model_data.h"
#include "support/files.h"

namespace suitei::crf {
namespace {

using testing::HasSubstr;

std::string listed(const TokenTexts& texts, std::size_t token) {
  std::string result;
  for (std::size_t i = 0; i < texts.count(token); ++i) {
    result += fmt::format("{}{}", i == 0 ? "" : ",", texts.at(token, i));
  }
  return result;
}

/// Each token as "columns{attribute=value}/labels<allowed>", and a full stop after each sequence.
std::string describe(const Sequence& sequence) {
  std::string result;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    result += listed(sequence.columns(), t);
    for (std::size_t i = 0; i < sequence.attributes().count(t); ++i) {
      result += fmt::format("{{{}={}}}", sequence.attributes().at(t, i), sequence.value(t, i));
    }
    result += "/" + listed(sequence.labels(), t);
    if (sequence.allowed_labels().count(t) > 0) {
      result += "<" + listed(sequence.allowed_labels(), t) + ">";
    }
    result += " ";
  }
  return result + (sequence.weight() == 1 ? "." : fmt::format("x{}.", sequence.weight()));
}

/// The sequences of `text`, or the message with which it is refused.
std::string outcome(const std::string& text, const ReadOptions& options = {}) {
  std::string result;
  try {
    SequenceReader reader = SequenceReader::from_text(text, options, "data");
    for (SequenceBatch batch; reader.read(batch);) {
      for (const Sequence& sequence : batch.sequences()) result += describe(sequence);
    }
  } catch (const Error& error) {
    return error.what();
  }
  return result;
}

ReadOptions in_format(Format format) {
  ReadOptions options;
  options.format = format;
  return options;
}

ReadOptions for_model(const FeatureTemplate& features, bool labelled = false) {
  ModelBuilder builder({"A"}, features);
  builder.add_state("known", 0, 1);
  ReadOptions options;
  options.model = std::move(builder).build();
  options.labelled = labelled;
  return options;
}

ReadOptions tagging_columns(int columns, bool labelled = false) {
  return for_model(FeatureTemplate::parse(fmt::format("U%x[0,{}]", columns - 1)), labelled);
}

TEST(Columns, SavedFormsGiveTheSameSequences) {
  for (const char* text : {
           "a X A\nb Y B\n\nc Z A\n\n",
           "a\tX\tA\nb\tY\tB\n\nc\tZ\tA",
           "\uFEFFa\tX\tA\r\nb\tY\tB\r\n\r\nc\tZ\tA\r\n",
           "a X A\rb Y B\r\rc Z A\r",
           "\n\n  a   X A \n  b   Y B\n \t\n\n\n  c   Z A\n",
           "a\tX\tA\t\t\nb\tY\tB\t\t\n\t\t\t\t\nc\tZ\tA\t\t\n",
           "a X\tA\nb Y\tB\n\nc Z\tA\n",
           "a\tX\tA\nb Y B\n\nc\t\tZ \t A\n",
           "\ta\tX\tA\n\tb\tY\tB\n\n\tc\tZ\tA\n",
           "-DOCSTART- -X- O\n\na X A\nb Y B\n\n-DOCSTART-\n\nc Z A\n\n-DOCSTART-\n",
           "# sent_id = 1\na X A\nb Y B\n\n#two\n\nc Z A\n",
           "# a comment\na\tX\tA\nb\tY\tB\n\nc\tZ\tA\n",
           "\"a\"\t\"X\"\t\"A\"\n\"b\"\t\"Y\"\t\"B\"\n\"\"\t\"\"\t\"\"\n\"c\"\t\"Z\"\t\"A\"\n",
           "Word\tPOS\tTag\na\tX\tA\nb\tY\tB\n\nc\tZ\tA\n",
       }) {
    EXPECT_EQ(outcome(text), "a,X/A b,Y/B .c,Z/A .") << text;
  }
}

TEST(Columns, OddWordsAreWords) {
  EXPECT_EQ(outcome("# # A\n1 CD B\n\n# # A\n"), "#,#/A 1,CD/B .#,#/A .");
  EXPECT_EQ(outcome("#\tA\n \tB\n　\tC\nNew York\tD\n\"\tE\n\tF\n"),
            "#/A  /B 　/C New York/D \"/E /F .");
  EXPECT_EQ(outcome("\"\"\"\"\tA\n\"1,000\"\tB\n\"hi\"\tC\n\"\"\tD\n\"\"\"\tE\n"),
            "\"/A 1,000/B \"hi\"/C \"\"/D \"\"\"/E .");
  EXPECT_EQ(outcome("New York\tA\nis\tB\n"), "New York/A is/B .");
  EXPECT_EQ(outcome("a\t\tA\nb\tY\tB\n"), "a,/A b,Y/B .");
  EXPECT_EQ(outcome("#\n　\nNew York\n#tag\n", tagging_columns(1)), "#/ 　/ New York/ #tag/ .");
  EXPECT_EQ(outcome("New York\tA\n", tagging_columns(1)), "New York/A .");
}

TEST(Columns, AMissingColumnNamesItsLine) {
  EXPECT_EQ(outcome("a X A\nb Y B\n\n東京 B-LOC\n"),
            "data:4: found 2 columns, but earlier lines have 3\n  東京 B-LOC\n"
            "hint: add the missing column; only blank lines separate sequences");
  EXPECT_THAT(outcome("My corpus\na\tA\nb\tB\nc\tC\n"),
              HasSubstr("data:1: found 1 column, but later lines have 2"));
  EXPECT_THAT(outcome("a\tA\nb\tB\nNew York\t\n"), HasSubstr("data:3: the label is empty"));
  EXPECT_THAT(outcome("a b\tA\nc\tB\nNew York\n"), HasSubstr("data:3: found 1 column"));
  EXPECT_THAT(outcome("a\nb\n"), HasSubstr("needs a word and a label"));
}

TEST(Columns, OtherKindsOfFileAreNotTakenForWords) {
  EXPECT_THAT(outcome("a,A\nb,B\n,\nc,A\n", tagging_columns(1)), HasSubstr("separated by ','"));
  EXPECT_THAT(outcome("a;A\nb;B\nc;A\n"), HasSubstr("separated by ';'"));
  EXPECT_THAT(outcome("私 は 日本人 です\n", tagging_columns(1)),
              HasSubstr("one token on each line"));
  const std::string conllu = "1\ta\t_\tX\t_\t_\t0\troot\t_\t_\n";
  EXPECT_THAT(outcome("# text = a\n" + conllu), HasSubstr("--format conllu"));
  EXPECT_EQ(outcome(conllu, in_format(Format::columns)), "1,a,_,X,_,_,0,root,_/_ .");
  const ReadOptions no_template = for_model({FeatureTemplate::Syntax::none, {}});
  EXPECT_THAT(outcome("word\tA\n", no_template), HasSubstr("knows none of the attributes"));
  EXPECT_EQ(outcome("A\tknown\n", no_template), "{known=1}/A .");
}

TEST(Columns, TheModelTellsWhetherThereAreLabels) {
  EXPECT_EQ(outcome("a X\n", tagging_columns(2)), "a,X/ .");
  EXPECT_EQ(outcome("a X A\n", tagging_columns(2)), "a,X/A .");
  EXPECT_EQ(outcome("a X more A\n", tagging_columns(2)), "a,X/A .");
  EXPECT_THAT(outcome("a\n", tagging_columns(2)), HasSubstr("the model reads 2 columns"));
  EXPECT_THAT(outcome("a X\n", tagging_columns(2, true)), HasSubstr("and the label comes after"));
}

TEST(Columns, UnknownCandidateAndAllowedLabels) {
  EXPECT_EQ(outcome("a ?\nb A|B\n"), "a/? b/A|B .");
  ReadOptions options;
  options.unknown_label = "?";
  options.label_separator = "|";
  EXPECT_EQ(outcome("a ?\nb A|B\nc |\n", options), "a/ b/A,B c/| .");
  options.allowed_column = 1;
  EXPECT_EQ(outcome("a A|B A\nb * ?\n", options), "a/A<A,B> b/ .");
  EXPECT_THAT(outcome("a A\n", options), HasSubstr("column 1 cannot list the allowed labels"));
  options = tagging_columns(1);
  options.allowed_column = 1;
  EXPECT_EQ(outcome("a A\nb _\n", options), "a/<A> b/ .");
}

TEST(Columns, TooManyAreRefused) {
  std::string line;
  for (int i = 0; i < 2000; ++i) line += "a ";
  EXPECT_THAT(outcome(line), HasSubstr("data:1: found more than 1000 columns"));
}

TEST(Columns, WrittenTokensAreReadBack) {
  EXPECT_TRUE(rc::check([] {
    const auto word =
        rc::gen::element<std::string>("a", "#", "　", "New York", "\"", "1,000", "=", "-", "東京");
    std::string text = "first\tA\n";
    std::string expected = "first/A ";
    for (const std::string& next : *rc::gen::container<std::vector<std::string>>(word)) {
      const bool starts_sequence = *rc::gen::arbitrary<bool>();
      text += (starts_sequence ? "\n" : "") + next + "\tB\n";
      expected += (starts_sequence ? "." : "") + next + "/B ";
    }
    RC_ASSERT(outcome(text) == expected + ".");
  }));
}

TEST(Reader, BatchesAndThreadsChangeNothing) {
  std::string text;
  std::string expected;
  for (int line = 1; line <= 30'000; ++line) {
    const bool blank = line % 7 == 0 && (line < 2'000 || line > 22'000);
    text += blank ? "\n" : fmt::format("{:0100} A\n", line);
    expected += blank ? "." : fmt::format("{:0100}/A ", line);
  }
  for (const int threads : {1, 3}) {
    ReadOptions options;
    options.threads = threads;
    EXPECT_TRUE(outcome(text, options) == expected + ".");
    EXPECT_THAT(outcome(text + "lone\n", options), HasSubstr("data:30001: found 1 column"));
  }
}

TEST(Reader, KeepsEveryLineForEchoing) {
  SequenceReader reader = SequenceReader::from_text("\n-DOCSTART-\n\na  A\n-DOCSTART-\nb  B\n\n");
  SequenceBatch batch;
  ASSERT_TRUE(reader.read(batch));
  EXPECT_EQ(batch.sequences()[0].line(), 4);
  EXPECT_EQ(batch.lines_before(0, 0), "-DOCSTART-\n\n");
  EXPECT_EQ(batch.line(0, 0), "a  A");
  EXPECT_EQ(batch.lines_before(0, 1), "-DOCSTART-\n");
  EXPECT_EQ(batch.line(0, 1), "b  B");
  EXPECT_EQ(batch.lines_before(0, 2), "");
  EXPECT_FALSE(reader.read(batch));
}

TEST(Reader, FilesMustHaveTokensAndAgreeOnColumns) {
  const test::ScratchDirectory scratch;
  const auto refusal = [&](const std::string& name, std::string_view text) {
    Corpus corpus;
    const std::vector paths = {scratch.write("first", "a A\n"), scratch.write(name, text)};
    return test::error_from([&] { read_into(corpus, paths); });
  };
  EXPECT_EQ(refusal("second", "b\tB\n"), "no error");
  EXPECT_THAT(refusal("second", "\n\n"), HasSubstr("second: the file has no tokens"));
  EXPECT_THAT(refusal("second", "b X B\n"), HasSubstr("but the earlier files have 2"));
  EXPECT_THAT(refusal("b.CONLLU", "1\tb\t_\t_\tX\t_\t_\t_\t_\t_\n"), HasSubstr("--label-field"));
}

TEST(Conllu, SkipsRangesAndEmptyNodes) {
  const std::string rest = "\t_\t_\t_\t_\t_\n";
  const std::string text = "# text = x\n1-2\tdon't\t_\t_\t_" + rest + "1\tdo\tdo\tAUX\tVB" + rest +
                           "2\t10 000\tx\tNUM\t_" + rest + "2.1\tgo\tgo\tVERB\tVB" + rest;
  ReadOptions options = in_format(Format::conllu);
  EXPECT_EQ(outcome(text, options), "do/AUX 10 000/NUM .");
  options.label_field = LabelField::xpos;
  EXPECT_EQ(outcome(text, options), "do/VB 10 000/ .");
  EXPECT_THAT(outcome(text + text, options), HasSubstr("data:8: word 1 is not the first"));
  EXPECT_THAT(outcome("1\ta\tb\n", options), HasSubstr("data:1: found 3 fields"));
  EXPECT_THAT(outcome("x\ta\tb\tc\td" + rest, options), HasSubstr("a word's ID"));
}

TEST(Attributes, FollowCrfsuite) {
  const ReadOptions options = in_format(Format::crfsuite);
  EXPECT_EQ(outcome("A\ta b\t\tc:-2.5\td:\te:+1e1x\tt:abc\t\n", options),
            "{a b=1}{c=-2.5}{d=1}{e=10}{t=0}/A .");
  EXPECT_EQ(outcome("B:9\ta\\:b\\\\:2\tc\\d\\\n", options), "{a:b\\=2}{c\\d\\=1}/B .");
  EXPECT_EQ(outcome("A\tt=12:30:45\n", options), "{t=12=30}{=45}/A .");
  EXPECT_EQ(outcome("@weight:3\nA\ta\n@weight:2.5\nB\n\n@weight:9\n\nA\tb:1e-999", options),
            "{a=1}/A /B x2.5.{b=0}/A .");
}

TEST(Attributes, LineEndsAndWeightsAreNotTokens) {
  ReadOptions options = in_format(Format::crfsuite);
  options.labelled = false;
  EXPECT_EQ(outcome("@weight:2\r\n@\ta\r\n\r\nB\tb\r\n", options), "{a=1}/@ x2.{b=1}/B .");
}

TEST(Attributes, BadValuesNameTheirLine) {
  const ReadOptions options = in_format(Format::crfsuite);
  EXPECT_THAT(outcome("A\ta\nA\tb:nan\n", options), HasSubstr("data:2: the value 'nan'"));
  EXPECT_THAT(outcome("A\tb:1e999\n", options), HasSubstr("not a finite number"));
  EXPECT_THAT(outcome("A\tb:0,5\n", options), HasSubstr("use a decimal point"));
  EXPECT_THAT(outcome("A\ta\n@weight:-1\n", options), HasSubstr("data:2: a sequence's weight"));
  EXPECT_THAT(outcome("@other\nA\ta\n", options), HasSubstr("must be @weight:NUMBER"));
  EXPECT_THAT(outcome("A a b\nB c\n", options), HasSubstr("data:1: found no tab"));
}

}  // namespace
}  // namespace suitei::crf
