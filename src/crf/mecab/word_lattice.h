#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "crf/mecab/dictionary.h"

namespace suitei::crf::mecab {

/// Why a word is a candidate.
enum class Origin : std::uint8_t {
  known,
  unknown,       ///< By char.def, where no known word starts.
  beside_known,  ///< By char.def, though one does.
  guessed,       ///< An AddedWord that may be right, with the entries of an unknown word.
  required,      ///< The same, for one that is known to be right.
  added,         ///< An AddedWord, with an entry of its own.
  boundary,      ///< The nodes before and after the text.
};

/// One candidate word. Places are bytes of the text.
struct Node {
  const Entry* entry = nullptr;
  /// The least cost of a path from the start through this word.
  std::int64_t best_cost = 0;
  /// The entry's, with any changes.
  std::int32_t cost = 0;
  /// Where the word before ends; spaces lie from there to `begin`.
  std::uint32_t from = 0;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  /// The node before on that best path.
  std::uint32_t previous = 0;
  /// The next in the list of the nodes that end where this does.
  std::uint32_t next_ending = 0;
  /// The entry's, kept here so that a comparison of paths need not follow the pointer.
  std::uint16_t right_id = 0;
  /// That of the word's first character.
  std::uint8_t category = 0;
  Origin origin = Origin::boundary;
  /// For a known word, which of Dictionary::known_words() has it.
  std::uint8_t table = 0;
};

/// Indices of nodes, from the one before the text to the one after it.
using WordPath = std::vector<std::uint32_t>;

/// A word that the lattice must have. Without an entry, the dictionary's words at that place serve,
/// or if there is none, its unknown words.
struct AddedWord {
  std::size_t begin = 0;
  std::size_t end = 0;
  const Entry* entry = nullptr;
  /// Taken off the cost of each node that serves.
  int discount = 0;
  /// That of its unknown words.
  Origin origin = Origin::required;
};

/// Changes the costs of words by their context.
class WordCosts {
 public:
  static constexpr int left_out = std::numeric_limits<int>::max();

  virtual ~WordCosts() = default;
  /// Sets the whole cost of each entry as the word `place`, or `left_out`.
  virtual void price(const Node& place, std::span<const Entry> entries, int* costs) const = 0;
};

/// All the ways to cut a text into a dictionary's words, known and unknown. A path costs the sum of
/// its words' costs and of the connections between them. One lattice serves one thread, and keeps
/// its memory from text to text.
class WordLattice {
 public:
  /// A run of like characters makes one unknown word only if at most `longest_group` follow its
  /// first.
  explicit WordLattice(std::size_t longest_group = 24);

  /// Finds the nodes, and the best path to each. The dictionary, the text and the added entries
  /// must outlive their use. The added words come in the order of their starts.
  void load(const Dictionary& dictionary, std::string_view text, const WordCosts* costs = nullptr,
            std::span<const AddedWord> added = {});

  [[nodiscard]] std::string_view text() const { return text_; }
  /// Ordered by `from`, so each comes after all that may stand before it.
  [[nodiscard]] std::span<const Node> nodes() const { return nodes_; }

  /// Empty for an entry that is not the dictionary's.
  [[nodiscard]] const char* fields(const Node& node) const {
    if (node.origin == Origin::known)
      return dictionary_->known_words()[node.table].fields(*node.entry);
    return node.origin < Origin::added ? dictionary_->unknown_words().fields(*node.entry) : "";
  }

  [[nodiscard]] int connection_cost(std::size_t right_id, std::size_t left_id) const {
    return dictionary_->connections().costs_into(left_id)[right_id];
  }
  [[nodiscard]] int connection_cost(const Node& before, const Node& after) const {
    return connection_cost(before.right_id, after.entry->left_id);
  }

  /// Calls `visit(index)` for each node that ends at this byte.
  template <class Visit>
  void for_each_ending(std::size_t end, Visit visit) const {
    for (std::uint32_t at = endings_[end]; at != none; at = nodes_[at].next_ending) visit(at);
  }

  /// Of equal paths it takes the one that MeCab takes.
  void best_path(WordPath& path) const;

  /// Calls `visit` with the `count` cheapest paths, or with all if there are fewer, cheapest first.
  void for_best_paths(std::size_t count, const std::function<void(const WordPath&)>& visit) const;

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  struct Run {
    std::size_t end;
    std::size_t characters;
  };
  [[nodiscard]] Run run_like(CharacterClass kind, std::size_t from, std::size_t most) const;

  void look_ahead(std::size_t begin);
  void gather_arrivals(std::size_t from);
  void add_candidates(std::size_t from);
  void add_known(Node place);
  void add_unknown(Node place, CharacterTable::Character first, bool has_known);
  void add_given(Node place, const AddedWord& word, std::size_t first_node);
  void connect(std::span<const Entry> entries);
  void add(const Node& place, std::span<const Entry> entries);

  std::size_t longest_group_;
  const Dictionary* dictionary_ = nullptr;
  CharacterClass space_{};
  const WordCosts* costs_ = nullptr;
  /// Those that do not start before the place in hand.
  std::span<const AddedWord> added_;

  std::string_view text_;
  std::vector<Node> nodes_;
  /// By place: the first node of the list of those that end there.
  std::vector<std::uint32_t> endings_;

  /// The known words that start in a window of the text, as a list for each byte of it.
  struct KnownWord {
    std::span<const Entry> entries;
    std::uint32_t table;
    std::uint32_t end;
    std::uint32_t next;
  };
  std::size_t window_begin_ = 0;
  std::vector<std::uint32_t> first_known_;
  std::vector<KnownWord> known_;
  std::vector<WordTable::Match> matches_;

  /// The nodes that end at the place in hand. A key is a best cost, with the arrival's own index in
  /// the low bits, so that one minimum finds both and ties go to the first.
  struct Arrival {
    std::int64_t key;
    std::uint32_t right_id;
    std::uint32_t node;
  };
  std::vector<Arrival> arrivals_;
  std::size_t arrival_count_ = 0;
  /// For each entry of the word in hand: the key of its best way in, and its own cost.
  std::array<std::int64_t, 256> ways_in_{};
  std::array<int, 256> prices_{};
};

}  // namespace suitei::crf::mecab
