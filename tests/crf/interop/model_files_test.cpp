#include <fmt/core.h>

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "crf/interop/cqdb_writer.h"
#include "crf/model/model_data.h"
#include "suitei/crf/interop.h"
#include "suitei/crf/tagger.h"
#include "support/files.h"

namespace suitei::crf {
namespace {

using interop::append_binary;
using interop::append_u32;
using testing::HasSubstr;
using Weights = std::map<std::string, double>;

/// Keys are "attribute previous>label".
Weights weights_of(const Model& model) {
  Weights weights;
  for (std::size_t k = 0; k < model.weights().size(); ++k) {
    const Feature feature = model.feature(k);
    weights[fmt::format("{} {}>{}", feature.attribute.value_or(""),
                        feature.previous_label ? model.labels()[*feature.previous_label] : "",
                        model.labels()[feature.label])] = feature.weight;
  }
  return weights;
}

ModelBuilder two_label_builder() {
  ModelBuilder builder({"A", "B"}, {FeatureTemplate::Syntax::none, {}});
  builder.add_state("x", 0, 1);
  builder.add_state("y", 1, 2);
  builder.add_transition(0, 1, 0.5);
  return builder;
}

std::string to_crfsuite_bytes(const Model& model) { return to_bytes(model, ModelFormat::crfsuite); }

std::string crfsuite_sample() { return to_crfsuite_bytes(two_label_builder().build()); }

std::string crfpp_text_sample() {
  return "version: 100\ncost-factor: 1\nmaxid: 10\nxsize: 1\n\nX\nY\n\nU%x[0,0]\nB\nB%x[0,0]\n\n"
         "2 B\n6 Ba\n0 Ua\n\n1.5\n0\n0\n-2\n0\n0\n0\n0\n3\n0\n";
}

/// The same model, with a trie whose nodes have the bases 1 (the root), 2 "B", 3 "Ba", 4 "U", 5
/// "Ua".
std::string crfpp_binary_sample() {
  std::vector<std::pair<std::int32_t, std::uint32_t>> units(110);
  const auto link = [&](std::uint32_t from, char byte, int to) {
    units[from + byte + 1] = {to, from};
  };
  units[0] = {1, 0};
  link(1, 'B', 2);
  link(2, 'a', 3);
  link(1, 'U', 4);
  link(4, 'a', 5);
  for (const auto& [base, id] : {std::pair(2, 2), {3, 6}, {5, 0}}) units[base] = {-id - 1, base};
  std::string file;
  for (const int number : {100, 0}) append_u32(file, number);
  append_binary(file, 1.0);
  for (const int number : {10, 1, 8 * 110, 4}) append_u32(file, number);
  file.append("X\0Y\0", 4);
  append_u32(file, 20);
  file.append("U%x[0,0]\0B\0B%x[0,0]\0", 20);
  for (const auto& unit : units) append_binary(file, unit);
  for (const float weight : {1.5F, 0.F, 0.F, -2.F, 0.F, 0.F, 0.F, 0.F, 3.F, 0.F}) {
    append_binary(file, weight);
  }
  return file;
}

std::string wapiti_sample(const std::string& type = "2#", const std::string& flag = "/0") {
  return "#mdl#" + type + "4\n#rdr#4/0" + flag + "\n1:*,\n1:b,\n1:b,\n8:*%x[0,0],\n" +
         "#qrk#2\n1:X,\n1:Y,\n#qrk#3\n1:*,\n1:b,\n2:*a,\n1=0x1.8p+0\n3=1\n7=2.5e-1\n14=-3\n";
}

std::string opening(const std::string& bytes) {
  return test::error_from<InputError>([&] { return open_model_bytes(bytes); });
}

TEST(Crfsuite, HashMatchesLookup3) {
  EXPECT_EQ(interop::cqdb_hash(""), 0x8BA9414BU);
  EXPECT_EQ(interop::cqdb_hash("a"), 0x42B17671U);
  EXPECT_EQ(interop::cqdb_hash("hello world"), 0x14973B58U);
  EXPECT_EQ(interop::cqdb_hash("word.lower():madrid"), 0x563998B6U);
  EXPECT_EQ(interop::cqdb_hash("é"), 0x8A4CE77CU);
}

TEST(Crfsuite, RoundTripKeepsTheWeights) {
  const Model model = open_model_bytes(crfsuite_sample());
  EXPECT_EQ(crfsuite_sample().size(), 4460);
  EXPECT_EQ(source_format(model), ModelFormat::crfsuite);
  EXPECT_EQ(weights_of(model), (Weights{{"x >A", 1}, {"y >B", 2}, {" A>B", 0.5}}));
  const Model pruned = open_model_bytes(to_crfsuite_bytes(model.with_weights({0, 2, 0})));
  EXPECT_EQ(pruned.attribute_count(), 1);
  EXPECT_EQ(weights_of(pruned), (Weights{{"y >B", 2}}));
  EXPECT_EQ(weights_of(open_model_bytes(to_crfsuite_bytes(model.with_weights({0, 0, 0})))),
            Weights());
}

TEST(Crfsuite, SaysWhatItCannotExpress) {
  const auto writing = [](ModelBuilder builder) {
    return test::error_from([&] { return to_crfsuite_bytes(std::move(builder).build()); });
  };
  ModelBuilder edges = two_label_builder();
  edges.add_edge("B1:fox", 0, 1, 1);
  EXPECT_THAT(writing(edges), HasSubstr("transitions that depend on the input"));
  ModelBuilder nul = two_label_builder();
  nul.add_state({"a\0b", 3}, 0, 1);
  EXPECT_THAT(writing(nul), HasSubstr("contains NUL"));
}

TEST(Crfpp, TextAndBinaryGiveTheSameWeights) {
  const Weights expected = {{"Ua >X", 1.5}, {" X>Y", -2}, {"Ba Y>X", 3}};
  std::string with_crlf;
  for (const char c : crfpp_text_sample()) with_crlf += c == '\n' ? "\r\n" : std::string(1, c);
  for (const std::string& bytes : {crfpp_text_sample(), with_crlf, crfpp_binary_sample()}) {
    EXPECT_EQ(weights_of(open_model_bytes(bytes)), expected);
    EXPECT_EQ(open_model_bytes(bytes).columns(), 1);
  }
  EXPECT_EQ(source_format(open_model_bytes(crfpp_binary_sample())), ModelFormat::crfpp_binary);
}

TEST(Crfpp, ATemplateSavedWithCrlfLeavesNoTraceInTheObservations) {
  // The trie holds "Ua\r": the bases are 1 (the root), 2 "U", 3 "Ua" and 4 "Ua\r".
  std::vector<std::pair<std::int32_t, std::uint32_t>> units(110);
  units[0] = {1, 0};
  units[1 + 'U' + 1] = {2, 1};
  units[2 + 'a' + 1] = {3, 2};
  units[3 + '\r' + 1] = {4, 3};
  units[4] = {-1, 4};
  std::string file;
  for (const int number : {100, 0}) append_u32(file, number);
  append_binary(file, 1.0);
  for (const int number : {2, 1, 8 * 110, 4}) append_u32(file, number);
  file.append("X\0Y\0", 4);
  append_u32(file, 10);
  file.append("U%x[0,0]\r\0", 10);
  for (const auto& unit : units) append_binary(file, unit);
  for (const float weight : {0.F, 2.F}) append_binary(file, weight);
  Sequence sequence;
  sequence.add_token().add_column("a");
  EXPECT_EQ(Tagger(open_model_bytes(file)).tag(sequence), Path{1});
}

TEST(Wapiti, ConstantBigramsFoldIntoTransitions) {
  const Weights expected = {{"* >Y", 1.5}, {" X>Y", 1 + 2 * 0.25}, {"*a Y>X", -3}};
  EXPECT_EQ(weights_of(open_model_bytes(wapiti_sample())), expected);
  EXPECT_EQ(weights_of(open_model_bytes(wapiti_sample("", ""))), expected);
}

TEST(Wapiti, OtherKindsOfModelAreRefused) {
  EXPECT_THAT(opening(wapiti_sample("1#")), HasSubstr("an MEMM, not a CRF"));
  EXPECT_THAT(opening(wapiti_sample("0#", "/1")), HasSubstr("trained with --me"));
}

TEST(OpenModel, NamesWhatIsNoModel) {
  EXPECT_THAT(opening(""), HasSubstr("empty"));
  EXPECT_THAT(opening("word\tLABEL\n"), HasSubstr("not a model of suitei, CRFsuite"));
  EXPECT_THAT(opening("#mdl#2#0\n#rdr#0/0/0\n#qrk#0\n#qrk#0\n"), HasSubstr("has no labels"));
}

TEST(OpenModel, EveryCutIsRefusedAndNoChangedByteCrashes) {
  for (const std::string& bytes :
       {crfsuite_sample(), crfpp_text_sample(), crfpp_binary_sample(), wapiti_sample()}) {
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      ASSERT_NE(opening(bytes.substr(0, at)), "no error") << at << " of " << bytes.size();
      for (const char byte : {'\0', '\x02', '9', '\xFF'}) {
        std::string changed = bytes;
        changed[at] = byte;
        ASSERT_NO_THROW(opening(changed)) << at << " of " << bytes.size();
      }
    }
  }
}

TEST(OpenModel, PublishedModelsOpenFromPathsAndBytes) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const char* toolkit : {"crfsuite", "crfpp", "wapiti"}) {
    for (const auto& file :
         std::filesystem::directory_iterator(test::shared_data(std::string("models-") + toolkit))) {
      const Model model = open_model(file);
      EXPECT_THAT(std::string(to_string(source_format(model))), testing::StartsWith(toolkit));
      std::string bytes(file.file_size(), '\0');
      std::ifstream(file.path(), std::ios::binary).read(bytes.data(), std::ssize(bytes));
      EXPECT_TRUE(open_model_bytes(bytes).to_bytes() == model.to_bytes()) << file;
      if (source_format(model) == ModelFormat::crfsuite) {
        EXPECT_TRUE(to_crfsuite_bytes(Model::from_bytes(model.to_bytes())) == bytes) << file;
      }
    }
  }
}

}  // namespace
}  // namespace suitei::crf
