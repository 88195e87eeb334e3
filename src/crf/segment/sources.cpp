#include "crf/segment/sources.h"

#include <utility>

#include "crf/analyser/lattice_analyser.h"
#include "crf/features/builtin.h"
#include "crf/features/word_forms.h"
#include "crf/model/model_data.h"
#include "suitei/crf/segment.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

class DictionaryTags final : public FeatureSource {
 public:
  explicit DictionaryTags(const Resources& resources)
      : segmenter_(resources.tokenizer, segmenter_of(resources)) {}

  [[nodiscard]] std::string_view name() const override { return "dictionary"; }

  void add_rules(TemplateRules& rules, const BuiltinVariant& /*variant*/,
                 std::size_t source) const override {
    const NamedView coarse = looked_up("dictionary", source);
    add_window(rules, coarse, 1);
    add_window(rules, looked_up("fine_dictionary", source, 1), 0);
    add_conjunction(rules, {{coarse, 0}, {shape_view(), 0}});
  }
  [[nodiscard]] std::string_view look_up(std::string_view word, int detail) const override {
    return segmenter_->dictionary_tags(word, /*fine=*/detail != 0);
  }

 private:
  std::shared_ptr<const Segmenter> segmenter_;
};

class AnalyserWords final : public FeatureSource {
 public:
  explicit AnalyserWords(const io::Container& file)
      : file_(file.blob()), tagger_(read_model(file)), segmenter_(segmenter_of(resources())) {
    file.require(resources().splitter().finds_words(), "analyser");
  }

  [[nodiscard]] std::string_view name() const override { return "analyser"; }
  void save(io::ContainerWriter& writer) const override { writer.add("analyser", file_.bytes()); }

  void add_attributes(const Sequence& sequence, Sequence& out) const override {
    if (!sequence.has_text()) return;
    thread_local Sequence words;
    words.clear();
    words.set_text(sequence.text());
    const Path tags = analyse(words);
    for (std::size_t t = 0, w = 0; t < sequence.size(); ++t) {
      const Extent token = sequence.extent(t);
      while (w < words.size() && words.extent(w).end <= token.begin) ++w;
      if (w < words.size()) describe(words, tags, w, token, out.add_token());
    }
  }

 private:
  [[nodiscard]] const Resources& resources() const {
    return tagger_.model().feature_template().resources();
  }

  /// Cuts the text of `words` into its words, and returns their tags.
  [[nodiscard]] Path analyse(Sequence& words) const {
    if (segmenter_ != nullptr) {
      segmenter_->split(words);
      return tagger_.tag(words);
    }
    DocumentPrediction found =
        lattice_analyser_of(resources())->analyse(words.text(), {.confidence = false});
    std::string buffer;
    for (const Extent word : found.tokens)
      words.add_token(word).add_column(word_column(word.of(words.text()), buffer));
    return std::move(found.labels);
  }

  /// Each attribute starts with the token's place in word `w`: its beginning, middle or end, or
  /// all.
  void describe(const Sequence& words, const Path& tags, std::size_t w, Extent token,
                Sequence& out) const {
    const bool is_first = token.begin <= words.extent(w).begin;
    const bool is_last = token.end >= words.extent(w).end;
    const auto word = [&](std::size_t at) {
      return at < words.size() ? words.columns().at(at, 0) : "";
    };
    const auto tag = [&](std::size_t at) {
      return at < words.size() ? std::string_view(tagger_.model().labels()[tags[at]]) : "";
    };
    std::string name;
    const auto add = [&](std::string_view what, std::string_view value,
                         std::string_view more = {}) {
      name.assign(1, "MEBS"[(is_first ? 2 : 0) + (is_last ? 1 : 0)])
          .append(":")
          .append(what)
          .append(value);
      out.add_attribute(more.empty() ? name : name.append("|").append(more));
    };
    add("in_word", "");
    add("word=", word(w));
    add("tag=", tag(w));
    if (segmenter_ != nullptr) add("dictionary=", segmenter_->dictionary_tags(word(w), false));
    add("ending=", last_characters(word(w), 1), tag(w));
    for (const std::size_t other : {w - 1, w + 1}) {
      add(other == w + 1 ? "next=" : "previous=", word(other));
      add(other == w + 1 ? "tag|next_tag=" : "tag|previous_tag=", tag(w), tag(other));
    }
    add("second_next=", word(w + 2));
  }

  io::Blob file_;
  Tagger tagger_;
  const Segmenter* segmenter_;
};

}  // namespace

void open_dictionary_tags(const io::Container& file, Resources& out) {
  file.require(segmenter_of(out) != nullptr, "dictionary");
  out.set_source(std::make_shared<DictionaryTags>(out));
}

void open_analyser_words(const io::Container& file, Resources& out) {
  const std::span<const char> bytes = file.array<char>("analyser");
  const io::Container inner(io::Blob::hold({bytes.begin(), bytes.end()}, file.blob().name()));
  file.require(!inner.has("analyser"), "analyser");
  out.set_source(std::make_shared<AnalyserWords>(inner));
}

FeatureTemplate with_segmenter(const FeatureTemplate& features, const Model& analyser) {
  if (!analyser.feature_template().resources().splitter().finds_words()) {
    throw InvalidArgument(
        "the segmenter is neither a MeCab dictionary nor a model that was trained with --segment");
  }
  Resources resources = features.resources();
  resources.tokenizer = unicode_tokenizer();
  // By way of its file, so that training sees what the saved model will: no user dictionary.
  resources.set_source(std::make_shared<AnalyserWords>(
      io::Container(io::Blob::hold(analyser.to_bytes(), "the segmenter"))));
  return features.with_resources(std::move(resources));
}

}  // namespace suitei::crf
