#include "crf/corpus/hidden_states.h"

#include <algorithm>

#include "suitei/limits.h"

namespace suitei::crf {

std::optional<LabelStates> add_end_states(StringTable& labels, bool expected) {
  const std::optional<std::vector<std::string>> names =
      LabelStates::with_ends(labels.to_strings(), expected);
  if (!names || names->size() > limits::crf_labels) return std::nullopt;
  for (const std::string& name : *names) labels.intern(name);
  return LabelStates(*names, true);
}

void mark_ends(EncodedTokens& corpus, const LabelStates& states) {
  LabelSets candidates;
  LabelSets allowed;
  std::vector<std::uint32_t> found;
  for (std::size_t i = 0; i < corpus.sequences(); ++i) {
    for (auto [token, last] = corpus.tokens_of(i); token < last; ++token) {
      found.clear();
      for (const std::uint32_t label : corpus.allowed[token]) states.append_states(label, found);
      std::ranges::sort(found);
      allowed.set(token, found);

      found.clear();
      const bool is_last = token + 1 == last;
      const auto next = is_last ? std::span<const std::uint32_t>() : corpus.labels_of(token + 1);
      for (const std::uint32_t label : corpus.labels_of(token)) {
        const auto continues = [&](std::uint32_t other) { return states.continues(label, other); };
        const bool is_free = !is_last && next.empty();
        if (is_free || std::ranges::any_of(next, continues)) found.push_back(label);
        if (next.empty() || !std::ranges::all_of(next, continues))
          found.push_back(states.end_state(label));
      }
      std::ranges::sort(found);
      found.erase(std::unique(found.begin(), found.end()), found.end());
      corpus.gold[token] = found.size() == 1 ? found[0] : CorpusData::unknown_label;
      if (found.size() > 1) candidates.set(token, found);
    }
  }
  corpus.candidates = std::move(candidates);
  corpus.allowed = std::move(allowed);
}

}  // namespace suitei::crf
