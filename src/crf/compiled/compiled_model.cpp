#include "crf/compiled/compiled_model.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "crf/compiled/table_builder.h"
#include "crf/features/builtin.h"
#include "crf/features/resources.h"
#include "crf/model/model_data.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

/// The most rules whose prefixes one name can start with. It is 1 if each rule has its own name.
std::size_t prefix_overlap(const Patterns& patterns) {
  std::ptrdiff_t most = 1;
  for (const PatternUse& use : patterns.uses) {
    most = std::max(most, std::ranges::count_if(patterns.uses, [&](const PatternUse& other) {
                      return !patterns.all[other.pattern].steps.empty() &&
                             use.prefix.starts_with(other.prefix);
                    }));
  }
  return most;
}

bool has_binary_attributes(const Sequence& sequence, Range tokens) {
  bool are_binary = true;
  for (auto [t, end] = tokens; t < end; ++t) {
    const std::size_t count = sequence.attributes().count(t);
    are_binary &= count <= CompiledModel::most_attributes;
    for (std::size_t i = 0; sequence.has_values() && i < count; ++i)
      are_binary &= sequence.value(t, i) == 1 || sequence.value(t, i) == 0;
  }
  return are_binary;
}

}  // namespace

// The magnitudes of doubles sort as their upper halves do as integers, whose maximum vectorises.
double largest_weight(const ModelData& model) {
  std::int32_t upper = 0;
  for (const double weight : model.weights) {
    const auto bits = std::bit_cast<std::uint64_t>(std::abs(weight));
    upper = std::max(upper, static_cast<std::int32_t>(bits >> 32U));
  }
  return std::bit_cast<double>(static_cast<std::uint64_t>(upper + 1) << 32U);
}

CompiledModel::CompiledModel(const ModelData& model, double largest_weight, bool by_characters)
    : model_(model), rules_(&model.features.rules()) {
  if (model.columns > limits::crf_columns) return;
  if (rules_->syntax == FeatureTemplate::Syntax::builtin) {
    rules_ = &builtin_.emplace(builtin_rules(
        model.features, builtin_variant(model.features, model.columns, by_characters)));
  }
  // With very many labels a token allows only a few, and a huge weight would blur the others.
  constexpr std::size_t most_labels = 256;
  constexpr double largest_exact_sum = 1 << 16;
  const std::size_t addends = has_template() ? rules_->rules.size() : most_attributes;
  const double largest_sum = static_cast<double>(addends + 1) * largest_weight;
  const auto is_bigram = [](const Rule& rule) {
    return (rule.pairing & pairs_with_transition) != 0;
  };
  gives_scores_ = model.draw_count == 0 && !model.has_edge_attributes &&
                  model.labels.size() <= most_labels && largest_sum <= largest_exact_sum &&
                  std::ranges::none_of(rules_->rules, is_bigram);
  suits_floats_ = gives_scores_ && largest_weight <= lattice::moderate_score;
  width_ = gives_scores_ ? model.labels.size() : rules_->rules.size();
  // With 2^e above any sum, the doubles around 1.5 * 2^e are 2^(e - 52) apart.
  if (gives_scores_) rounder_ = std::ldexp(1.5, std::ilogb(std::max(largest_sum, 1.0)) + 1);

  if (has_template()) {
    patterns_ = Patterns::of(*rules_);
  } else if (gives_scores_ && rules_->syntax == FeatureTemplate::Syntax::none &&
             model.features.resources().sources.empty()) {
    patterns_ = Patterns{.all = {{}}, .uses = {{}}, .columns = {}, .joined = {}};
  }
  if (patterns_) overlap_ = prefix_overlap(*patterns_);
}

bool CompiledModel::serves(const Sequence& sequence, Range tokens) const {
  if (!patterns_) return false;
  if (!has_template()) return has_binary_attributes(sequence, tokens);
  // The built-in features would read any further column too.
  const std::size_t fewest = rules_->columns;
  const std::size_t spare = builtin_ ? 0 : limits::crf_columns - fewest;
  const auto reach = static_cast<std::size_t>(patterns_->reach);
  const std::size_t end = std::min(tokens.end + reach, sequence.size());
  for (std::size_t t = std::max(tokens.begin, reach) - reach; t < end; ++t) {
    if (sequence.columns().count(t) - fewest > spare) return false;
  }
  return true;
}

// Putting an attribute in a table takes about as long as spelling one out and finding it.
std::size_t CompiledModel::break_even_tokens() const {
  constexpr std::size_t usual_attributes = 16;
  constexpr std::size_t setting_up = 500;
  const std::size_t work = overlap_ * (model_.attributes.size() + model_.weights.size() / 8);
  return setting_up + work / (has_template() ? rules_->rules.size() : usual_attributes);
}

template <class Real>
const Tables<Real>* CompiledModel::tables(std::size_t tokens, ExpectedWork expected) const {
  auto& lazy = std::get<Lazy<Real>>(lazy_);
  if (lazy.is_ready) return &lazy.tables;
  if (lazy.is_claimed || (lazy.tokens_met += tokens) + expected.tokens < break_even_tokens() ||
      lazy.is_claimed.exchange(true)) {
    return nullptr;
  }
  // The tables only save time, so they must leave memory for the work itself.
  const double bytes = static_cast<double>(overlap_) * largest_table_bytes(*this);
  if (bytes > std::min(memory_limit() / 4, largest_tables)) return nullptr;
  Team alone(1);
  lazy.tables = build_tables<Real>(*this, expected.team != nullptr ? *expected.team : alone);
  lazy.is_ready = true;
  return &lazy.tables;
}

template const Tables<float>* CompiledModel::tables(std::size_t, ExpectedWork) const;
template const Tables<double>* CompiledModel::tables(std::size_t, ExpectedWork) const;

void CompiledModel::add_scores(std::uint32_t attribute, double* row) const {
  for (auto [k, end] = model_.rows.row(attribute); k < end; ++k)
    row[model_.rows.cells[k]] += rounded(model_.weights[k]);
}

}  // namespace suitei::crf
