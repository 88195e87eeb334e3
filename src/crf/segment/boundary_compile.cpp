#include <array>
#include <cmath>
#include <map>

#include "base/interrupt.h"
#include "crf/model/model_data.h"
#include "crf/segment/boundary_model.h"
#include "io/container/container.h"
#include "suitei/error.h"

namespace suitei::crf::boundary {
namespace {

/// Weights are rounded to this many parts of 1. The largest sum that a row can then hold is 128.
constexpr double resolution = 256;
/// A trigram whose weights are all smaller is dropped. Most are seen once, and decide nothing.
constexpr double negligible = 0.02;

template <std::size_t size>
using Sums = std::array<double, size>;

template <std::size_t size>
void append_rounded(const Sums<size>& sums, std::vector<std::int16_t>& table) {
  for (const double sum : sums)
    table.push_back(
        static_cast<std::int16_t>(std::clamp(std::round(sum * resolution), -32767.0, 32767.0)));
}

class Compiler {
 public:
  Compiler(const Model& model, KnownWords& known) : model_(model.data()), known_(known) {}

  std::string run() {
    describe_nodes();
    const std::vector<std::uint64_t> nodes = place_nodes();
    const std::vector<std::int16_t> scripts = script_rows();
    Sums<places * places> sums{};
    for (auto [k, end] = model_.rows.transition_row(); k < end; ++k)
      sums.at(model_.rows.cells[k] - places) = model_.weights[k];
    std::vector<std::int16_t> transitions;
    append_rounded(sums, transitions);

    io::ContainerWriter writer("segmenter");
    writer.add("segmenter.nodes", nodes);
    writer.add("segmenter.rows", rows_);
    writer.add("segmenter.script_rows", scripts);
    writer.add("segmenter.word_rows", word_rows_);
    writer.add("segmenter.transitions", transitions);
    writer.add("segmenter.fields", known_.fields.bytes());
    writer.add("segmenter.kind_tags", kind_tags_);
    writer.add_strings("segmenter.tags", tag_texts_.to_strings());
    writer.set("segmenter.width", static_cast<double>(known_.width));
    return writer.to_bytes();
  }

 private:
  static constexpr std::uint32_t poll_interval = 4096;

  /// Adds the attribute's weights at its slot, and returns the size of the largest.
  double add_weights(Attribute attribute, std::span<double> sums) const {
    const std::uint32_t id = model_.attributes.find(name_of_key(attribute.key()));
    double largest = 0;
    for (auto [k, end] = id == StringIndex::absent ? Range{} : model_.rows.row(id); k < end; ++k) {
      sums[attribute.slot * places + model_.rows.cells[k]] += model_.weights[k];
      largest = std::max(largest, std::abs(model_.weights[k]));
    }
    return largest;
  }

  double add_gram(Attribute::Family family, std::uint8_t length, std::uint32_t value,
                  Sums<row_size>& sums) const {
    double largest = 0;
    for (std::uint8_t slot = length - 1; slot < 5; ++slot)
      largest = std::max(largest, add_weights({family, length, slot, value}, sums));
    return largest;
  }

  /// For two scripts that the corpus never has in a row. A small one may lack digits altogether.
  static void add_custom(std::size_t first, std::size_t second, Sums<row_size>& sums) {
    constexpr double firmness = 8;
    constexpr std::size_t own_slot = 2;
    const std::optional<bool> parts = scripts_part_words(first, second);
    if (!parts) return;
    for (const Place place : {ends, single})
      sums.at(own_slot * places + place) += *parts ? firmness : -firmness;
  }

  [[nodiscard]] std::vector<std::int16_t> script_rows() const {
    constexpr std::uint32_t base = Characters::script_count;
    std::vector<std::int16_t> table;
    for (std::uint32_t gram = 0; gram < base * base * base; ++gram) {
      Sums<row_size> sums{};
      add_gram(Attribute::script_gram, 1, gram / (base * base), sums);
      if (add_gram(Attribute::script_gram, 2, gram / base, sums) == 0)
        add_custom(gram / (base * base), gram / base % base, sums);
      add_gram(Attribute::script_gram, 3, gram, sums);
      append_rounded(sums, table);
    }
    return table;
  }

  /// A node without weights of its own shares its parent's row.
  std::size_t row_of(std::uint32_t node, std::size_t length, std::size_t parent_row) {
    Sums<row_size> sums{};
    if (length > longest_gram ||
        add_gram(Attribute::gram, length, node, sums) <= (length == longest_gram ? negligible : 0))
      return parent_row;
    for (std::size_t i = 0; i < row_size; ++i)
      sums.at(i) += rows_[parent_row * row_size + i] / resolution;
    append_rounded(sums, rows_);
    return rows_.size() / row_size - 1;
  }

  std::size_t kind_of(std::uint32_t node, std::size_t characters) {
    known_.list_tags(node, std::nullopt, tags_);
    if (tags_.empty()) return 0;
    const std::uint8_t length = Attribute::word_length(characters);
    const std::array texts{tag_texts_.intern(known_.dictionary_tags(node, false)),
                           tag_texts_.intern(known_.dictionary_tags(node, true))};
    const auto [found, is_new] = kinds_.try_emplace({length, texts[1], tags_}, kinds_.size() + 1);
    if (!is_new) return found->second;
    Sums<word_row_size> sums{};
    for (const std::uint32_t tag : tags_) {
      for (const std::uint8_t slot : {0, 1, 2})
        add_weights({Attribute::word, length, slot, tag}, sums);
    }
    append_rounded(sums, word_rows_);
    kind_tags_.insert(kind_tags_.end(), texts.begin(), texts.end());
    return found->second;
  }

  /// Fills in all but the keys, and marks the nodes that lead to something.
  void describe_nodes() {
    const GrowingTrie& trie = known_.trie;
    nodes_.resize(trie.size());
    needed_.resize(trie.size());
    std::vector<std::uint16_t> lengths(trie.size());
    for (std::uint32_t id = 1; id < trie.size(); ++id) {
      if (id % poll_interval == 1) InterruptScope::poll();
      const std::uint32_t parent = trie.parent(id);
      lengths[id] = lengths[parent] + 1;
      const std::uint64_t row = row_of(id, lengths[id], nodes_[parent].row());
      const std::uint64_t kind = kind_of(id, lengths[id]);
      if (row >> Node::row_bits != 0 || kind >> Node::kind_bits != 0 ||
          id >> (Node::parent_bits - 1) != 0) {
        throw InputError(
            "the corpus and dictionaries have too many distinct words or tags for a segmenter");
      }
      nodes_[id] = {kind << Node::key_bits, std::uint64_t{known_.store_entries(id)} << 32U | row};
      needed_[id] = kind != 0 || row != nodes_[parent].row();
    }
    for (std::uint32_t id = trie.size() - 1; id > 0; --id) {
      if (!needed_[id]) continue;
      needed_[trie.parent(id)] = true;
      nodes_[trie.parent(id)].payload |= Node::child_bit(trie.code(id));
    }
  }

  /// The short strings go in first, so that the commonest look-ups take one probe.
  [[nodiscard]] std::vector<std::uint64_t> place_nodes() const {
    const GrowingTrie& trie = known_.trie;
    const std::size_t slots =
        static_cast<std::size_t>(std::ranges::count(needed_, true)) * 4 / 3 + 2;
    std::vector<std::uint64_t> table(2 * slots);
    std::vector<std::uint32_t> numbers(trie.size());
    for (const bool is_first_round : {true, false}) {
      for (std::uint32_t id = 1; id < trie.size(); ++id) {
        if (id % poll_interval == 1) InterruptScope::poll();
        const std::uint32_t parent = trie.parent(id);
        if (!needed_[id] || is_first_round != (parent == 0 || trie.parent(parent) == 0)) continue;
        const std::uint64_t key = Node::key_of(numbers[parent], trie.code(id));
        std::size_t slot = Node::home(key, slots);
        while (table[2 * slot] != 0) slot = slot + 1 == slots ? 0 : slot + 1;
        table[2 * slot] = nodes_[id].key_and_kind | key;
        table[2 * slot + 1] = nodes_[id].payload;
        numbers[id] = slot + 1;
      }
    }
    return table;
  }

  const ModelData& model_;
  KnownWords& known_;
  std::vector<Node> nodes_;
  std::vector<bool> needed_;
  std::vector<std::int16_t> rows_ = std::vector<std::int16_t>(row_size);
  std::vector<std::int16_t> word_rows_ = std::vector<std::int16_t>(word_row_size);
  std::map<std::tuple<std::uint8_t, std::uint32_t, std::vector<std::uint32_t>>, std::size_t> kinds_;
  /// For each kind, its coarse and its fine tags among `tag_texts_`.
  std::vector<std::uint32_t> kind_tags_ = {0, 0};
  StringTable tag_texts_;
  std::vector<std::uint32_t> tags_;
};

}  // namespace

std::string compile(const Model& model, KnownWords& known) { return Compiler(model, known).run(); }

}  // namespace suitei::crf::boundary
