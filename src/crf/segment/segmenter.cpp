#include "crf/segment/segmenter.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "base/string_table.h"
#include "crf/segment/field_store.h"

namespace suitei::crf {

using boundary::Node;
using boundary::places;
using boundary::row_size;
using boundary::word_row_size;

/// Kept by each thread, so that a sentence allocates nothing.
struct Segmenter::Work {
  struct Walk {
    std::uint32_t start;
    std::uint64_t key;
  };

  struct Word {
    std::size_t start, length;
    const std::int16_t* row;
  };

  /// The scores of character `i` of the text. Rows reach four before it and after it.
  [[nodiscard]] std::int32_t* scores_of(std::size_t i) {
    return &scores[(i + 2 * Characters::padding) * places];
  }
  void forbid(std::size_t i, std::initializer_list<boundary::Place> excluded) {
    for (const boundary::Place place : excluded) scores_of(i)[place] = forbidden;
  }

  static constexpr std::int32_t forbidden = -(1 << 29);
  Characters characters;
  std::vector<Walk> walks;
  std::vector<Word> words;
  std::vector<std::uint32_t> rows;
  std::vector<std::int32_t> scores;
  /// For each character and place, whether the second of its two possible predecessors is better.
  std::vector<std::uint8_t> choices;
};

namespace {

template <std::size_t size>
void add_row(const std::int16_t* row, std::int32_t* scores) {
  for (std::size_t i = 0; i < size; ++i) scores[i] += row[i];
}

}  // namespace

Segmenter::Segmenter(const io::Container& container)
    : storage_(container.blob()),
      nodes_(container.array<std::uint64_t>("segmenter.nodes")),
      rows_(container.array<std::int16_t>("segmenter.rows")),
      script_rows_(container.array<std::int16_t>("segmenter.script_rows")),
      word_rows_(container.array<std::int16_t>("segmenter.word_rows")),
      transitions_(container.array<std::int16_t>("segmenter.transitions")),
      fields_(container.array<char>("segmenter.fields")),
      kind_tags_(container.array<std::uint32_t>("segmenter.kind_tags")),
      tags_(container.strings("segmenter.tags")),
      width_(container.count("segmenter.width", 1U << 16U)) {
  static std::atomic<std::uint64_t> opened = 0;
  serial_ = ++opened;
  // What a node points to is checked when it is used, which keeps opening quick.
  constexpr std::size_t scripts = Characters::script_count;
  bool has_free_slot = false;
  for (std::size_t slot = 0; slot < nodes_.size() / 2 && !has_free_slot; ++slot)
    has_free_slot = node(slot).key() == 0;
  container.require(has_free_slot && nodes_.size() >> Node::parent_bits < 2 &&
                        rows_.size() >= row_size && !kind_tags_.empty() &&
                        script_rows_.size() == scripts * scripts * scripts * row_size &&
                        transitions_.size() == places * places && kind_tags_.size() % 2 == 0 &&
                        word_rows_.size() == kind_tags_.size() / 2 * word_row_size &&
                        std::ranges::max(kind_tags_) < tags_.size(),
                    "segmenter");
}

void Segmenter::save(io::ContainerWriter& writer) const {
  writer.add("segmenter.nodes", nodes_);
  writer.add("segmenter.rows", rows_);
  writer.add("segmenter.script_rows", script_rows_);
  writer.add("segmenter.word_rows", word_rows_);
  writer.add("segmenter.transitions", transitions_);
  writer.add("segmenter.fields", fields_);
  writer.add("segmenter.kind_tags", kind_tags_);
  writer.add_strings("segmenter.tags", tags_);
  writer.set("segmenter.width", static_cast<double>(width_));
}

std::size_t Segmenter::find(std::uint64_t key) const {
  const std::size_t slots = nodes_.size() / 2;
  for (std::size_t slot = Node::home(key, slots); node(slot).key() != 0;
       slot = slot + 1 == slots ? 0 : slot + 1) {
    if (node(slot).key() == key) return slot + 1;
  }
  return 0;
}

// The walks from all the positions go down a level together, so that their cache misses overlap.
void Segmenter::score(Work& work) const {
  const std::vector<std::uint32_t>& codes = work.characters.codes;
  const std::size_t padded = work.characters.size() + 2 * Characters::padding;
  const std::size_t last_row = rows_.size() / row_size - 1;
  work.scores.assign(padded * places + row_size, 0);
  work.rows.assign(padded, 0);
  work.words.clear();
  work.walks.resize(padded);
  for (std::uint32_t start = 0; start < padded; ++start)
    work.walks[start] = {start, Node::key_of(0, codes[start])};
  for (std::size_t length = 1, count = padded; count > 0; ++length) {
    for (const auto [start, key] : std::span(work.walks).first(std::exchange(count, 0))) {
      const std::size_t number = find(key);
      if (number == 0 || start + length > padded) continue;
      const Node found = node(number - 1);
      if (const std::uint32_t next = codes[start + length];
          (found.payload & Node::child_bit(next)) != 0) {
        work.walks[count++] = {start, Node::key_of(number, next)};
        __builtin_prefetch(&nodes_[2 * Node::home(Node::key_of(number, next), nodes_.size() / 2)]);
      }
      work.rows[start] = std::min(found.row(), last_row);
      __builtin_prefetch(&rows_[work.rows[start] * row_size + row_size / 2]);
      if (found.kind() == 0 || found.kind() >= kind_tags_.size() / 2) continue;
      work.words.push_back({start, length, &word_rows_[found.kind() * word_row_size]});
      __builtin_prefetch(work.words.back().row + places);
    }
  }
  for (const auto [start, length, row] : work.words) {
    std::int32_t* scores = &work.scores[(start + Characters::padding) * places];
    add_row<places>(row, scores);
    for (std::size_t i = 1; i < length; ++i)
      add_row<places>(row + (i + 1 < length ? 1 : 2) * places, scores + i * places);
  }
  for (std::size_t start = 0; start < padded; ++start) {
    add_row<row_size>(&rows_[work.rows[start] * row_size], &work.scores[start * places]);
    add_row<row_size>(
        &script_rows_[work.characters.script_gram(start, boundary::longest_gram) * row_size],
        &work.scores[start * places]);
  }
}

void Segmenter::part_at_spaces(Work& work) {
  const std::vector<Extent>& bytes = work.characters.bytes;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i + 1 == bytes.size() || bytes[i].end != bytes[i + 1].begin)
      work.forbid(i, {boundary::begins, boundary::middle});
  }
}

// Viterbi over the eight transitions that make words: after `ends` or `single` comes `begins` or
// `single`, and after the other two comes `middle` or `ends`.
void Segmenter::decode(Work& work) const {
  using enum boundary::Place;
  const std::size_t size = work.characters.size();
  const std::int32_t* scores = work.scores_of(0);
  std::array<std::int64_t, places> best{scores[begins], Work::forbidden, Work::forbidden,
                                        scores[single]};
  work.choices.resize(size);
  const auto first_before = [](std::size_t place) -> std::size_t {
    return place == begins || place == single ? ends : begins;
  };
  for (std::size_t i = 1; i < size; ++i) {
    std::array<std::int64_t, places> next{};
    unsigned choices = 0;
#pragma GCC unroll 4
    for (std::size_t place = 0; place < places; ++place) {
      const std::size_t from = first_before(place);
      const std::int64_t first = best[from] + transitions_[from * places + place];
      const std::int64_t second = best[from + 1] + transitions_[(from + 1) * places + place];
      choices |= static_cast<unsigned>(second > first) << place;
      next[place] = std::max(first, second) + scores[i * places + place];
    }
    work.choices[i] = choices;
    best = next;
  }
  // The path is written over the choices.
  std::size_t place = best[single] > best[ends] ? single : ends;
  for (std::size_t i = size; i-- > 0;)
    place = first_before(place) + (std::exchange(work.choices[i], place) >> place & 1U);
}

void Segmenter::find_words(std::string_view text, std::vector<Extent>& words) const {
  using enum boundary::Place;
  thread_local Work thread_work;
  Work& work = thread_work;
  work.characters.assign(text);
  const std::vector<Extent>& bytes = work.characters.bytes;
  const auto find = [&] {
    decode(work);
    words.clear();
    for (std::size_t i = 0, first = 0; i < bytes.size(); ++i) {
      if (work.choices[i] >= ends)
        words.push_back({bytes[std::exchange(first, i + 1)].begin, bytes[i].end});
    }
  };
  words.clear();
  if (bytes.empty()) return;
  score(work);
  part_at_spaces(work);
  find();
  if (!user_dictionary) return;
  const std::vector matches = user_dictionary->find(work.characters, words, [&](std::size_t i) {
    return find_word(words[i].of(text)).kind() != 0;
  });
  for (const auto& [range, row] : matches) {
    const Extent word{bytes[range.begin].begin, bytes[range.end - 1].end};
    if (word.of(text).find_first_of("\t\n") != std::string_view::npos) continue;
    for (std::size_t i = range.begin; i < range.end; ++i) {
      const bool is_first = i == range.begin;
      std::fill_n(work.scores_of(i), places, Work::forbidden);
      work.scores_of(
          i)[i + 1 == range.end ? (is_first ? single : ends) : (is_first ? begins : middle)] = 0;
    }
  }
  if (!matches.empty()) find();
}

void Segmenter::split(Sequence& sequence) const {
  thread_local std::vector<Extent> words;
  find_words(sequence.text(), words);
  std::string buffer;
  for (const Extent word : words) {
    sequence.add_token(word).add_column(word_column(word.of(sequence.text()), buffer));
    if (!user_dictionary) continue;
    for (std::uint32_t at = user_dictionary->first_row(word.of(sequence.text())); at != 0;
         at = user_dictionary->row(at).next) {
      if (const std::uint32_t label = user_dictionary->row(at).label; label < user_labels.size())
        sequence.allow_label(user_labels[label]);
    }
  }
}

Node Segmenter::find_word(std::string_view word) const {
  thread_local Characters characters;
  characters.assign(word);
  std::size_t number = 0;
  for (const std::uint32_t code : characters.own_codes()) {
    if (number = find(Node::key_of(number, code)); number == 0) break;
  }
  return number == 0 ? Node{} : node(number - 1);
}

std::string_view Segmenter::dictionary_tags(std::string_view word, bool fine) const {
  const std::size_t kind = find_word(word).kind();
  if (kind == 0 || kind >= kind_tags_.size() / 2) return "?";
  return tags_[kind_tags_[2 * kind + (fine ? 1 : 0)]];
}

std::string Segmenter::entry(std::string_view word, std::string_view label) const {
  std::string out(user_dictionary ? user_dictionary->fields(word, label) : "");
  if (!out.empty() || width_ == 0) return out;
  // Finding an entry takes a dozen cache misses, and most words in a text are repeats.
  thread_local std::vector<RecentEntry> recents(1U << 14U);
  RecentEntry& recent = recents[(hash_string(word) + hash_string(label)) % recents.size()];
  if (!recent.append(serial_, word, label, out)) {
    append_fields({fields_.data(), fields_.size()}, find_word(word).entries(), label, out);
    recent.keep(serial_, word, label, out);
  }
  return out;
}

}  // namespace suitei::crf
