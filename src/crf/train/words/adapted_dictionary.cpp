#include "crf/train/words/adapted_dictionary.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/interrupt.h"
#include "base/memory.h"
#include "crf/analyser/lattice_analyser.h"
#include "crf/mecab/compile.h"
#include "crf/model/model_data.h"
#include "crf/train/words/label_map.h"

namespace suitei::crf {
namespace {

using mecab::Entry;
using mecab::WordRow;

constexpr const char* adapted_name = "the adapted dictionary";

std::vector<std::string> labels_in(std::span<const Sequence> sentences) {
  StringTable labels;
  for (const Sequence& sentence : sentences) {
    for (std::size_t t = 0; t < sentence.size(); ++t) {
      for (std::size_t i = 0; i < sentence.labels().count(t) && !is_stretch(sentence, t); ++i)
        labels.intern(sentence.labels().at(t, i));
    }
  }
  if (labels.size() == 0) throw InputError("no token in the training data has a label");
  check_label_count(labels.size(), "training data");
  return labels.to_strings();
}

/// Gives each pair of a dictionary's id and a label an id of its own.
class RefinedIds {
 public:
  std::uint16_t of(std::uint16_t id, std::uint16_t label) {
    const auto [found, is_new] = ids_.try_emplace(std::pair(id, label), source_ids.size());
    if (is_new) {
      if (source_ids.size() == UINT16_MAX)
        throw InputError("the corpus has too many labels for each of the dictionary's tags");
      source_ids.push_back(id);
      labels.push_back(label);
    }
    return found->second;
  }

  /// Id 0 stands for the ends of the text.
  std::vector<std::uint16_t> source_ids = {0};
  std::vector<std::uint16_t> labels = {0};

 private:
  std::map<std::pair<std::uint16_t, std::uint16_t>, std::uint16_t> ids_;
};

class Adapter {
 public:
  Adapter(const mecab::Dictionary& source, const SegmentedText& text)
      : source_(source),
        text_(text),
        layout_(layout_of(source)),
        map_(labels_in(text.sentences), layout_) {}

  AdaptedDictionary run(std::span<const std::string> lists) {
    align();
    copy_words();
    find_typical_entries();
    add_corpus_words();
    for (const std::string& path : lists) add_list(path);
    std::vector<WordRow> unknown = unknown_rows();
    const std::string unknown_fields = gather_fields(unknown);
    const std::string fields = gather_fields(rows_);
    for (std::vector<WordRow>* rows : {&rows_, &unknown}) {
      for (auto& [word, entry] : *rows) {
        entry.left_id = left_ids_.of(entry.left_id, entry.pos_id);
        entry.right_id = right_ids_.of(entry.right_id, entry.pos_id);
      }
    }
    const mecab::Connections connections(refined_connections());
    left_ids_.labels[0] = right_ids_.labels[0] = map_.labels().size();
    return {{connections, characters(),
             mecab::words_file(std::move(unknown), unknown_fields, connections, adapted_name),
             mecab::words_file(std::move(rows_), fields, connections, adapted_name),
             source_.cost_factor()},
            map_.labels(),
            left_ids_.labels,
            right_ids_.labels};
  }

 private:
  /// A word of the corpus with one label.
  struct Use {
    /// A bit for each tenth of the corpus that has it.
    unsigned parts = 0;
    /// The dictionary's best reading of it.
    Entry entry = {};
    std::string_view fields = {};
    std::uint8_t category = 0;
    bool is_known = false;
  };

  [[nodiscard]] const std::string& normal(std::string_view word) {
    normal_.assign(word);
    return normal_.text;
  }

  /// Reads each sentence with the dictionary, held to the corpus's words.
  void align() {
    StringTable labels;
    for (const std::string& label : map_.labels()) labels.intern(label);
    mecab::WordLattice lattice;
    mecab::WordPath path;
    for (std::size_t i = 0; i < text_.sentences.size(); ++i) {
      InterruptScope::poll();
      const Sequence& sentence = text_.sentences[i];
      std::string text;
      std::vector<Extent> words;
      for (std::size_t t = 0; t < sentence.size(); ++t, text += ' ') {
        const std::size_t begin = text.size();
        words.push_back({begin, text.append(sentence.word(t)).size()});
      }
      const OnlyTheseWords only(words, nullptr);
      lattice.load(source_, text, &only, only.required);
      lattice.best_path(path);
      for (std::size_t step = 1; step + 1 < path.size(); ++step) {
        const mecab::Node& node = lattice.nodes()[path[step]];
        const std::size_t t =
            std::ranges::lower_bound(words, node.end, {}, &Extent::end) - words.begin();
        if (sentence.labels().count(t) != 1 || is_stretch(sentence, t)) continue;
        if (normal(sentence.word(t)).empty()) continue;
        const std::uint32_t label = labels.find(sentence.labels().at(t, 0));
        if (node.origin == mecab::Origin::known) map_.count(lattice.fields(node), label);
        Use& use = uses_[{normal_.text, label}];
        if (use.parts == 0) {
          use = {0, *node.entry, lattice.fields(node), node.category,
                 node.origin == mecab::Origin::known};
        }
        use.parts |= 1U << part_of_corpus(i, text_.sentences.size());
      }
    }
  }

  /// Until gather_fields(), an entry's `fields_at` is a place in `fields_`.
  void add_row(std::vector<WordRow>& rows, std::string word, Entry entry, std::string_view fields,
               std::uint32_t label, WordSource source) {
    entry.pos_id = label;
    entry.fields_at = fields_.size();
    entry.source = static_cast<std::uint16_t>(source);
    fields_.push_back(fields);
    rows.push_back({std::move(word), entry});
  }

  static auto identity(const WordRow& row) {
    return std::tie(row.word, row.entry.pos_id, row.entry.left_id, row.entry.right_id);
  }

  /// Of the entries that differ only in cost and fields, none but the cheapest is ever on the best
  /// path, so only that one stays.
  void copy_words() {
    source_.words().for_each_word([&](std::string_view word, std::span<const Entry> entries) {
      if (rows_.size() % 4096 == 0) InterruptScope::poll();
      if (normal(word).empty()) return;
      for (Entry entry : entries) {
        entry.only_part = 0;
        const std::string_view fields = source_.words().fields(entry);
        for (const std::uint32_t label : map_.labels_of(fields))
          add_row(rows_, normal_.text, entry, fields, label, WordSource::dictionary);
      }
    });
    std::ranges::sort(rows_, [](const WordRow& a, const WordRow& b) {
      const auto order = identity(a) <=> identity(b);
      return order != 0 ? order < 0
                        : std::pair(a.entry.cost, a.entry.fields_at) <
                              std::pair(b.entry.cost, b.entry.fields_at);
    });
    const auto repeats = std::ranges::unique(rows_, {}, identity);
    rows_.erase(repeats.begin(), repeats.end());
    dictionary_rows_ = rows_.size();
  }

  /// For each label, the ids that most of its words have, their mean cost, and their first fields.
  /// The corpus's words outweigh the dictionary's, and those that agree with it the others.
  void find_typical_entries() {
    struct Tally {
      double votes = 0;
      double costs = 0;
      std::string_view fields;
    };
    std::map<std::tuple<std::uint32_t, std::uint16_t, std::uint16_t>, Tally> tallies;
    const auto vote = [&](std::uint32_t label, const Entry& entry, std::string_view fields,
                          double votes) {
      Tally& tally = tallies[{label, entry.left_id, entry.right_id}];
      tally = {tally.votes + votes, tally.costs + votes * entry.cost, fields};
    };
    for (const auto& [key, use] : uses_) {
      const bool agrees = std::ranges::count(map_.labels_of(use.fields), key.second) > 0;
      vote(key.second, use.entry, use.fields, agrees && use.is_known ? 1 : 1e-12);
    }
    for (const auto& [word, entry] : rows_)
      vote(entry.pos_id, entry, fields_[entry.fields_at], 1e-6);
    typical_.resize(map_.labels().size());
    std::vector<double> most(typical_.size());
    for (const auto& [key, tally] : tallies) {
      const auto [label, left_id, right_id] = key;
      if (tally.votes <= most[label]) continue;
      most[label] = tally.votes;
      typical_[label] = {{.left_id = left_id,
                          .right_id = right_id,
                          .cost = static_cast<std::int16_t>(tally.costs / tally.votes)},
                         first_fields(tally.fields, layout_.grammar)};
    }
  }

  /// The fields of a word that the dictionary lacks, or has under another tag. If the labels are
  /// the dictionary's tags, then the first fields say the label.
  [[nodiscard]] std::string_view new_fields(std::uint32_t label, std::string_view known) {
    if (!map_.shares_names()) return known;
    const std::string& name = map_.labels()[label];
    std::string fields(typical_[label].second);
    if (!has_label(fields, name)) std::ranges::replace(fields = name, '-', ',');
    for (std::size_t count = count_fields(fields); count < layout_.grammar; ++count) fields += ",*";
    fields += known.substr(first_fields(known, layout_.grammar).size());
    for (std::size_t count = count_fields(fields); count < layout_.width; ++count) fields += ",*";
    return *made_fields_.insert(std::move(fields)).first;
  }

  [[nodiscard]] std::span<const WordRow> dictionary_rows(const std::string& word) const {
    return std::ranges::equal_range(std::span(rows_).first(dictionary_rows_), word, {},
                                    &WordRow::word);
  }
  [[nodiscard]] bool has_row(const std::string& word, std::uint32_t label) const {
    return std::ranges::any_of(dictionary_rows(word),
                               [&](const WordRow& row) { return row.entry.pos_id == label; });
  }

  void add_corpus_words() {
    for (const auto& [key, use] : uses_) {
      const auto& [word, label] = key;
      if (has_row(word, label)) continue;
      const bool is_known = !dictionary_rows(word).empty();
      if (!is_known) ++new_words_[use.category][label];
      Entry entry = typical_[label].first;
      // Where the two cut words alike but name them otherwise, the dictionary knows best how the
      // word connects.
      if (use.is_known && !map_.shares_names()) entry = use.entry;
      entry.only_part = std::has_single_bit(use.parts) ? std::bit_width(use.parts) : 0;
      add_row(rows_, word, entry, new_fields(label, use.is_known ? use.fields : ""), label,
              is_known ? WordSource::relabelled : WordSource::corpus);
    }
  }

  /// A word without a label of the model's gets that of the corpus's most varied words.
  void add_list(const std::string& path) {
    std::vector<std::size_t> words(map_.labels().size());
    for (const auto& [key, use] : uses_) ++words[key.second];
    const std::uint32_t open_label = std::ranges::max_element(words) - words.begin();
    LabelMatcher matcher(std::span(map_.labels()).first(typical_.size()));
    const auto add = [&](const DictionaryEntry& given) {
      const std::uint32_t label = matcher.label_of(given).value_or(open_label);
      if (normal(given.word).empty() || has_row(normal_.text, label) ||
          !listed_.emplace(normal_.text, label).second) {
        return;
      }
      const std::string_view fields = given.is_mecab()
                                          ? *made_fields_.emplace(given.joined_fields()).first
                                          : new_fields(label, "");
      add_row(rows_, normal_.text, typical_[label].first, fields, label, WordSource::list);
    };
    read_dictionary(path, text_.lexicon_encoding, add, text_.on_warning);
  }

  [[nodiscard]] mecab::CharacterClass kanji() const {
    return source_.characters().first_of("漢").kind;
  }
  /// That of emoji, and of whatever else char.def does not list.
  [[nodiscard]] bool is_default(std::size_t category) const {
    return category == source_.characters().classes().front().category;
  }
  [[nodiscard]] bool guesses(std::size_t category) const {
    return category == kanji().category && !is_default(category) && !kanji().invoke;
  }

  /// Those of unk.def, and one for each other label that the corpus's new words often have.
  [[nodiscard]] std::vector<WordRow> unknown_rows() {
    std::vector<WordRow> rows;
    for (std::size_t category = 0; category < source_.characters().categories(); ++category) {
      const std::string name(source_.characters().name(category));
      const WordSource source = guesses(category) ? WordSource::guess : WordSource::dictionary;
      std::map<std::uint32_t, std::size_t>& wanted = new_words_[category];
      std::size_t total = 0;
      for (const auto& [label, count] : wanted) total += count;
      std::int16_t dearest = INT16_MIN;
      for (Entry entry : source_.unknown_entries(category)) {
        entry.only_part = 0;
        dearest = std::max(dearest, entry.cost);
        const std::string_view fields = source_.unknown_words().fields(entry);
        for (const std::uint32_t label : map_.labels_of(fields)) {
          add_row(rows, name, entry, fields, label, source);
          wanted.erase(label);
        }
      }
      for (const auto& [label, count] : wanted) {
        if (is_default(category) || count < 5 || 20 * count < total) continue;
        Entry entry = typical_[label].first;
        entry.cost = dearest;
        add_row(rows, name, entry, new_fields(label, ""), label, source);
      }
    }
    return rows;
  }

  [[nodiscard]] std::string gather_fields(std::vector<WordRow>& rows) const {
    std::size_t size = 0;
    for (const WordRow& row : rows) size += fields_[row.entry.fields_at].size() + 1;
    std::string bytes;
    bytes.reserve(size);
    for (WordRow& row : rows)
      bytes.append(fields_[std::exchange(row.entry.fields_at, bytes.size())]) += '\0';
    return bytes;
  }

  [[nodiscard]] io::Blob refined_connections() const {
    const std::size_t cells = right_ids_.source_ids.size() * left_ids_.source_ids.size();
    require_memory(16.0 * static_cast<double>(cells), "the connection costs");
    std::vector<std::int16_t> costs;
    costs.reserve(cells);
    for (const std::uint16_t left_id : left_ids_.source_ids) {
      for (const std::uint16_t right_id : right_ids_.source_ids)
        costs.push_back(source_.connections().costs_into(left_id)[right_id]);
    }
    return mecab::connections_file(right_ids_.source_ids.size(), left_ids_.source_ids.size(), costs,
                                   adapted_name);
  }

  /// Only ASCII's space parts words, and any run of up to three kanji may be an unknown word.
  [[nodiscard]] io::Blob characters() const {
    const mecab::CharacterTable& table = source_.characters();
    std::vector<mecab::CharacterClass> classes(table.classes().begin(), table.classes().end());
    for (std::size_t code = 1; code < classes.size(); ++code) {
      mecab::CharacterClass& kind = classes[code];
      if (code != ' ' && kind.is_like(table.classes()[' '])) kind = classes.front();
      if (!guesses(kind.category)) continue;
      kind.invoke = 1;
      kind.length = std::max<unsigned>(kind.length, 3);
    }
    std::string bytes(table.file().bytes());
    const std::size_t size = std::span(classes).size_bytes();
    bytes.replace(bytes.size() - size, size, reinterpret_cast<const char*>(classes.data()), size);
    return io::Blob::hold(std::move(bytes), adapted_name);
  }

  const mecab::Dictionary& source_;
  const SegmentedText& text_;
  FieldLayout layout_;
  LabelMap map_;
  NormalText normal_;

  /// By word and label.
  std::map<std::pair<std::string, std::uint32_t>, Use> uses_;
  std::set<std::pair<std::string, std::uint32_t>> listed_;
  /// By the category of the first character, and by label: how many words the dictionary lacks.
  std::map<std::size_t, std::map<std::uint32_t, std::size_t>> new_words_;
  std::vector<std::pair<Entry, std::string_view>> typical_;

  /// The dictionary's come first, in order.
  std::vector<WordRow> rows_;
  std::size_t dictionary_rows_ = 0;
  std::vector<std::string_view> fields_;
  std::set<std::string> made_fields_;
  RefinedIds left_ids_;
  RefinedIds right_ids_;
};

}  // namespace

std::size_t part_of_corpus(std::size_t sentence, std::size_t sentences) {
  return sentence * jackknife_parts / sentences;
}

AdaptedDictionary adapt_dictionary(const mecab::Dictionary& source, const SegmentedText& text,
                                   std::span<const std::string> lists) {
  return Adapter(source, text).run(lists);
}

}  // namespace suitei::crf
