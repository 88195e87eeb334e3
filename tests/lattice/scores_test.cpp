#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <valarray>

#include "base/random.h"
#include "suitei/error.h"
#include "suitei/lattice.h"
#include "support/simd.h"

namespace suitei::lattice {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Shape {
  std::size_t labels;
  std::size_t tokens;
  double emission_scale = 2;
  double transition_scale = 1;
  /// The shares of scores that are -infinity. The path of label 0 stays possible.
  double banned_emissions = 0;
  double banned_transitions = 0;
};

/// A random batch with holes, unknown labels and an empty row, and its answers by enumeration.
template <class Real>
class Case {
 public:
  static constexpr std::size_t rows = 11;

  explicit Case(const Shape& shape) : size_(shape.labels), tokens_(shape.tokens) {
    Random random(size_, tokens_);
    const auto draw = [&](std::size_t count, double scale, double banned, std::size_t safe) {
      std::vector<Real> numbers(count);
      for (std::size_t i = 0; i < count; ++i) {
        const bool is_banned = i % safe != 0 && random.uniform() < banned;
        numbers[i] = static_cast<Real>(is_banned ? -infinity : scale * random.normal());
      }
      return numbers;
    };
    const std::size_t pairs = size_ * size_;
    emissions_ = draw(rows * tokens_ * size_, shape.emission_scale, shape.banned_emissions, size_);
    transitions_ = draw(pairs, shape.transition_scale, shape.banned_transitions, pairs);
    start_ = draw(size_, 1, shape.banned_emissions, size_);
    end_ = draw(size_, 1, shape.banned_emissions, size_);
    const bool has_bans = shape.banned_emissions + shape.banned_transitions > 0;
    mask_.resize(rows * tokens_);
    for (std::size_t i = 0; i < mask_.size(); ++i) {
      mask_[i] = i >= tokens_ && random.uniform() < 0.8;
      const auto label = static_cast<std::int64_t>(has_bans ? 0 : random.below(size_));
      labels_.push_back(random.uniform() < 0.2 ? unknown : label);
    }
    weights_ = draw(rows, 1, 0, 1);
    marginals_.resize(emissions_.size());
    gradient_.resize(emissions_.size() + pairs + 2 * size_);
    for (std::size_t row = 0; row < rows; ++row) enumerate(row);
  }

  void check(double tolerance) const {
    const Scores<Real> scores{.sequences = rows,
                              .tokens = tokens_,
                              .labels = size_,
                              .emissions = emissions_,
                              .transitions = transitions_,
                              .start = start_,
                              .end = end_,
                              .mask = {&mask_[0], mask_.size()}};
    const auto expect = [&](const std::vector<Real>& found, const std::vector<double>& expected) {
      ASSERT_EQ(found.size(), expected.size());
      for (std::size_t i = 0; i < found.size(); ++i) {
        if (found[i] == expected[i]) continue;
        ASSERT_NEAR(found[i], expected[i], tolerance * (1 + std::abs(expected[i]))) << i;
      }
    };
    std::vector<Real> out(rows);
    log_partition(scores, std::span(out));
    expect(out, log_partitions_);
    std::vector<Real> table(emissions_.size(), 7);
    marginals(scores, std::span(table));
    expect(table, marginals_);

    table.assign(gradient_.size(), 7);
    const std::span all(table);
    log_likelihood<Real>(
        scores, {labels_}, out, weights_,
        {all.first(emissions_.size()), all.subspan(emissions_.size(), size_ * size_),
         all.last(2 * size_).first(size_), all.last(size_)});
    expect(out, log_likelihoods_);
    expect(table, gradient_);

    std::vector<std::int64_t> paths(rows * tokens_);
    viterbi(scores, std::span(paths));
    EXPECT_EQ(paths, best_paths_);
    paths.resize(3 * paths.size());
    out.resize(3 * rows);
    nbest(scores, 3, std::span(paths), std::span(out));
    expect(out, top_three_);
  }

 private:
  struct Entry {
    long double score = 0;
    bool agrees = true;
    std::vector<std::int64_t> path;
    /// The scores that it adds, by their place in `gradient_`.
    std::vector<std::size_t> places;
  };

  [[nodiscard]] Entry entry(std::size_t row, const std::vector<std::size_t>& kept,
                            std::size_t code) const {
    Entry made{.path = std::vector(tokens_, skipped), .places = {}};
    const auto add = [&](const std::vector<Real>& scores, std::size_t first, std::size_t i) {
      made.score += scores[i];
      made.places.push_back(first + i);
    };
    for (std::size_t i = 0; i < kept.size(); ++i, code /= size_) {
      const std::size_t label = code % size_;
      const std::int64_t given = labels_[row * tokens_ + kept[i]];
      made.path[kept[i]] = static_cast<std::int64_t>(label);
      made.agrees &= given == unknown || given == made.path[kept[i]];
      add(emissions_, 0, (row * tokens_ + kept[i]) * size_ + label);
      if (i == 0) add(start_, gradient_.size() - 2 * size_, label);
      if (i > 0) add(transitions_, emissions_.size(), made.path[kept[i - 1]] * size_ + label);
      if (i + 1 == kept.size()) add(end_, gradient_.size() - size_, label);
    }
    return made;
  }

  static long double log_sum(const std::vector<Entry>& best_first, bool agreeing) {
    long double top = -infinity;
    long double sum = 0;
    for (const Entry& each : best_first) {
      if (agreeing && !each.agrees) continue;
      top = std::max(top, each.score);
      sum += std::exp(each.score - top);
    }
    return top + std::log(sum);
  }

  void enumerate(std::size_t row) {
    std::vector<std::size_t> kept;
    for (std::size_t t = 0; t < tokens_; ++t) {
      if (mask_[row * tokens_ + t]) kept.push_back(t);
    }
    std::vector<Entry> entries(std::lround(std::pow(size_, kept.size())));
    for (std::size_t code = 0; code < entries.size(); ++code)
      entries[code] = entry(row, kept, code);
    std::ranges::stable_sort(entries, std::greater{}, &Entry::score);
    const long double all = log_sum(entries, false);
    const long double agreeing = log_sum(entries, true);
    log_partitions_.push_back(all);
    log_likelihoods_.push_back(agreeing - all);
    best_paths_.insert(best_paths_.end(), entries[0].path.begin(), entries[0].path.end());
    for (std::size_t i = 0; i < 3; ++i) {
      top_three_.push_back(i < entries.size() ? entries[i].score - all : -infinity);
    }
    for (const Entry& each : entries) {
      const long double share = std::exp(each.score - all);
      const long double given = each.agrees ? std::exp(each.score - agreeing) : 0;
      for (const std::size_t place : each.places) {
        if (place < marginals_.size()) marginals_[place] += share;
        gradient_[place] += weights_[row] * (given - share);
      }
    }
  }

  std::size_t size_;
  std::size_t tokens_;
  std::vector<Real> emissions_, transitions_, start_, end_, weights_;
  std::valarray<bool> mask_;
  std::vector<std::int64_t> labels_, best_paths_;
  std::vector<double> log_partitions_, log_likelihoods_, marginals_, gradient_, top_three_;
};

void expect_enumeration(const Shape& shape) {
  SCOPED_TRACE(testing::Message() << shape.labels << " labels, scales " << shape.emission_scale
                                  << " and " << shape.transition_scale);
  const Case<float> narrow(shape);
  const Case<double> wide(shape);
  test::for_each_simd_target([&] {
    narrow.check(2e-5);
    wide.check(1e-11);
  });
}

TEST(Scores, MatchEnumerationOnBothSidesOfEachVectorWidth) {
  for (const std::size_t labels : {1, 2, 3, 4, 5}) expect_enumeration({labels, 4});
  for (const std::size_t labels : {8, 9}) expect_enumeration({labels, 3});
  for (const std::size_t labels : {16, 17, 33}) expect_enumeration({labels, 2});
}

TEST(Scores, MatchEnumerationWhenLarge) {
  for (const double emissions : {1.0, 60.0, 1e4}) {
    for (const double transitions : {1.0, 8.0, 40.0, 1e4}) {
      expect_enumeration({3, 5, emissions, transitions});
    }
  }
}

TEST(Scores, MatchEnumerationWithMinusInfinity) {
  for (const double scale : {1.0, 60.0, 1e4}) {
    expect_enumeration({4, 4, scale, 1, 0.4, 0});
    expect_enumeration({4, 4, scale, 1, 0, 0.4});
    expect_enumeration({3, 5, scale, 40, 0.3, 0.3});
  }
}

TEST(Scores, RefuseArraysOfTheWrongSize) {
  const std::vector<float> six(6);
  std::vector<float> out(1);
  Scores<float> scores{1, 3, 2, six, six};
  EXPECT_THROW(log_partition(scores, std::span(out)), InvalidArgument);
  scores.transitions = scores.transitions.first(4);
  EXPECT_THROW(marginals(scores, std::span(out)), InvalidArgument);
  EXPECT_THROW(log_likelihood(scores, {}, std::span(out)), InvalidArgument);
}

}  // namespace
}  // namespace suitei::lattice
