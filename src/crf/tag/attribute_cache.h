#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/team.h"
#include "crf/features/view_table.h"
#include "crf/scores/potentials.h"
#include "crf/tag/attribute_finder.h"

namespace suitei::crf {

/// Finds the attributes that a model's template makes, mostly without spelling them out.
///
/// Rules that read the same pattern of words, wherever it lies from their token, share a node: a
/// table from those words to the rules' attribute ids. Text repeats itself, so a token costs a few
/// small look-ups in place of one in the whole model for each rule. Memory is bounded: a full table
/// starts again. It serves one thread at a time.
///
/// Where several rules read one word at one offset, their weights can be added up once, into a row
/// of scores. The words that are met first, and so the frequent ones, keep their rows.
class AttributeCache {
 public:
  /// `model` must outlive this. The built-in features have two sets of rules; see builtin.h.
  /// Rows are added up only with `potentials`, which must have no edges.
  explicit AttributeCache(const ModelData& model, bool by_characters = false,
                          const Potentials* potentials = nullptr);
  ~AttributeCache();
  AttributeCache(const AttributeCache&) = delete;
  AttributeCache& operator=(const AttributeCache&) = delete;

  /// Whether the template reads only nearby words, and those around the tokens have just the usual
  /// columns. Ready-made attributes are left to the caller.
  [[nodiscard]] bool serves(const Sequence& sequence, Range tokens) const;

  /// For each of the tokens and each rule that is in no sum, the attribute's id or
  /// StringIndex::absent. Valid until the next call, which may take up to 2^19 tokens.
  [[nodiscard]] std::span<const std::uint32_t> find(const Sequence& sequence, Range tokens);

  [[nodiscard]] bool has_sums() const { return !sums_.empty(); }
  /// After find(): adds the other rules' scores, a padded row for each of its tokens.
  void add_sums(std::span<double> scores);

 private:
  struct Node;
  /// Where a rule's id is kept.
  struct Place {
    std::size_t node;
    /// Of the pattern's first word from the token.
    int offset;
    std::size_t index;
  };
  /// Rules with one node and offset. Its own place holds where its row is kept.
  struct Sum : Place {
    std::vector<std::size_t> rules;
  };

  [[nodiscard]] bool place_rules();
  void choose_sums();
  [[nodiscard]] std::uint32_t& kept(const Place& place, std::size_t t);
  [[nodiscard]] const double* add_up(const Sum& sum, std::size_t t, double* scratch);
  [[nodiscard]] std::size_t node_for(std::size_t left, std::size_t right, int distance);
  void forget_if_full();
  void prefetch_words(Node& node, const Sequence& sequence, Range tokens) const;
  void number_words(Node& node, const Sequence& sequence, Range tokens) const;
  void prefetch_pairs(Node& node);
  void number_pairs(Node& node);
  void number_entries(const Sequence& sequence, Range tokens);
  [[nodiscard]] std::string_view view_text(const Piece& piece, const Sequence& sequence,
                                           Range tokens, std::size_t t);
  void spell(std::size_t rule, const Sequence& sequence, Range tokens, std::size_t t);

  const ModelData* model_;
  const Potentials* potentials_;
  std::shared_ptr<const TemplateRules> builtin_;
  const TemplateRules* rules_;
  /// The farthest that a rule reads from its token.
  int reach_ = 0;
  /// Children come before their parents.
  std::vector<Node> nodes_;
  /// The nodes of one word, then those of two, and so on.
  std::vector<std::vector<std::size_t>> levels_;
  /// By rule; empty if the template cannot be cached.
  std::vector<Place> places_;
  /// By view: where a word's text is kept.
  std::vector<Place> view_places_;
  std::vector<Sum> sums_;
  std::vector<std::size_t> single_rules_;
  /// Scratch for a row of each sum, and then the kept rows. It never moves.
  AlignedVector<double> rows_;

  std::vector<std::uint32_t> ids_;
  std::vector<std::uint32_t> summed_ids_;
  std::vector<const double*> addends_;
  /// For each name in `missed_`: its index in `ids_`, and where it is kept.
  std::vector<std::pair<std::size_t, std::uint32_t*>> misses_;
  AttributeList missed_;
  ViewTable views_;
  AttributeFinder finder_;
};

}  // namespace suitei::crf
