#include "crf/evaluate/entity_tally.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/random.h"
#include "crf/features/word_forms.h"
#include "crf/text/words.h"

namespace suitei::crf {
namespace {

constexpr std::size_t kept_examples = 20;
constexpr std::size_t entity_bins = 5;

Range tokens_touching(const EntitySpan& span, const Sequence& sequence) {
  if (!sequence.has_text()) return {span.begin, span.end};
  const std::size_t begin = *std::ranges::partition_point(
      std::views::iota(std::size_t{0}, sequence.size() - 1),
      [&](std::size_t t) { return sequence.extent(t).end <= span.begin; });
  std::size_t end = begin + 1;
  while (end < sequence.size() && sequence.extent(end).begin < span.end) ++end;
  return {begin, end};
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
          line_at(sequence, (gold != nullptr ? gold : predicted)->begin, place.fills_file),
          place.position,
          excerpt.text(),
          located(gold),
          located(predicted)};
}

}  // namespace

std::vector<ConfidenceGroup> reliability_of(std::vector<double> outcomes, std::size_t bins) {
  // Stable, as sorting ties by their outcome would make a calibrated model look otherwise.
  std::ranges::stable_sort(outcomes, {}, [](double x) { return std::abs(x); });
  std::vector<ConfidenceGroup> groups;
  for (std::span<const double> left = outcomes; !left.empty(); --bins) {
    const std::span<const double> bin = left.first((left.size() + bins - 1) / bins);
    double confidence = 0;
    double right = 0;
    for (const double x : bin) {
      confidence += std::abs(x);
      right += std::signbit(x) ? 0 : 1;
    }
    const auto size = static_cast<double>(bin.size());
    groups.push_back({bin.size(), confidence / size, right / size});
    left = left.subspan(bin.size());
  }
  return groups;
}

double calibration_error_of(std::span<const ConfidenceGroup> bins) {
  double count = 0;
  for (const ConfidenceGroup& bin : bins) count += static_cast<double>(bin.tokens);
  double error = 0;
  for (const ConfidenceGroup& bin : bins)
    error += std::abs(bin.confidence - bin.accuracy) * static_cast<double>(bin.tokens) / count;
  return error;
}

std::uint64_t line_at(const Sequence& sequence, std::size_t byte, bool fills_file) {
  return sequence.line() +
         (fills_file ? std::ranges::count(sequence.text().substr(0, byte), '\n') : 0);
}

std::optional<bool> EntityTally::was_seen(const EntitySpan& span, const Place& place) const {
  if (!trained_) return std::nullopt;
  const Sequence& sequence = *place.sequence;
  return std::ranges::binary_search(
      *trained_, entity_hash(sequence.has_text() ? Extent{span.begin, span.end}.of(sequence.text())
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
  Errors& errors = errors_.try_emplace({kind, seen}, Errors{{kind, seen}}).first->second;
  if (std::exchange(errors.latest_position, place.position) != place.position)
    errors.count_at_latest = 0;
  const std::pair key(errors.count_at_latest++, mix_bits(++errors.group.count));
  auto& examples = errors.examples;
  if (examples.size() == kept_examples && key < examples.rbegin()->first)
    examples.erase(std::prev(examples.end()));
  if (examples.size() < kept_examples && place.sequence != nullptr)
    examples.emplace(key, in_context(gold, predicted, place));
}

bool EntityTally::add(std::span<const EntitySpan> gold, std::span<const Found> predicted,
                      const Place& place) {
  by_type_.resize(place.scheme.types());
  // By predicted entity: the farthest end of it and those before it.
  std::vector<std::size_t> reaches;
  reaches.reserve(predicted.size());
  for (const Found& found : predicted)
    reaches.push_back(std::max(found.end, reaches.empty() ? 0 : reaches.back()));
  const auto for_each_touching = [&](const EntitySpan& span, const auto& visit) {
    for (std::size_t i = std::ranges::upper_bound(reaches, span.begin) - reaches.begin();
         i < predicted.size() && predicted[i].begin < span.end; ++i) {
      if (predicted[i].end > span.begin) visit(i);
    }
  };
  enum class Use : std::uint8_t { none, right, wrong };
  std::vector<Use> uses(predicted.size());
  std::vector<const EntitySpan*> unfound;
  for (const EntitySpan& span : gold) {
    const std::optional<bool> seen = was_seen(span, place);
    count(&Score::gold, span, seen);
    unfound.push_back(&span);
    for_each_touching(span, [&](std::size_t i) {
      if (span != predicted[i]) return;
      count(&Score::correct, span, seen);
      uses[i] = Use::right;
      unfound.pop_back();
    });
  }
  for (const EntitySpan* span : unfound) {
    const EntitySpan* partner = nullptr;
    ErrorKind kind = ErrorKind::missed;
    for_each_touching(*span, [&](std::size_t i) {
      if (uses[i] == Use::right) return;
      uses[i] = Use::wrong;
      const bool same_bounds = predicted[i].begin == span->begin && predicted[i].end == span->end;
      if (partner != nullptr && !same_bounds) return;
      partner = &predicted[i];
      kind = same_bounds ? ErrorKind::type : ErrorKind::boundary;
    });
    add_error(kind, span, partner, place);
  }
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const Found& found = predicted[i];
    count(&Score::predicted, found, was_seen(found, place));
    if (uses[i] == Use::none) add_error(ErrorKind::spurious, nullptr, &found, place);
    if (found.probability)
      outcomes_.push_back(uses[i] == Use::right ? *found.probability : -*found.probability);
  }
  return unfound.empty() && predicted.size() == gold.size();
}

void EntityTally::fill(Evaluation& evaluation, const EntityScheme& scheme) const {
  evaluation.entities = by_type_;
  evaluation.entities.resize(scheme.types());
  for (std::size_t type = 0; type < scheme.types(); ++type)
    evaluation.entities[type].name = scheme.type_name(type);
  for (const auto& [key, errors] : errors_) {
    std::vector<EntityError>& examples =
        evaluation.entity_errors.emplace_back(errors.group).examples;
    for (const auto& [rank, example] : errors.examples) examples.push_back(example);
    std::ranges::stable_sort(examples, {}, &EntityError::sequence);
  }
  if (trained_) evaluation.entities_by_novelty.assign(by_novelty_.begin(), by_novelty_.end());

  if (outcomes_.empty()) return;
  evaluation.entity_reliability = reliability_of(outcomes_, entity_bins);
  for (const double threshold : {0.0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99}) {
    Score score{.name = {}, .gold = evaluation.all_entities().value_or(Score{}).gold};
    for (const double outcome : outcomes_) {
      score.predicted += std::abs(outcome) >= threshold ? 1 : 0;
      score.correct += !std::signbit(outcome) && outcome >= threshold ? 1 : 0;
    }
    evaluation.entity_thresholds.push_back({threshold, score});
  }
}

}  // namespace suitei::crf
