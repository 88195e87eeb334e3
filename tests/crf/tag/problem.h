#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <string>
#include <vector>

#include "base/random.h"
#include "crf/model/model_data.h"
#include "suitei/crf/corpus.h"
#include "suitei/crf/tagger.h"
#include "support/enumeration.h"

namespace suitei::crf {

inline FeatureTemplate no_template() { return {FeatureTemplate::Syntax::none, ""}; }

struct Shape {
  std::size_t labels = 3;
  std::size_t tokens = 3;
  /// Names for the labels, in place of `labels` numbered ones.
  std::vector<std::string> names = {};
  /// The share of an attribute's possible transition cells that it has.
  double edges = 0;
  /// The share of tokens with allowed labels, and of those whose label is not known.
  double restricted = 0;
  double unknown = 0;
  /// The standard deviations of the weights.
  double state_scale = 1;
  double transition_scale = 1;
  std::size_t draws = 0;
  std::uint64_t seed = 0;
};

/// One random sequence and a random model, which number labels and attributes alike.
class Problem {
 public:
  explicit Problem(Shape shape) : shape_(std::move(shape)), random_(shape_.seed, shape_.labels) {
    for (std::size_t y = 0; shape_.names.size() < shape_.labels; ++y) {
      shape_.names.push_back("y" + std::to_string(y));
    }
    for (const std::string& name : shape_.names) corpus_.add_label(name);
    for (std::size_t t = 0; t < shape_.tokens; ++t) add_token();
    sequence_.set_weight(1.5);
    corpus_.add(sequence_);
    model_ = make_model();
  }

  [[nodiscard]] const Sequence& sequence() const { return sequence_; }
  [[nodiscard]] const Corpus& corpus() const { return corpus_; }
  [[nodiscard]] const Model& model() const { return *model_; }

  [[nodiscard]] test::Enumeration enumerate(const test::PathFilter& permitted = {}) const {
    return {corpus_.data(), 0, model().data().rows, model().weights(), permitted};
  }

  [[nodiscard]] std::vector<test::Enumeration> enumerate_draws(
      const test::PathFilter& permitted = {}) const {
    std::vector<test::Enumeration> draws;
    std::vector<double> weights(model().weights().size());
    for (std::size_t d = 0; d < model().draw_count(); ++d) {
      for (std::size_t k = 0; k < weights.size(); ++k) weights[k] = model().draws(k)[d];
      draws.emplace_back(corpus_.data(), 0, model().data().rows, weights, permitted);
    }
    return draws;
  }

 private:
  bool chance(double share) { return random_.uniform() < share; }
  const std::string& any_label() { return shape_.names[random_.below(shape_.names.size())]; }

  void add_token() {
    sequence_.add_token();
    for (int i = 0; i < 3; ++i) {
      sequence_.add_attribute("a" + std::to_string(random_.below(6)),
                              chance(0.5) ? 1 : random_.normal());
    }
    const std::string first = any_label();
    const std::string second = any_label();
    if (chance(shape_.restricted)) {
      sequence_.allow_label(first).allow_label(second);
      while (chance(0.6)) sequence_.allow_label(any_label());
    }
    if (!chance(shape_.unknown)) {
      sequence_.add_label(first);
    } else if (chance(0.5)) {
      sequence_.add_label(first).add_label(second);
    }
  }

  Model make_model() {
    const std::size_t labels = shape_.names.size();
    std::vector<std::uint32_t> starts{0};
    std::vector<std::uint32_t> cells;
    std::vector<double> weights;
    const auto add_cells = [&](std::size_t begin, std::size_t end, double share, double scale) {
      for (std::size_t cell = begin; cell < end; ++cell) {
        if (!chance(share)) continue;
        cells.push_back(cell);
        weights.push_back(scale * random_.normal());
      }
    };
    for (std::size_t row = 0; row <= corpus_.attributes(); ++row) {
      const bool is_plain = row == corpus_.attributes();
      const double share = chance(0.4) ? 1 : 0.5;
      if (!is_plain) add_cells(0, labels, share, shape_.state_scale);
      if (is_plain || chance(0.6)) {
        add_cells(labels, labels * (labels + 1), is_plain ? share : shape_.edges,
                  shape_.transition_scale);
      }
      starts.push_back(cells.size());
    }
    ModelData data;
    data.labels = shape_.names;
    data.features = no_template();
    data.attributes = data.keep(corpus_.data().attributes).index();
    data.rows.starts = data.keep(std::move(starts));
    data.rows.cells = data.keep(std::move(cells));
    data.weights = data.keep(std::move(weights));
    if (shape_.draws > 0) {
      std::vector<std::int8_t> codes(data.weights.size() * shape_.draws);
      for (std::int8_t& code : codes) code = static_cast<std::int8_t>(random_.bits());
      data.estimate = Estimate::bayes;
      data.draw_count = shape_.draws;
      data.draw_codes = data.keep(std::move(codes));
      data.draw_scales = data.keep(std::vector<float>(data.weights.size(), 0.01F));
    }
    return seal(std::move(data));
  }

  Shape shape_;
  Random random_;
  Sequence sequence_;
  Corpus corpus_{no_template()};
  std::optional<Model> model_;
};

inline void expect_all_near(std::span<const double> actual, std::span<const double> expected,
                            double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ASSERT_NEAR(actual[i], expected[i], tolerance) << "at " << i;
  }
}

/// A sequence whose tokens have one ready-made attribute each.
inline Sequence sequence_of(const std::vector<std::string>& attributes) {
  Sequence sequence;
  for (const std::string& attribute : attributes) sequence.add_token().add_attribute(attribute);
  return sequence;
}

}  // namespace suitei::crf
