// The tokeniser of an entity model that borrows an analyser's words and tags.

#include <fmt/core.h>

#include <mutex>

#include "base/text.h"
#include "crf/features/resources.h"
#include "crf/features/word_forms.h"
#include "crf/model/model_data.h"
#include "crf/segment/segmenter.h"
#include "suitei/crf/segment.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

class WordLender final : public Tokenizer {
 public:
  static constexpr std::string_view version = "unicode-1+segmenter-1";

  explicit WordLender(const Model& analyser) : tagger_(analyser) {}

  [[nodiscard]] std::string_view name() const override { return version; }
  void save(io::ContainerWriter& writer) const override {
    std::call_once(saved_, [&] { bytes_ = tagger_.model().to_bytes(); });
    writer.add("analyser", bytes_);
  }

  void split(Sequence& sequence) const override {
    thread_local Sequence tokens;
    thread_local Sequence words;
    for (Sequence* own : {&tokens, &words}) {
      own->clear();
      own->set_text(sequence.text());
    }
    unicode_tokenizer()->split(tokens);
    analyser().split(words);
    const Path tags = tagger_.tag(words);
    for (std::size_t t = 0, w = 0; t < tokens.size(); ++t) {
      const Extent token = tokens.extent(t);
      sequence.add_token(token).add_column(tokens.columns().at(t, 0));
      for (std::size_t i = 0; i < tokens.attributes().count(t); ++i)
        sequence.add_attribute(tokens.attributes().at(t, i));
      while (w < words.size() && words.extent(w).end <= token.begin) ++w;
      if (w < words.size()) describe(words, tags, w, token, sequence);
    }
  }

 private:
  [[nodiscard]] const Tokenizer& analyser() const {
    return tagger_.model().feature_template().resources().splitter();
  }

  /// Each attribute names the token's place in word `w`.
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
    add("dictionary=", analyser().dictionary_tags(word(w), false));
    add("ending=", last_characters(word(w), 1), tag(w));
    for (const std::size_t other : {w - 1, w + 1}) {
      add(other == w + 1 ? "next=" : "previous=", word(other));
      add(other == w + 1 ? "tag|next_tag=" : "tag|previous_tag=", tag(w), tag(other));
    }
    add("second_next=", word(w + 2));
  }

  Tagger tagger_;
  mutable std::once_flag saved_;
  mutable std::string bytes_;
};

}  // namespace

FeatureTemplate with_segmenter(const FeatureTemplate& features, const Model& analyser) {
  if (!analyser.feature_template().resources().splitter().finds_words()) {
    throw InvalidArgument("the segmenter is not a model that was trained with --segment");
  }
  Resources resources = features.resources();
  resources.tokenizer = std::make_shared<WordLender>(analyser);
  return features.with_resources(std::move(resources));
}

std::shared_ptr<const Tokenizer> load_tokenizer(const io::Container& container) {
  const std::string& name = container.text("tokenizer");
  if (name == unicode_tokenizer()->name()) return unicode_tokenizer();
  if (name == Segmenter::version) return std::make_shared<Segmenter>(container);
  if (name != WordLender::version) {
    throw InputError({container.blob().name()},
                     fmt::format("the tokeniser '{}' is unknown", printable(name)),
                     "a newer suitei may have made this model");
  }
  const std::span<const char> bytes = container.array<char>("analyser");
  const io::Container inner(io::Blob::hold({bytes.begin(), bytes.end()}, container.blob().name()));
  container.require(inner.has("packed") || inner.text("tokenizer") == Segmenter::version,
                    "analyser");
  return std::make_shared<WordLender>(read_model(inner));
}

}  // namespace suitei::crf
