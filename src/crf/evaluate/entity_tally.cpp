#include "crf/evaluate/entity_tally.h"

#include <algorithm>

#include "crf/features/word_forms.h"
#include "crf/text/words.h"

namespace suitei::crf {
namespace {

constexpr std::size_t kept_examples = 20;

/// A span that the file gave may run on into the next piece of its document.
Extent within_text(const EntitySpan& span, const Sequence& sequence) {
  return {span.begin, std::min(span.end, sequence.text().size())};
}

Range tokens_touching(const EntitySpan& span, const Sequence& sequence) {
  if (!sequence.has_text()) return {span.begin, span.end};
  Range tokens;
  while (tokens.begin + 1 < sequence.size() && sequence.extent(tokens.begin).end <= span.begin)
    ++tokens.begin;
  for (tokens.end = tokens.begin + 1;
       tokens.end < sequence.size() && sequence.extent(tokens.end).begin < span.end;)
    ++tokens.end;
  return tokens;
}

EntityError in_context(const EntitySpan* gold, const EntitySpan* predicted,
                       const EntityTally::Place& place) {
  const Sequence& sequence = *place.sequence;
  const Range a = tokens_touching(gold != nullptr ? *gold : *predicted, sequence);
  const Range b = tokens_touching(predicted != nullptr ? *predicted : *gold, sequence);
  const Excerpt excerpt(sequence, {std::min(a.begin, b.begin), std::max(a.end, b.end)});
  const auto located = [&](const EntitySpan* span) -> std::optional<Span> {
    if (span == nullptr) return std::nullopt;
    return Span{sequence.has_text() ? excerpt.of_bytes({span->begin, span->end})
                                    : excerpt.of_tokens({span->begin, span->end}),
                std::string(place.scheme.type_name(span->type))};
  };
  return {std::string(sequence.file()),
          sequence.line(),
          place.position,
          excerpt.text(),
          located(gold),
          located(predicted)};
}

}  // namespace

std::optional<bool> EntityTally::was_seen(const EntitySpan& span, const Place& place) const {
  if (!trained_) return std::nullopt;
  const Sequence& sequence = *place.sequence;
  return std::ranges::binary_search(
      *trained_, entity_hash(sequence.has_text() ? within_text(span, sequence).of(sequence.text())
                                                 : sequence.words(span.begin, span.end)));
}

void EntityTally::count(std::size_t Score::* counter, const EntitySpan& span,
                        std::optional<bool> seen) {
  ++(by_type_[span.type].*counter);
  if (seen) ++(by_novelty_[*seen ? 0 : 1].*counter);
}

void EntityTally::add_error(ErrorKind kind, const EntitySpan* gold, const EntitySpan* predicted,
                            const Place& place) {
  const std::optional<bool> seen = was_seen(gold != nullptr ? *gold : *predicted, place);
  ErrorGroup& group = errors_.try_emplace({kind, seen}, ErrorGroup{kind, seen}).first->second;
  if (++group.count <= kept_examples && place.sequence != nullptr)
    group.examples.push_back(in_context(gold, predicted, place));
}

void EntityTally::add(std::span<const EntitySpan> gold, std::span<const EntitySpan> predicted,
                      const Place& place) {
  by_type_.resize(place.scheme.types());
  const auto first_touching = [&](const EntitySpan& span) -> std::size_t {
    return std::ranges::upper_bound(predicted, span.begin, {}, &EntitySpan::end) -
           predicted.begin();
  };
  enum class Use : std::uint8_t { none, right, wrong };
  std::vector<Use> uses(predicted.size());
  std::vector<const EntitySpan*> unfound;
  for (const EntitySpan& span : gold) {
    const std::optional<bool> seen = was_seen(span, place);
    count(&Score::gold, span, seen);
    if (const std::size_t i = first_touching(span); i < predicted.size() && predicted[i] == span) {
      count(&Score::correct, span, seen);
      uses[i] = Use::right;
    } else {
      unfound.push_back(&span);
    }
  }
  for (const EntitySpan* span : unfound) {
    const EntitySpan* partner = nullptr;
    for (std::size_t i = first_touching(*span);
         i < predicted.size() && predicted[i].begin < span->end; ++i) {
      if (uses[i] == Use::right) continue;
      uses[i] = Use::wrong;
      if (partner == nullptr) partner = &predicted[i];
    }
    const bool same_bounds =
        partner != nullptr && partner->begin == span->begin && partner->end == span->end;
    const ErrorKind overlap = same_bounds ? ErrorKind::type : ErrorKind::boundary;
    add_error(partner == nullptr ? ErrorKind::missed : overlap, span, partner, place);
  }
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    count(&Score::predicted, predicted[i], was_seen(predicted[i], place));
    if (uses[i] == Use::none) add_error(ErrorKind::spurious, nullptr, &predicted[i], place);
  }
}

void EntityTally::fill(Evaluation& evaluation, const EntityScheme& scheme) const {
  evaluation.entities = by_type_;
  evaluation.entities.resize(scheme.types());
  for (std::size_t type = 0; type < scheme.types(); ++type)
    evaluation.entities[type].name = scheme.type_name(type);
  for (const auto& [key, group] : errors_) evaluation.entity_errors.push_back(group);
  if (trained_) evaluation.entities_by_novelty.assign(by_novelty_.begin(), by_novelty_.end());
}

}  // namespace suitei::crf
