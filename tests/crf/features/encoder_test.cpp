#include "crf/encoder/encoder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "base/random.h"
#include "base/string_table.h"
#include "base/text.h"
#include "crf/encoder/graph_check.h"
#include "crf/text/unicode.h"
#include "suitei/crf/tagger.h"
#include "suitei/crf/training_job.h"
#include "suitei/missing_package.h"

namespace suitei::crf {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::size_t toy_width = 12;

/// Up to three characters in a row, with no space among them.
Subwords toy_subwords(std::string_view text) {
  Subwords subwords;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = std::max(end, begin + 1)) {
    end = begin;
    for (int count = 0; count < 3 && end < text.size() && text[end] != ' '; ++count)
      end += first_character(text.substr(end)).size;
    if (end == begin) continue;
    subwords.ids.push_back(hash_string(text.substr(begin, end - begin)));
    subwords.bytes.push_back({begin, end});
  }
  return subwords;
}

/// A vector depends on the subword and on both its neighbours.
std::vector<float> toy_vectors(std::span<const std::int64_t> ids) {
  std::vector<float> vectors;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    Random own(ids[i]);
    Random around((i > 0 ? ids[i - 1] : 0) + 3 * (i + 1 < ids.size() ? ids[i + 1] : 0));
    for (std::size_t d = 0; d < toy_width; ++d)
      vectors.push_back(static_cast<float>(own.uniform() + around.uniform() - 1));
  }
  return vectors;
}

/// The process's runtime while it lives. An encoder's name is its window.
class ToyRuntime final : public EncoderRuntime {
 public:
  ToyRuntime() { set_encoder_runtime(this); }
  ToyRuntime(const ToyRuntime&) = delete;
  ToyRuntime& operator=(const ToyRuntime&) = delete;
  ~ToyRuntime() override { set_encoder_runtime(nullptr); }

  [[nodiscard]] ExportedEncoder fetch(const std::string& name, int layer) const override {
    return {.graph = "\x08\x08",
            .tokenizer = name,
            .width = toy_width,
            .window = std::stoul(name),
            .layer = layer > 0 ? layer : 4};
  }
  [[nodiscard]] std::unique_ptr<EncoderSession> open(std::string_view /*graph*/,
                                                     std::string_view tokenizer) const override {
    return std::make_unique<Session>(texts, std::stoul(std::string(tokenizer)));
  }

  mutable std::atomic<std::size_t> texts = 0;

 private:
  struct Session final : EncoderSession {
    Session(std::atomic<std::size_t>& texts, std::size_t window) : texts(texts), window(window) {}
    [[nodiscard]] Subwords split(std::string_view text) const override {
      EXPECT_EQ(valid_utf8_prefix(text), text.size());
      ++texts;
      return toy_subwords(text);
    }
    [[nodiscard]] std::vector<float> run(std::span<const std::int64_t> ids) const override {
      EXPECT_LE(ids.size(), window);
      return toy_vectors(ids);
    }
    std::atomic<std::size_t>& texts;
    std::size_t window;
  };
};

std::vector<float> encoded(const Encoder& encoder, const Sequence& sequence) {
  std::vector<float> rows(sequence.size() * encoder.dense_width());
  encoder.write_rows(sequence, rows.data(), encoder.dense_width());
  return rows;
}

/// Each word is followed by its gap.
Sequence written(const std::vector<std::string>& words, const std::vector<std::string>& gaps) {
  std::string text;
  std::vector<Extent> extents;
  for (std::size_t t = 0; t < words.size(); ++t) {
    extents.push_back({text.size(), text.size() + words[t].size()});
    text += words[t] + gaps[t];
  }
  Sequence sequence;
  sequence.set_text(text);
  for (std::size_t t = 0; t < words.size(); ++t)
    sequence.add_token(extents[t]).add_column(words[t]);
  return sequence;
}

Sequence in_columns(const std::vector<std::string>& words) {
  Sequence sequence;
  for (const std::string& word : words) sequence.add_token().add_column(word);
  return sequence;
}

/// The sum of a token's subword vectors, and then whether a subword runs past each of its ends.
std::vector<double> sum_over(const Subwords& subwords, const std::vector<float>& vectors,
                             Extent token) {
  std::vector<double> sum(toy_width + 2);
  for (std::size_t i = 0; i < subwords.ids.size(); ++i) {
    const Extent bytes = subwords.bytes[i];
    if (bytes.end <= token.begin || bytes.begin >= token.end) continue;
    for (std::size_t d = 0; d < toy_width; ++d) sum[d] += vectors[i * toy_width + d];
    if (bytes.begin < token.begin) sum[toy_width] = 1;
    if (bytes.end > token.end) sum[toy_width + 1] = 1;
  }
  return sum;
}

TEST(Encoder, GivesEachTokenTheDirectionOfItsSubwordsWhateverTheWindow) {
  const ToyRuntime runtime;
  const std::vector<std::string> stock{"a", "Москва", "東", "京", "😋", "unbelievable", "é", ","};
  Random random(3);
  for (const std::size_t length : {1, 2, 7, 8, 9, 60}) {
    std::vector<std::string> words;
    std::vector<std::string> gaps;
    for (std::size_t t = 0; t < length; ++t) {
      words.push_back(stock[random.bits() % stock.size()]);
      gaps.emplace_back(random.bits() % 2, ' ');
    }
    const Sequence sequence = written(words, gaps);
    const Subwords subwords = toy_subwords(sequence.text());
    const std::vector<float> vectors = toy_vectors(subwords.ids);
    const std::vector<float> rows = encoded(Encoder("512", 0), sequence);
    for (const char* window : {"8", "9", "17"})
      EXPECT_EQ(encoded(Encoder(window, 0), sequence), rows) << window;
    for (std::size_t t = 0; t < length; ++t) {
      const Extent token = sequence.extent(t);
      const std::vector<double> sum = sum_over(subwords, vectors, token);
      double square = 0;
      for (std::size_t d = 0; d < toy_width; ++d) square += sum[d] * sum[d];
      for (std::size_t d = 0; d < sum.size(); ++d) {
        const double value =
            d < toy_width ? Encoder::row_length * sum[d] / std::sqrt(square) : sum[d];
        EXPECT_NEAR(rows[t * sum.size() + d], std::clamp(value, -127.0 / 64, 127.0 / 64), 0.008);
      }
    }
  }
}

TEST(Encoder, SeesTheSameInColumnsAndInTextHoweverItWasSaved) {
  const ToyRuntime runtime;
  const Encoder encoder("512", 0);
  const std::vector<float> rows = encoded(encoder, in_columns({"café", "in", "Köln"}));
  EXPECT_EQ(encoded(encoder, written({"café", "in", "Köln"}, {" ", " ", ""})), rows);
  EXPECT_EQ(encoded(encoder, written({"cafe\u0301", "in", "Ko\u0308ln"}, {"\r\n  ", "\t", "\n"})),
            rows);
  EXPECT_EQ(encoded(encoder, in_columns({"東京", "に", "行く"})),
            encoded(encoder, written({"東京", "に", "行く"}, {"", "", ""})));
  EXPECT_EQ(encoded(encoder, in_columns({"caf\xE9"})), encoded(encoder, in_columns({"caf?"})));
  EXPECT_THAT(encoded(encoder, in_columns({"\u3000"})), testing::Each(0));
}

/// Distinct sequences, in which "Zed" is a name.
std::vector<Sequence> toy_sentences() {
  std::vector<Sequence> sentences(12);
  for (std::size_t i = 0; i < sentences.size(); ++i) {
    for (std::size_t t = 0; t < 4; ++t) {
      const bool is_name = t == i % 4;
      sentences[i].add_token().add_column(is_name ? "Zed" : "w" + std::to_string(i + t));
      sentences[i].add_label(is_name ? "B-PER" : "O");
    }
  }
  return sentences;
}

TrainingJob toy_job(const std::vector<Sequence>& sentences) {
  TrainingJob job;
  job.data.sequences = [&](const FeatureTemplate&, const auto& add) { add(sentences); };
  job.encoder = "16";
  job.options.threads = 2;
  job.options.tolerance = 1e-2;
  return job;
}

TEST(Encoder, EncodesEachTextOnceInTrainingTuningAndAuditing) {
  const ToyRuntime runtime;
  const std::vector<Sequence> sentences = toy_sentences();
  const TrainingJob job = toy_job(sentences);
  static_cast<void>(job.train());
  EXPECT_EQ(runtime.texts.exchange(0), sentences.size());
  TuneOptions tuning;
  tuning.c1 = {0};
  tuning.c2 = {0.1, 1};
  tuning.folds = 2;
  static_cast<void>(job.tune(tuning));
  EXPECT_EQ(runtime.texts.exchange(0), sentences.size());
  static_cast<void>(job.audit({.folds = 2}));
  EXPECT_EQ(runtime.texts.exchange(0), sentences.size());
}

TEST(Encoder, GoesWithItsModelAndNamesThePackageThatItLacks) {
  const std::vector<Sequence> sentences = toy_sentences();
  TrainingJob job = toy_job(sentences);
  job.encoder_layer = 3;
  std::string bytes;
  {
    const ToyRuntime runtime;
    const Model model = job.train().model;
    EXPECT_EQ(model.metadata().at("encoder_layer"), "3");
    bytes = model.to_bytes();
    const Tagger reopened(Model::from_bytes(bytes));
    EXPECT_EQ(reopened.predict(sentences[0]).log_partition(),
              Tagger(model).predict(sentences[0]).log_partition());
    EXPECT_EQ(reopened.model().to_bytes(), bytes);
  }
  EXPECT_THAT([&] { return Model::from_bytes(bytes); },
              ThrowsMessage<MissingPackage>(HasSubstr("suitei[encoder]")));
  EXPECT_THAT([&] { return job.train(); },
              ThrowsMessage<MissingPackage>(HasSubstr("suitei[encoder-train]")));
}

/// A field of Protocol Buffers that holds fewer than 128 bytes.
std::string proto_field(int number, const std::string& bytes) {
  const int tag = 8 * number + 2;
  std::string field(1, static_cast<char>(tag));
  if (tag >= 128) field += '\1';
  return field + static_cast<char>(bytes.size()) + bytes;
}

TEST(Encoder, RefusesAGraphThatDoesNotStandAlone) {
  const auto in_graph = [](int number, const std::string& part) {
    return proto_field(7, proto_field(number, part));
  };
  const auto in_attribute = [&](int number, const std::string& part) {
    return in_graph(1, proto_field(5, proto_field(number, part)));
  };
  const std::string outside = proto_field(13, proto_field(1, "location"));
  const std::vector<std::pair<std::string, const char*>> graphs{
      {in_graph(5, outside), "outside file"},
      {in_graph(5, "\x70\x01"), "outside file"},
      {in_attribute(5, outside), "outside file"},
      {in_attribute(10, outside), "outside file"},
      {in_attribute(22, outside), "sparse tensor"},
      {in_attribute(6, in_graph(5, outside)), "loop"},
      {in_graph(1, proto_field(7, "ai.onnx.contrib")), "custom operator"},
      {proto_field(25, ""), "custom operator"},
      {in_graph(1, "") + in_graph(5, outside), "outside file"},
      {in_graph(5, outside).substr(0, 6), "not ONNX"},
      {"\x3B", "not ONNX"},
  };
  for (const auto& refused : graphs) {
    EXPECT_THAT([&] { check_onnx_graph(refused.first, "model"); },
                ThrowsMessage<InputError>(HasSubstr(refused.second)));
  }
  check_onnx_graph(in_graph(1, proto_field(7, "")) + in_graph(5, {'\x70', '\0'}), "model");
}

TEST(DenseRows, TakeAByteAValueOnlyWhileThatIsExact) {
  const DenseRows coarse{.width = 2, .values = {0.25, -1.5, 0, 0}};
  for (const float other : {0.3F, 2.0F}) {
    DenseRows rows;
    rows.append(coarse, 0, 2);
    EXPECT_EQ(rows.bytes(), 4U);
    const DenseRows narrow = rows;
    rows.append({.width = 2, .values = {other, 1}}, 0, 1);
    rows.append(narrow, 0, 1);
    EXPECT_THAT(rows.values, testing::ElementsAre(0.25, -1.5, 0, 0, other, 1, 0.25, -1.5));
    EXPECT_EQ(narrow[0][1], -1.5);
    EXPECT_TRUE(narrow[1].empty());
  }
}

}  // namespace
}  // namespace suitei::crf
