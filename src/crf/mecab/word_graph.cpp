#include "crf/mecab/word_graph.h"

#include <utility>

namespace suitei::crf::mecab {

bool WordGraph::assign(const WordLattice& lattice, const std::function<bool(const Node&)>& keeps) {
  constexpr std::uint32_t unreached = ~std::uint32_t{0};
  const std::span<const Node> nodes = lattice.nodes();
  starts.assign(2, 0);
  arcs.clear();
  const auto finish_vertex = [&] {
    starts.push_back(arcs.size());
    return static_cast<std::uint32_t>(vertices() - 1);
  };

  // Pairs of an id and a node or vertex, at the place in hand.
  using Member = std::pair<std::uint32_t, std::uint32_t>;
  thread_local std::vector<Member> ending, right_vertices, left_vertices;
  thread_local std::vector<std::uint32_t> vertex_before;
  vertex_before.assign(nodes.size(), unreached);
  const auto add_right_vertices = [&](std::size_t place) {
    right_vertices.clear();
    ending.clear();
    if (place == 0) right_vertices.emplace_back(0, 0);
    lattice.for_each_ending(place, [&](std::uint32_t node) {
      if (vertex_before[node] != unreached) ending.emplace_back(nodes[node].right_id, node);
    });
    std::ranges::sort(ending);
    for (std::size_t i = 0; i < ending.size(); ++i) {
      arcs.push_back({vertex_before[ending[i].second], 1, ending[i].second});
      if (i + 1 == ending.size() || ending[i + 1].first != ending[i].first)
        right_vertices.emplace_back(ending[i].first, finish_vertex());
    }
  };
  const auto left_vertex = [&](std::uint32_t left_id) {
    const auto found = std::ranges::find(left_vertices, left_id, &Member::first);
    if (found != left_vertices.end()) return found->second;
    for (const auto& [right_id, vertex] : right_vertices)
      arcs.push_back({vertex, 0, left_id << 16U | right_id});
    return left_vertices.emplace_back(left_id, finish_vertex()).second;
  };

  for (std::size_t at = 1; at < nodes.size(); ++at) {
    const Node& node = nodes[at];
    if (at == 1 || node.from != nodes[at - 1].from) {
      add_right_vertices(node.from);
      left_vertices.clear();
    }
    if (!right_vertices.empty() && (!keeps || node.origin == Origin::boundary || keeps(node)))
      vertex_before[at] = left_vertex(node.entry->left_id);
  }
  return vertex_before.back() != unreached;
}

std::vector<double> word_probabilities(const WordLattice& lattice, double theta) {
  WordGraph graph;
  graph.assign(lattice);
  PathSums<double> sums;
  sums.forward(graph, [&](WordGraph::Arc arc) { return -theta * cost_of(lattice, arc); });
  std::vector<double> probabilities(lattice.nodes().size());
  probabilities.front() = probabilities.back() = 1;
  sums.backward(graph, [&](WordGraph::Arc arc, double probability) {
    if (arc.is_word) probabilities[arc.id] = probability;
  });
  return probabilities;
}

}  // namespace suitei::crf::mecab
