#include "support/enumeration.h"

#include <algorithm>
#include <cmath>

namespace suitei::test {
namespace {

bool is_among(std::span<const std::uint32_t> labels, std::size_t label) {
  return labels.empty() || std::ranges::find(labels, label) != labels.end();
}

/// In order of the last label, then the one before, and so on.
std::vector<Path> allowed_paths(const crf::CorpusData& corpus, Range tokens, std::size_t labels) {
  std::vector<Path> paths{{}};
  for (std::size_t token = tokens.begin; token < tokens.end; ++token) {
    std::vector<Path> longer;
    for (std::size_t label = 0; label < labels; ++label) {
      if (!is_among(corpus.allowed[token], label)) continue;
      for (const Path& path : paths) longer.emplace_back(path).push_back(label);
    }
    paths = std::move(longer);
  }
  return paths;
}

}  // namespace

Enumeration::Enumeration(const crf::CorpusData& corpus, std::size_t sequence,
                         const crf::FeatureRows& rows, std::span<const double> weights,
                         const PathFilter& permitted)
    : corpus_(&corpus), sequence_(sequence), rows_(rows) {
  for (Path& path : allowed_paths(corpus, corpus.tokens_of(sequence), rows.labels)) {
    if (permitted && !permitted(path)) continue;
    long double score = 0;
    for_each_feature(path, [&](std::size_t k, double value) {
      score += static_cast<long double>(weights[k]) * value;
    });
    paths_.push_back({std::move(path), score});
  }
  std::ranges::stable_sort(paths_, std::greater{}, &Entry::score);
  log_partition_ = log_sum([](const Path&) { return true; });
  for (Entry& entry : paths_) entry.probability = std::exp(entry.score - log_partition_);
}

void Enumeration::for_each_feature(const Path& path,
                                   const std::function<void(std::size_t, double)>& visit) const {
  const auto fire = [&](std::size_t row, std::size_t cell, double value) {
    const auto last = rows_.cells.begin() + rows_.starts[row + 1];
    const auto found = std::lower_bound(rows_.cells.begin() + rows_.starts[row], last, cell);
    if (found != last && *found == cell) visit(found - rows_.cells.begin(), value);
  };
  for (std::size_t t = 0; t < path.size(); ++t) {
    const std::size_t token = corpus_->sequence_starts[sequence_] + t;
    const std::size_t pair = t == 0 ? 0 : (path[t - 1] + 1) * rows_.labels + path[t];
    for (auto [i, end] = corpus_->occurrences_of(token); i < end; ++i) {
      fire(corpus_->occurrences[i], path[t], corpus_->value(i));
      if (t > 0) fire(corpus_->occurrences[i], pair, corpus_->value(i));
    }
    if (t > 0) fire(rows_.attributes(), pair, 1);
  }
}

bool Enumeration::is_gold(const Path& path) const {
  for (std::size_t t = 0; t < path.size(); ++t) {
    const std::size_t token = corpus_->sequence_starts[sequence_] + t;
    const std::uint32_t gold = corpus_->gold[token];
    const bool is_known = gold != crf::CorpusData::unknown_label;
    if (is_known ? path[t] != gold : !is_among(corpus_->candidates[token], path[t])) return false;
  }
  return true;
}

long double Enumeration::log_sum(const PathFilter& event) const {
  long double top = -INFINITY;
  long double sum = 0;
  for (const Entry& entry : paths_) {
    if (!event(entry.path)) continue;
    top = std::max(top, entry.score);
    sum += std::exp(entry.score - top);
  }
  return top + std::log(sum);
}

double Enumeration::probability(const PathFilter& event) const {
  long double sum = 0;
  for (const Entry& entry : paths_) sum += event(entry.path) ? entry.probability : 0;
  return static_cast<double>(sum);
}

std::vector<double> Enumeration::marginals() const {
  std::vector<long double> sums(corpus_->tokens_of(sequence_).size() * rows_.labels);
  for (const Entry& entry : paths_) {
    for (std::size_t t = 0; t < entry.path.size(); ++t) {
      sums[t * rows_.labels + entry.path[t]] += entry.probability;
    }
  }
  return {sums.begin(), sums.end()};
}

double Enumeration::loss() const {
  const long double gold = log_sum([&](const Path& path) { return is_gold(path); });
  return static_cast<double>(corpus_->sequence_weights[sequence_] * (log_partition_ - gold));
}

void Enumeration::add_gradient(std::span<double> gradient) const {
  const long double gold = log_sum([&](const Path& path) { return is_gold(path); });
  std::vector<long double> sums(gradient.size());
  for (const Entry& entry : paths_) {
    const long double residual =
        entry.probability - (is_gold(entry.path) ? std::exp(entry.score - gold) : 0);
    for_each_feature(entry.path, [&](std::size_t k, double value) { sums[k] += residual * value; });
  }
  for (std::size_t k = 0; k < sums.size(); ++k) {
    gradient[k] += static_cast<double>(corpus_->sequence_weights[sequence_] * sums[k]);
  }
}

}  // namespace suitei::test
