#include "crf/mecab/word_lattice.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "crf/mecab/word_graph.h"
#include "support/files.h"

namespace suitei::crf::mecab {
namespace {

/// A random dictionary, and every analysis of a text under it, found with none of the lattice's
/// code.
class RandomDictionary {
 public:
  struct Word {
    std::string text;
    int left_id;
    int right_id;
    int cost;
  };
  struct Analysis {
    long cost = 0;
    /// Each word's first byte, its last, and its fields.
    std::vector<std::string> words;
  };

  explicit RandomDictionary(unsigned seed) : random_(seed) {
    std::string matrix = "3 4\n";
    for (int right = 0; right < 3; ++right) {
      for (int left = 0; left < 4; ++left) {
        connections_[right][left] = below(2000) - 1000;
        matrix += fmt::format("{} {} {}\n", right, left, connections_[right][left]);
      }
    }
    std::string rows;
    for (int index = 0; index < 12; ++index) {
      const Word& word = words_.emplace_back(
          Word{text(1 + below(3), false), below(4), below(3), below(3000) - 500});
      rows +=
          fmt::format("{},{},{},{},{}\n", word.text, word.left_id, word.right_id, word.cost, index);
    }
    // An unknown word is one character, and only where no known word starts.
    const std::map<std::string, std::string> files{
        {"matrix.def", matrix},
        {"words.csv", rows},
        {"char.def", "DEFAULT 0 0 1\nSPACE 0 1 0\n0x0020 SPACE\n"},
        {"unk.def", "DEFAULT,1,2,4000,unknown\nSPACE,0,0,0,space\n"}};
    for (const auto& [name, bytes] : files) static_cast<void>(folder.write(name, bytes));
  }

  std::string text(int characters, bool with_spaces) {
    constexpr std::string_view alphabet[] = {"a", "é", "あ", "🍣", " "};
    std::string result;
    while (characters-- > 0) result += alphabet[below(with_spaces ? 5 : 4)];
    return result;
  }

  void enumerate(std::string_view text, std::size_t at, int right_id, const Analysis& so_far,
                 std::vector<Analysis>& all) const {
    at = text.find_first_not_of(' ', at);
    if (at == std::string_view::npos) {
      return all.push_back({so_far.cost + connections_[right_id][0], so_far.words});
    }
    const auto go_on = [&](const Word& word, const std::string& fields) {
      Analysis longer = so_far;
      longer.cost += connections_[right_id][word.left_id] + word.cost;
      longer.words.push_back(fmt::format("{} {} {}", at, at + word.text.size(), fields));
      enumerate(text, at + word.text.size(), word.right_id, longer, all);
    };
    bool is_known = false;
    for (std::size_t index = 0; index < words_.size(); ++index) {
      if (!text.substr(at).starts_with(words_[index].text)) continue;
      is_known = true;
      go_on(words_[index], std::to_string(index));
    }
    std::size_t end = at + 1;
    while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;
    if (!is_known) go_on({std::string(text.substr(at, end - at)), 1, 2, 4000}, "unknown");
  }

  test::ScratchDirectory folder;

 private:
  int below(unsigned count) { return static_cast<int>(random_() % count); }

  std::mt19937 random_;
  int connections_[3][4] = {};
  std::vector<Word> words_;
};

std::string described(const WordLattice& lattice, std::size_t at) {
  const Node& node = lattice.nodes()[at];
  return fmt::format("{} {} {}", node.begin, node.end, lattice.fields(node));
}

void expect_paths(const WordLattice& lattice, const std::vector<RandomDictionary::Analysis>& all) {
  std::map<std::vector<std::string>, long> costs;
  for (const auto& [cost, words] : all) costs[words] = cost;
  std::vector<long> found;
  WordPath best;
  lattice.best_path(best);
  lattice.for_best_paths(all.size() + 1, [&](const WordPath& path) {
    EXPECT_TRUE(!found.empty() || path == best);
    std::vector<std::string> words;
    for (std::size_t step = 1; step + 1 < path.size(); ++step)
      words.push_back(described(lattice, path[step]));
    found.push_back(costs.at(words));
    costs.erase(words);
  });
  EXPECT_TRUE(costs.empty());
  EXPECT_TRUE(std::ranges::is_sorted(found));
  EXPECT_EQ(lattice.nodes().back().best_cost, found.front());
}

void expect_marginals(const WordLattice& lattice,
                      const std::vector<RandomDictionary::Analysis>& all) {
  constexpr double theta = 1.0 / 800;
  double partition = 0;
  std::map<std::string, double> weights;
  for (const auto& [cost, words] : all) {
    const double weight = std::exp(-theta * static_cast<double>(cost));
    partition += weight;
    for (const std::string& word : words) weights[word] += weight;
  }
  WordGraph graph;
  ASSERT_TRUE(graph.assign(lattice));
  const auto score = [&](WordGraph::Arc arc) { return -theta * cost_of(lattice, arc); };
  EXPECT_NEAR(PathSums<double>().forward(graph, score), std::log(partition), 1e-10);
  const std::vector<double> probabilities = word_probabilities(lattice, theta);
  for (std::size_t at = 1; at + 1 < probabilities.size(); ++at)
    EXPECT_NEAR(probabilities[at], weights[described(lattice, at)] / partition, 1e-10);
}

TEST(WordLattice, PathsAndMarginalsMatchEnumeration) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    RandomDictionary source(seed);
    const Dictionary dictionary = Dictionary::open(source.folder.path());
    WordLattice lattice;
    for (int trial = 0; trial < 24; ++trial) {
      const std::string text = source.text(trial % 8, true);
      SCOPED_TRACE(fmt::format("seed {}, '{}'", seed, text));
      std::vector<RandomDictionary::Analysis> all;
      source.enumerate(text, 0, 0, {}, all);
      lattice.load(dictionary, text);
      expect_paths(lattice, all);
      expect_marginals(lattice, all);
    }
  }
}

}  // namespace
}  // namespace suitei::crf::mecab
