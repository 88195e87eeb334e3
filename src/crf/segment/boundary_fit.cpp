#include "crf/features/feature_source.h"
#include "crf/segment/boundary_model.h"
#include "suitei/crf/segment.h"

namespace suitei::crf::boundary {
namespace {

/// Makes a sentence of words into one of characters.
class Encoder {
 public:
  explicit Encoder(KnownWords& known) : known_(known) {}

  void add_words(const Sequence& sentence, std::size_t part) {
    for (std::size_t t = 0; t < sentence.size(); ++t) {
      characters_.assign(sentence.word(t));
      if (characters_.size() == 0 || is_stretch(sentence, t)) continue;
      known_.add_use(characters_.own_codes(),
                     sentence.labels().count(t) == 1 ? sentence.labels().at(t, 0) : "", part);
    }
  }

  void encode(const Sequence& sentence, std::size_t part, Sequence& out) {
    std::string text;
    std::vector<std::size_t> ends;
    // A space keeps a word's first mark from joining the word before.
    for (std::size_t t = 0; t < sentence.size(); ++t)
      ends.push_back((text.append(sentence.word(t)) += ' ').size());
    characters_.assign(text);
    keys_.resize(std::max(keys_.size(), characters_.size()));
    add_grams();
    add_known_words(part);
    out.clear();
    out.set_weight(sentence.weight());
    for (std::size_t i = 0, t = 0; i < characters_.size(); ++i) {
      const std::vector<Extent>& bytes = characters_.bytes;
      const bool is_first = i == 0 || bytes[i].begin >= ends[t];
      while (bytes[i].begin >= ends[t]) ++t;
      const bool is_last = i + 1 == bytes.size() || bytes[i + 1].begin >= ends[t];
      out.add_token();
      for (const std::uint64_t key : keys_[i]) out.add_attribute(name_of_key(key));
      keys_[i].clear();
      add_places(is_first, is_last, is_stretch(sentence, t), out);
    }
  }

 private:
  /// Inside a stretch a word may start or end anywhere.
  static void add_places(bool is_first, bool is_last, bool is_open, Sequence& out) {
    for (const Place place : {begins, middle, ends, single}) {
      const bool starts_word = place == begins || place == single;
      const bool ends_word = place == ends || place == single;
      if ((starts_word == is_first || (is_open && !is_first)) &&
          (ends_word == is_last || (is_open && !is_last))) {
        out.add_label(place_names.substr(place, 1));
      }
    }
  }

  void add_grams() {
    const std::size_t padded = characters_.size() + 2 * Characters::padding;
    for (std::size_t start = 0; start < padded; ++start) {
      std::uint32_t node = 0;
      for (std::uint8_t length = 1; length <= longest_gram && start + length <= padded; ++length) {
        node = known_.trie.add(node, characters_.codes[start + length - 1]);
        const auto scripts = static_cast<std::uint32_t>(characters_.script_gram(start, length));
        for (std::uint8_t slot = length - 1; slot < 5; ++slot) {
          const std::size_t i = start + slot - 2 * Characters::padding;
          if (i >= characters_.size()) continue;
          keys_[i].push_back(Attribute{Attribute::gram, length, slot, node}.key());
          keys_[i].push_back(Attribute{Attribute::script_gram, length, slot, scripts}.key());
        }
      }
    }
  }

  void add_known_words(std::size_t part) {
    for (std::size_t start = 0; start < characters_.size(); ++start) {
      known_.trie.for_prefixes(
          characters_.own_codes().subspan(start), [&](std::size_t length, std::uint32_t node) {
            known_.list_tags(node, part, tags_);
            for (std::size_t i = 0; i < length && !tags_.empty(); ++i) {
              const std::uint8_t slot = i == 0 ? 0 : i + 1 < length ? 1 : 2;
              for (const std::uint32_t tag : tags_)
                keys_[start + i].push_back(
                    Attribute{Attribute::word, Attribute::word_length(length), slot, tag}.key());
            }
          });
    }
  }

  KnownWords& known_;
  Characters characters_;
  std::vector<std::vector<std::uint64_t>> keys_;
  std::vector<std::uint32_t> tags_;
};

}  // namespace

Model fit(std::span<const Sequence> sentences, KnownWords& known, const TrainOptions& options) {
  // By place, since a new word recurs within an article.
  const auto part_of = [&](std::size_t i) { return i * jackknife_parts / sentences.size(); };
  Encoder encoder(known);
  for (std::size_t i = 0; i < sentences.size(); ++i) encoder.add_words(sentences[i], part_of(i));
  Corpus corpus({FeatureTemplate::Syntax::none, {}});
  for (std::size_t place = 0; place < places; ++place)
    corpus.add_label(place_names.substr(place, 1));
  Sequence encoded;
  for (std::size_t i = 0; i < sentences.size(); ++i) {
    encoder.encode(sentences[i], part_of(i), encoded);
    corpus.add(encoded);
  }
  TrainOptions own;
  own.c2 = 0.3;
  own.transitions = FeatureSet::all;
  own.tolerance = 2e-2;
  own.threads = options.threads;
  if (options.on_progress) {
    own.on_progress = [&](Progress progress) {
      progress.stage = "segment";
      return options.on_progress(progress);
    };
  }
  return train(corpus, own).model;
}

}  // namespace suitei::crf::boundary
