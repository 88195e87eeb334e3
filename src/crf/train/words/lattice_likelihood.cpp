#include "crf/train/words/lattice_likelihood.h"

#include <algorithm>
#include <utility>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/string_table.h"
#include "crf/analyser/guesses.h"
#include "crf/analyser/learnt_weights.h"

namespace suitei::crf {

using mecab::Node;
using mecab::WordGraph;
using Family = LatticeFeatures::Family;

namespace {

std::vector<Extent> join_sentence(const Sequence& sentence, NormalText& text) {
  std::vector<std::string_view> words;
  for (std::size_t t = 0; t < sentence.size(); ++t) words.push_back(sentence.word(t));
  return text.assign_words(words);
}

}  // namespace

/// Turns sentences into examples, on one thread.
///
/// A word that only the sentence's own tenth of the corpus has is left out of its lattice, as it
/// would be in new text. Where the lattice then lacks a right word, it is put in as an unknown word
/// of a kind that has its own weights; where it lacks only the label, any label will do.
class LatticeLikelihood::ExampleMaker final : private mecab::WordCosts {
 public:
  ExampleMaker(const AdaptedDictionary& adapted, const LatticeFeatures& features)
      : dictionary_(adapted.dictionary), labels_(adapted.labels), features_(features) {}

  void make(const Sequence& sentence, std::size_t part, Example& out) {
    part_ = part;
    words_ = join_sentence(sentence, text_);
    // A stretch of unknown words becomes a word only if no others fill it.
    const bool has_path = load(sentence, false) || load(sentence, true);
    if (!has_path) return;
    out.right_paths = graph_;
    graph_.assign(lattice_);
    out.all_paths = graph_;
    out.weight = sentence.weight();
    features_.find_context(text_.characters, out.context);
    const std::span<const Node> nodes = lattice_.nodes();
    out.words.resize(nodes.size() - 1);
    for (std::size_t at = 1; at < out.words.size(); ++at) {
      const Node& node = nodes[at];
      // Until add_words(), `own` is the value of the key.
      const auto key = LatticeFeatures::word_key(dictionary_, *node.entry, node.origin);
      out.words[at] = {features_.word(text_, node, *node.entry),
                       static_cast<std::uint32_t>(key.value),
                       static_cast<float>(-node.cost / dictionary_.cost_factor())};
    }
  }

 private:
  void price(const Node& place, std::span<const mecab::Entry> entries, int* costs) const override {
    if (cuts_run(text_, place)) return std::fill(costs, costs + entries.size(), left_out);
    for (const mecab::Entry& entry : entries)
      *costs++ = entry.only_part == part_ + 1 ? left_out : prior_cost(dictionary_, place, entry);
  }

  /// Leaves the right paths in `graph_`, and returns whether there is any.
  bool load(const Sequence& sentence, bool requires_stretches) {
    std::vector<mecab::AddedWord> required;
    std::vector<std::size_t> token_at(text_.text.size() + 1);
    for (std::size_t t = 0; t < words_.size(); ++t) {
      const auto [begin, end] = words_[t];
      std::fill(&token_at[begin], &token_at[end], t);
      if (begin < end && (requires_stretches || !is_stretch(sentence, t)))
        required.push_back({begin, end});
    }
    std::vector<mecab::AddedWord> added;
    guess_words(dictionary_, text_, added);
    merge_words(added, required);
    lattice_.load(dictionary_, text_.text, this, added);

    const auto is_word = [&](const Node& node, std::size_t t) {
      return words_[t] == Extent{node.begin, node.end};
    };
    const auto has_right_label = [&](const Node& node, std::size_t t) {
      for (std::size_t i = 0; i < sentence.labels().count(t); ++i) {
        if (sentence.labels().at(t, i) == labels_[node.entry->pos_id]) return true;
      }
      return false;
    };
    std::vector<bool> offers_label(words_.size());
    for (const Node& node : lattice_.nodes().subspan(1, lattice_.nodes().size() - 2)) {
      const std::size_t t = token_at[node.begin];
      if (is_word(node, t) && has_right_label(node, t)) offers_label[t] = true;
    }
    return graph_.assign(lattice_, [&](const Node& node) {
      const std::size_t t = token_at[node.begin];
      if (is_stretch(sentence, t)) return node.end <= words_[t].end;
      return is_word(node, t) && (!offers_label[t] || has_right_label(node, t));
    });
  }

  const mecab::Dictionary& dictionary_;
  const std::vector<std::string>& labels_;
  const LatticeFeatures& features_;
  std::size_t part_ = 0;
  NormalText text_;
  std::vector<Extent> words_;
  mecab::WordLattice lattice_;
  WordGraph graph_;
};

LatticeLikelihood::LatticeLikelihood(const AdaptedDictionary& adapted,
                                     std::span<const Sequence> sentences, Team& team)
    : adapted_(adapted),
      team_(team),
      features_(adapted.labels.size(), adapted.left_labels, adapted.right_labels),
      examples_(sentences.size()) {
  add_grams(sentences);
  std::vector<ExampleMaker> makers(team.size(), ExampleMaker(adapted, features_));
  team.for_each(sentences.size(), [&](std::size_t i, int member) {
    InterruptScope::poll();
    makers[member].make(sentences[i], part_of_corpus(i, sentences.size()), examples_[i]);
  });
  std::erase_if(examples_, [](const Example& example) { return example.weight == 0; });
  add_words();
  add_connections();
}

/// An n-gram that occurs once gets no weights: they could only learn that sentence by heart.
void LatticeLikelihood::add_grams(std::span<const Sequence> sentences) {
  std::array<std::vector<std::uint64_t>, 4> grams;
  NormalText text;
  for (const Sequence& sentence : sentences) {
    InterruptScope::poll();
    join_sentence(sentence, text);
    LatticeFeatures::for_each_gram(text.characters, [&](std::size_t, LatticeFeatures::Key key) {
      grams[static_cast<std::size_t>(key.family)].push_back(key.value);
    });
  }
  constexpr double bytes_per_character = 2000;
  require_memory(bytes_per_character * static_cast<double>(grams[0].size()),
                 "the word lattices of the corpus");
  for (std::size_t family = 0; std::vector<std::uint64_t> & values : grams) {
    std::ranges::sort(values);
    for (std::size_t i = 1; i < values.size(); ++i) {
      if (values[i] == values[i - 1]) features_.add({static_cast<Family>(family), values[i]});
    }
    ++family;
  }
}

void LatticeLikelihood::add_words() {
  for (Example& example : examples_) {
    for (Word& word : std::span(example.words).subspan(1))
      word.own = features_.add({Family::word, word.own});
  }
}

/// A pair of ids has a weight of its own only if it is on a right path.
void LatticeLikelihood::add_connections() {
  for (const Example& example : examples_) {
    for (const WordGraph::Arc arc : example.right_paths.arcs) {
      if (!arc.is_word)
        features_.add(LatticeFeatures::connection_key(arc.right_id(), arc.left_id()));
    }
  }
  const mecab::Connections& costs = adapted_.dictionary.connections();
  std::vector<std::uint32_t> numbers(costs.right_ids() * costs.left_ids());
  const auto number_of = [&](WordGraph::Arc arc) {
    std::uint32_t& number = numbers[arc.left_id() * costs.right_ids() + arc.right_id()];
    if (number == 0) {
      const double cost = costs.costs_into(arc.left_id())[arc.right_id()];
      connections_.push_back({features_.connection(arc.right_id(), arc.left_id()),
                              static_cast<float>(-cost / adapted_.dictionary.cost_factor())});
      number = connections_.size();
    }
    return number - 1;
  };
  for (Example& example : examples_) {
    InterruptScope::poll();
    for (WordGraph* graph : {&example.all_paths, &example.right_paths}) {
      for (WordGraph::Arc& arc : graph->arcs) {
        if (!arc.is_word) arc.id = number_of(arc);
      }
    }
  }
}

template <class Real>
double LatticeLikelihood::add_up(std::span<const Real> weights, double right_sign,
                                 std::span<Real> gradient) const {
  std::vector<Real> connection_scores;
  connection_scores.reserve(connections_.size());
  for (const auto& [features, prior] : connections_) {
    Real& score = connection_scores.emplace_back(prior);
    for (const std::uint32_t feature : features) score += weights[feature];
  }

  std::vector<std::vector<Real>> gradients(team_.size());
  std::vector<double> losses(team_.size());
  team_.run([&](int member) {
    std::vector<Real>& own = gradients[member];
    own.resize(weights.size());
    // A flow is a probability over all the paths, plus `right_sign` times that over the right ones.
    std::vector<Real> connection_flows(connections_.size());
    std::vector<Real> boundary_scores, boundary_flows, word_scores, word_flows;
    mecab::PathSums<Real> sums;
    double loss = 0;
    for (std::size_t i = member; i < examples_.size(); i += team_.size()) {
      InterruptScope::poll();
      const Example& example = examples_[i];
      features_.score_boundaries(example.context, weights.data(), boundary_scores);
      word_scores.clear();
      for (const auto& [features, own_weight, prior] : example.words) {
        word_scores.push_back(prior + weights[own_weight] +
                              features.score(weights.data(), boundary_scores.data()));
      }
      word_flows.assign(example.words.size(), 0);
      const std::array scores{connection_scores.data(), word_scores.data()};
      const std::array flows{connection_flows.data(), word_flows.data()};
      const auto pass = [&](const WordGraph& graph, double times) {
        loss += times * sums.forward(graph, [&](auto arc) { return scores[arc.is_word][arc.id]; });
        sums.backward(graph, [&](WordGraph::Arc arc, double probability) {
          flows[arc.is_word][arc.id] += times * probability;
        });
      };
      pass(example.all_paths, example.weight);
      pass(example.right_paths, right_sign * example.weight);

      boundary_flows.assign(boundary_scores.size(), 0);
      for (std::size_t node = 1; node < word_flows.size(); ++node) {
        const Real flow = word_flows[node];
        if (flow == 0) continue;
        const Word& word = example.words[node];
        for (const std::uint32_t at : {word.own, word.features.shape, word.features.labelled_shape})
          own[at] += flow;
        boundary_flows[word.features.start] += flow;
        boundary_flows[word.features.end] += flow;
      }
      features_.spread_boundaries(example.context, boundary_flows.data(), own.data());
    }
    for (std::size_t at = 0; at < connections_.size(); ++at) {
      for (const std::uint32_t feature : connections_[at].features)
        own[feature] += connection_flows[at];
    }
    losses[member] = loss;
  });

  std::ranges::fill(gradient, 0);
  double loss = 0;
  for (int member = 0; member < team_.size(); ++member) {
    loss += losses[member];
    for (std::size_t at = features_.first_weight(); at < gradient.size(); ++at)
      gradient[at] += gradients[member][at];
  }
  return std::max(loss, 0.0);
}

template <class Real>
double LatticeLikelihood::evaluate(std::span<const Real> weights, std::span<Real> gradient) const {
  return add_up(weights, -1, gradient);
}

template double LatticeLikelihood::evaluate(std::span<const float>, std::span<float>) const;
template double LatticeLikelihood::evaluate(std::span<const double>, std::span<double>) const;

std::vector<float> LatticeLikelihood::counts() const {
  const std::vector<float> zeros(features_.size());
  std::vector<float> counts(zeros.size());
  add_up<float>(zeros, 1, counts);
  return counts;
}

}  // namespace suitei::crf
