#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "base/random.h"
#include "crf/mecab/word_lattice.h"

namespace suitei::crf::mecab {

/// A lattice as a graph whose paths can be summed over. At each place in the text, the words that
/// end there with one right id lead to one vertex, and those that start there with one left id
/// leave from one; connections join the two kinds. Paths run from the first vertex to the last.
struct WordGraph {
  struct Arc {
    std::uint32_t from : 31;
    std::uint32_t is_word : 1;
    /// The index of a word's node, or a connection's two ids.
    std::uint32_t id;

    [[nodiscard]] std::uint16_t left_id() const { return id >> 16U; }
    [[nodiscard]] std::uint16_t right_id() const { return id; }
  };

  /// Takes the words that `keeps` accepts, by default all. Returns whether they make a path.
  bool assign(const WordLattice& lattice, const std::function<bool(const Node&)>& keeps = {});

  [[nodiscard]] std::size_t vertices() const { return starts.size() - 1; }

  /// The arcs into vertex v, which all come from earlier ones, are starts[v] to starts[v + 1].
  std::vector<std::uint32_t> starts;
  std::vector<Arc> arcs;
};

/// Sums over the paths of a graph, where a path's weight is exp of the sum of its arcs' scores.
/// It keeps its memory from graph to graph.
template <class Real>
class PathSums {
 public:
  /// Returns log Z. The forward value of a vertex is log sum exp(value[from] + score) over the arcs
  /// into it, and an arc's share is its part of that sum.
  double forward(const WordGraph& graph, const auto& score) {
    // A term this far below the largest is lost to rounding.
    constexpr double negligible = sizeof(Real) == sizeof(float) ? -16 : -37;
    values_.assign(graph.vertices(), 0);
    shares_.resize(graph.arcs.size());
    for (std::size_t vertex = 1; vertex < graph.vertices(); ++vertex) {
      const std::span arcs(&graph.arcs[graph.starts[vertex]],
                           graph.starts[vertex + 1] - graph.starts[vertex]);
      double* const shares = &shares_[graph.starts[vertex]];
      double largest = -std::numeric_limits<double>::infinity();
      for (std::size_t i = 0; i < arcs.size(); ++i)
        largest = std::max(largest, shares[i] = values_[arcs[i].from] + score(arcs[i]));
      double sum = 0;
      for (double& share : std::span(shares, arcs.size())) {
        const auto gap = static_cast<Real>(share - largest);
        sum += share = gap == 0 ? 1 : gap < negligible ? 0 : std::exp(gap);
      }
      values_[vertex] = largest;
      if (sum == 1) continue;
      values_[vertex] += std::log(static_cast<Real>(sum));
      const double inverse = 1 / sum;
      for (double& share : std::span(shares, arcs.size())) share *= inverse;
    }
    return values_.back();
  }

  /// After forward(), calls `visit(arc, probability)` for each arc that has any. All of the
  /// probability reaches the last vertex, and each vertex hands its own back by the arcs' shares.
  void backward(const WordGraph& graph, const auto& visit) {
    constexpr double negligible = sizeof(Real) == sizeof(float) ? 1e-7 : 0;
    std::ranges::fill(values_, 0);
    values_.back() = 1;
    for (std::size_t vertex = graph.vertices(); vertex-- > 1;) {
      if (values_[vertex] <= negligible) continue;
      for (std::size_t at = graph.starts[vertex]; at < graph.starts[vertex + 1]; ++at) {
        const double probability = values_[vertex] * shares_[at];
        values_[graph.arcs[at].from] += probability;
        visit(graph.arcs[at], probability);
      }
    }
  }

  /// After forward(), a random path through the lattice that has so many nodes.
  [[nodiscard]] WordPath sample(const WordGraph& graph, std::size_t nodes, Random& random) const {
    WordPath path(1, nodes - 1);
    for (std::size_t vertex = graph.vertices() - 1; vertex != 0;) {
      std::size_t at = graph.starts[vertex];
      for (double left = random.uniform();
           at + 1 < graph.starts[vertex + 1] && (left -= shares_[at]) > 0;) {
        ++at;
      }
      if (graph.arcs[at].is_word) path.push_back(graph.arcs[at].id);
      vertex = graph.arcs[at].from;
    }
    path.push_back(0);
    std::ranges::reverse(path);
    return path;
  }

 private:
  std::vector<double> values_;
  std::vector<double> shares_;
};

[[nodiscard]] inline int cost_of(const WordLattice& lattice, WordGraph::Arc arc) {
  return arc.is_word ? lattice.nodes()[arc.id].cost
                     : lattice.connection_cost(arc.right_id(), arc.left_id());
}

/// For each node, the probability that a path goes through it, where that of a path is in
/// proportion to exp(-theta * cost).
[[nodiscard]] std::vector<double> word_probabilities(const WordLattice& lattice, double theta);

}  // namespace suitei::crf::mecab
