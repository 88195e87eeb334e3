#include "crf/entities/nested_spans.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "crf/entities/corpus_parts.h"
#include "crf/features/attribute_list.h"
#include "crf/features/parent_attributes.h"
#include "crf/features/resources.h"
#include "crf/text/span_labels.h"

namespace suitei::crf {
namespace {

Range tokens_within(const Sequence& piece, Extent bytes) {
  const auto all = std::views::iota(std::size_t{0}, piece.size());
  return {*std::ranges::partition_point(
              all, [&](std::size_t t) { return piece.extent(t).end <= bytes.begin; }),
          *std::ranges::partition_point(
              all, [&](std::size_t t) { return piece.extent(t).begin < bytes.end; })};
}

/// The state of token `t` in an entity. Its type gets all its states, as LabelStates expects.
std::uint32_t state_in(Range entity, const std::string& type, std::size_t t, CorpusData& corpus) {
  const bool hides_ends = corpus.features.resources().hides_ends;
  const std::string_view roles = hides_ends ? "BISE" : "BI";
  const auto state = [&](char role) { return corpus.labels.intern(std::string{role, '-'} + type); };
  std::ranges::for_each(roles, state);
  return state(roles[(t == entity.begin ? 0 : 1) + (hides_ends && t + 1 == entity.end ? 2 : 0)]);
}

}  // namespace

bool has_overlaps(std::span<const Document> documents) {
  std::vector<Extent> extents;
  return std::ranges::any_of(documents, [&](const Document& document) {
    if (!document.spans) return false;
    extents.clear();
    for (const Span& span : *document.spans) extents.push_back(span.bytes);
    std::ranges::sort(extents);
    return std::ranges::adjacent_find(
               extents, [](Extent a, Extent b) { return b.begin < a.end; }) != extents.end();
  });
}

void NestedSpans::add(const Sequence& piece, std::size_t position) {
  if (!piece.spans() || piece.spans()->empty()) return;
  Piece& kept = pieces_[position];
  bool is_complete = true;
  for (std::size_t t = 0; t < piece.size(); ++t) {
    kept.words.add_token().add_column(piece.columns().at(t, 0));
    is_complete = is_complete && piece.labels().count(t) > 0;
  }
  for (const auto& [parent, children, depth] : span_families(*piece.spans())) {
    // In a text that is partly labelled, nobody has said that a span has none inside it.
    const Range tokens = tokens_within(piece, parent.bytes);
    if (tokens.begin >= tokens.end || (children.empty() && !is_complete)) continue;
    Family& family = kept.families.emplace_back(Family{{tokens, parent.type}, {}, depth});
    for (const Span& child : children) {
      const Range own = tokens_within(piece, child.bytes);
      family.children.push_back({own, child.type});
      depth_ = std::max(depth_, depth + 1);
      overhang_ = std::max({overhang_, tokens.begin - std::min(tokens.begin, own.begin),
                            own.end - std::min(own.end, tokens.end)});
    }
  }
}

bool NestedSpans::has(std::size_t position, Range tokens, std::string_view type) const {
  const auto piece = pieces_.find(position);
  return piece != pieces_.end() &&
         std::ranges::any_of(piece->second.families, [&](const Family& family) {
           const Member& span = family.parent;
           return span.tokens.begin == tokens.begin && span.tokens.end == tokens.end &&
                  span.type == type;
         });
}

void NestedSpans::add_family(const Family& family, const Sequence& words,
                             const EncodedTokens& shard, std::size_t sequence,
                             CorpusData& to) const {
  const Member& parent = family.parent;
  for (auto [t, end] = tokens_around(parent.tokens, overhang_, words.size()); t < end; ++t) {
    copy_attributes(shard, shard.tokens_of(sequence).begin + t, to);
    for (const std::string& name : parent_attributes(words, parent.tokens, parent.type, t))
      to.add_occurrence(to.add_attribute(name, hash_string(name), pairs_with_label, no_rule),
                        parent_attribute_value);
    to.token_starts.push_back(to.occurrences.size());
    const auto child = std::ranges::upper_bound(
        family.children, t, {}, [](const Member& member) { return member.tokens.end; });
    const bool is_inside = child != family.children.end() && child->tokens.begin <= t;
    to.gold.push_back(is_inside ? state_in(child->tokens, child->type, t, to)
                                : to.labels.intern("O"));
  }
  end_sequence(to, shard.sequence_weights[sequence]);
}

Corpus NestedSpans::corpus(const CorpusData& prepared) const {
  Corpus result = empty_corpus_like(prepared);
  CorpusData& to = result.data();
  to.labels = {};
  to.labels.intern("O");
  for_each_encoded(prepared, [&](std::size_t position, const EncodedTokens& shard, std::size_t i) {
    const auto piece = pieces_.find(position);
    if (piece == pieces_.end()) return;
    for (const Family& family : piece->second.families) {
      if (family.depth < depth_) add_family(family, piece->second.words, shard, i, to);
    }
  });
  return result;
}

}  // namespace suitei::crf
