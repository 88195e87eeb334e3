#include "crf/train/objective/work_split.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>

#include "base/random.h"
#include "base/string_table.h"
#include "crf/scores/observations.h"

namespace suitei::crf {
namespace {

/// A sequence's entries in each of the corpus's arrays.
struct SequenceView {
  SequenceView(const EncodedTokens& corpus, std::size_t sequence) {
    const Range tokens = corpus.tokens_of(sequence);
    gold = std::span(corpus.gold).subspan(tokens.begin, tokens.size());
    starts = std::span(corpus.token_starts).subspan(tokens.begin, tokens.size() + 1);
    const std::size_t count = starts.back() - starts.front();
    attributes = std::span(corpus.occurrences).subspan(starts.front(), count);
    if (!corpus.values.empty()) values = std::span(corpus.values).subspan(starts.front(), count);
    dense = corpus.dense.stored(tokens.begin, tokens.size());
  }

  [[nodiscard]] std::uint64_t hash() const {
    const auto of = [](auto numbers) {
      return hash_string({reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
    };
    return mix_bits(mix_bits(of(gold)) + of(values)) + of(attributes);
  }

  bool operator==(const SequenceView& other) const {
    const auto same_offset = [&](std::size_t mine, std::size_t theirs) {
      return mine - starts.front() == theirs - other.starts.front();
    };
    // Unknown labels may stand for different candidates.
    return std::ranges::count(gold, EncodedTokens::unknown_label) == 0 &&
           std::ranges::equal(gold, other.gold) &&
           std::ranges::equal(attributes, other.attributes) &&
           std::ranges::equal(values, other.values) && std::ranges::equal(dense, other.dense) &&
           std::ranges::equal(starts, other.starts, same_offset);
  }

  std::span<const std::uint32_t> gold;
  std::span<const std::size_t> starts;
  std::span<const std::uint32_t> attributes;
  std::span<const double> values;
  std::span<const std::byte> dense;
};

bool suits_kernel(const EncodedTokens& corpus, const std::vector<bool>& has_edges,
                  std::size_t labels, std::size_t sequence) {
  const Range tokens = corpus.tokens_of(sequence);
  for (std::size_t t = tokens.begin; t < tokens.end; ++t) {
    if (!corpus.allowed[t].empty()) return false;
  }
  const double weight = corpus.sequence_weights[sequence];
  const auto has_edge = [&](std::uint32_t attribute) { return has_edges[attribute]; };
  // Each step of a batch may need three matrices.
  const bool takes_edges =
      labels <= most_labels_with_edges && tokens.size() * labels * labels <= 1U << 18U;
  return weight > 1e-9 && weight < 1e9 && tokens.size() < UINT32_MAX / 8 &&
         (has_edges.empty() || takes_edges ||
          std::ranges::none_of(SequenceView(corpus, sequence).attributes, has_edge));
}

/// Empty if no attribute has any.
std::vector<bool> attributes_with_edges(const FeatureRows& rows) {
  std::vector<bool> has_edges;
  for (std::size_t a = 0; a < rows.attributes(); ++a) {
    if (edge_features(rows, a).size() == 0) continue;
    has_edges.resize(rows.attributes());
    has_edges[a] = true;
  }
  return has_edges;
}

/// The member for each of `sequences`, in runs of about equal numbers of tokens.
void assign_members(const EncodedTokens& corpus, std::span<const std::size_t> sequences,
                    std::size_t members, std::span<std::size_t> member_of) {
  std::size_t total = 0;
  for (const std::size_t sequence : sequences) total += corpus.tokens_of(sequence).size();
  std::size_t before = 0;
  for (const std::size_t sequence : sequences) {
    const std::size_t length = corpus.tokens_of(sequence).size();
    member_of[sequence] = (before + length / 2) * members / total;
    before += length;
  }
}

}  // namespace

std::vector<Share> split_work(const EncodedTokens& corpus, const FeatureRows& rows, Team& team) {
  const std::vector<bool> has_edges = attributes_with_edges(rows);
  // 0 marks a sequence for the general lattice.
  std::vector<std::uint64_t> hashes(corpus.sequences());
  team.run([&](int member) {
    for (auto [s, end] = split_range(hashes.size(), team.size(), member); s < end; ++s) {
      if (suits_kernel(corpus, has_edges, rows.labels, s))
        hashes[s] = SequenceView(corpus, s).hash() | 1U;
    }
  });

  std::vector<std::size_t> batched;
  std::vector<std::size_t> general;
  std::vector<double> weights = corpus.sequence_weights;
  boost::unordered_flat_map<std::uint64_t, std::size_t> first_with;
  for (std::size_t s = 0; s < hashes.size(); ++s) {
    if (weights[s] == 0) continue;
    const std::size_t first =
        hashes[s] == 0 ? s : first_with.try_emplace(hashes[s], s).first->second;
    if (first != s && SequenceView(corpus, first) == SequenceView(corpus, s)) {
      weights[first] += weights[s];
    } else {
      (hashes[s] == 0 ? general : batched).push_back(s);
    }
  }

  std::vector<Share> shares(team.size());
  std::vector<std::size_t> member_of(hashes.size());
  assign_members(corpus, batched, shares.size(), member_of);
  assign_members(corpus, general, shares.size(), member_of);
  for (const std::size_t s : batched) shares[member_of[s]].batched.push_back({s, weights[s]});
  for (const std::size_t s : general) shares[member_of[s]].general.push_back(s);
  return shares;
}

}  // namespace suitei::crf
