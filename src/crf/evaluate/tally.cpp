#include "crf/evaluate/tally.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "crf/features/resources.h"

namespace suitei::crf {
namespace {

constexpr double least_probability = 1e-15;
constexpr std::size_t reliability_bins = 15;
constexpr std::size_t coverage_steps = 100;
constexpr std::size_t kept_mistakes = 50;
constexpr std::size_t context_words = 6;

double outcome(double probability, bool is_right) { return is_right ? probability : -probability; }

std::size_t count_right(std::span<const double> outcomes) {
  return std::ranges::count_if(outcomes, [](double x) { return !std::signbit(x); });
}

std::vector<ConfidenceGroup> coverage_of(std::vector<double> outcomes) {
  std::ranges::sort(outcomes, std::greater{}, [](double x) { return std::abs(x); });
  std::vector<ConfidenceGroup> groups;
  std::size_t kept = 0;
  std::size_t right = 0;
  for (std::size_t step = 1; step <= coverage_steps; ++step) {
    std::size_t end = outcomes.size() * step / coverage_steps;
    if (end <= kept) continue;
    const double threshold = std::abs(outcomes[end - 1]);
    while (end < outcomes.size() && std::abs(outcomes[end]) == threshold) ++end;
    right += count_right(std::span(outcomes).subspan(kept, end - kept));
    kept = end;
    groups.push_back({kept, threshold, static_cast<double>(right) / static_cast<double>(kept)});
  }
  return groups;
}

}  // namespace

Tally::Tally(const Model& model, bool has_words)
    : has_probabilities_(true),
      entities_(has_words ? model.feature_template().resources().entities : nullptr) {
  for (const std::string& label : model.labels()) static_cast<void>(label_id(label));
}

std::size_t Tally::label_id(std::string_view name) {
  const std::size_t id = labels_.intern(name);
  if (id == totals_.labels.size()) {
    totals_.labels.push_back({std::string(name)});
    scheme_.add_label(name);
  }
  return id;
}

void Tally::add(std::span<const Verdict> verdicts, const Subject& subject) {
  std::size_t scored = 0;
  std::size_t right = 0;
  for (std::size_t t = 0; t < verdicts.size(); ++t) {
    const Verdict& verdict = verdicts[t];
    if (verdict.gold == Verdict::unlabelled) continue;
    ++scored;
    ++totals_.labels[verdict.gold].gold;
    ++totals_.labels[verdict.predicted].predicted;
    const bool is_right = verdict.predicted == verdict.gold;
    if (is_right) {
      ++right;
      ++totals_.labels[verdict.gold].correct;
    } else {
      ++errors_[{verdict.gold, verdict.predicted}];
    }
    if (!has_probabilities_) continue;
    loss_ -= std::log(std::clamp(verdict.gold_probability, least_probability, 1.0));
    top_outcomes_.push_back(outcome(verdict.top_probability, verdict.top == verdict.gold));
    predicted_outcomes_.push_back(outcome(verdict.predicted_probability, is_right));
    if (!is_right) add_mistake(verdicts, t, subject);
  }
  totals_.tokens += scored;
  totals_.correct_tokens += right;
  // An empty sequence is trivially right; one with no gold label says nothing.
  if (scored > 0 || verdicts.empty()) {
    ++totals_.sequences;
    totals_.correct_sequences += right == scored ? 1 : 0;
  }
  if (scheme_.types() > 0) add_entities(verdicts, subject);
  ++position_;
}

void Tally::add_entities(std::span<const Verdict> verdicts, const Subject& subject) {
  Path gold;
  Path predicted;
  for (const Verdict& verdict : verdicts) {
    gold.push_back(verdict.gold == Verdict::unlabelled ? verdict.predicted : verdict.gold);
    predicted.push_back(verdict.predicted);
  }
  std::vector<EntitySpan> wanted = scheme_.entities(gold);
  std::vector<EntityTally::Found> found;
  if (subject.entities == nullptr) {
    for (const EntitySpan& span : scheme_.entities(predicted)) found.push_back({span});
  } else {
    for (const auto& [type, begin, end, probability] : *subject.entities)
      found.push_back({{scheme_.type_id(type), begin, end}, probability});
  }

  const auto is_unlabelled = [](const Verdict& verdict) {
    return verdict.gold == Verdict::unlabelled;
  };
  const bool lacks_types = subject.document != nullptr && !subject.document->unknown_types.empty();
  const bool lacks_labels = !lacks_types && std::ranges::any_of(verdicts, is_unlabelled);
  const auto is_unscored = [&](const EntitySpan& span) {
    if (lacks_types)
      return std::ranges::count(subject.document->unknown_types, scheme_.type_name(span.type)) > 0;
    if (!lacks_labels) return false;
    // An entity's bounds depend on the labels beside it too.
    const std::size_t begin = std::max<std::size_t>(span.begin, 1) - 1;
    return std::ranges::any_of(
        verdicts.subspan(begin, std::min(span.end + 1, verdicts.size()) - begin), is_unlabelled);
  };
  const Sequence* const sequence = subject.sequence;
  const bool has_text = sequence != nullptr && sequence->has_text();
  const auto keep_scored = [&](auto& spans) {
    std::erase_if(spans, is_unscored);
    for (EntitySpan& span : spans) {
      if (has_text)
        span = {span.type, sequence->extent(span.begin).begin, sequence->extent(span.end - 1).end};
    }
  };
  keep_scored(wanted);
  keep_scored(found);
  if (has_text && sequence->spans() && !lacks_labels) {
    wanted.clear();
    for (const auto& [bytes, type] : *sequence->spans())
      wanted.push_back({scheme_.type_id(type), bytes.begin, bytes.end});
    std::erase_if(wanted, is_unscored);
  }
  const bool is_exact =
      entities_.add(wanted, found, {scheme_, sequence, position_, subject.fills_file()});
  if (lacks_types || lacks_labels) return;
  ++totals_.complete_sequences;
  totals_.exact_sequences += is_exact ? 1 : 0;
}

void Tally::add_mistake(std::span<const Verdict> verdicts, std::size_t token,
                        const Subject& subject) {
  const Sequence* const sequence = subject.sequence;
  const Verdict& verdict = verdicts[token];
  std::vector<Mistake>& mistakes = totals_.mistakes;
  const auto place = std::ranges::upper_bound(mistakes, verdict.predicted_probability,
                                              std::greater{}, &Mistake::confidence);
  if (place == mistakes.end() && mistakes.size() == kept_mistakes) return;
  Mistake mistake{position_, token, totals_.labels[verdict.gold].name,
                  totals_.labels[verdict.predicted].name, verdict.predicted_probability};
  const std::size_t end =
      sequence == nullptr ? 0 : std::min(token + context_words + 1, verdicts.size());
  for (std::size_t t = token - std::min(token, context_words); t < end; ++t) {
    if (sequence->columns().count(t) == 0) continue;
    if (t == token) {
      mistake.word = sequence->word(t);
    } else {
      (t < token ? mistake.before : mistake.after).emplace_back(sequence->word(t));
    }
  }
  if (subject.document != nullptr) {
    mistake.file = sequence->file();
    mistake.line = line_at(*sequence, sequence->extent(token).begin, subject.fills_file());
  }
  mistakes.insert(place, std::move(mistake));
  if (mistakes.size() > kept_mistakes) mistakes.pop_back();
}

Evaluation Tally::result() const {
  Evaluation result = totals_;
  if (scheme_.marks_entities()) entities_.fill(result, scheme_);

  auto pairs = errors_;
  for (std::size_t label = 0; label < result.labels.size(); ++label) {
    if (result.labels[label].correct > 0) pairs[{label, label}] = result.labels[label].correct;
  }
  for (const auto& [pair, tokens] : pairs) {
    result.confusions.push_back({pair.first, pair.second, tokens});
  }

  if (!has_probabilities_) {
    result.log_loss = result.calibration_error = std::numeric_limits<double>::quiet_NaN();
    return result;
  }
  const auto tokens = static_cast<double>(std::max<std::size_t>(result.tokens, 1));
  result.log_loss = loss_ / tokens;
  result.reliability = reliability_of(top_outcomes_, reliability_bins);
  result.calibration_error = calibration_error_of(result.reliability);
  result.coverage = coverage_of(predicted_outcomes_);
  return result;
}

}  // namespace suitei::crf
