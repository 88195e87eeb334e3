#include "crf/entities/list_bonus.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>

#include "base/text.h"
#include "crf/entities/corpus_parts.h"
#include "crf/features/resources.h"
#include "crf/tag/entity_probability.h"

namespace suitei::crf {
namespace {

constexpr std::string_view name_places = "SBIE";
/// For each token. It outweighs all that a model can have against a name.
constexpr int largest_bonus = 12;

/// Reads the lexicon's matches back from the attributes of a corpus.
class ListMatches {
 public:
  ListMatches(const Lexicon& lexicon, const Vocabulary& vocabulary) {
    for (std::uint32_t list = 0; list < lexicon.types().size(); ++list) {
      for (const char place : name_places) {
        const std::string name = Lexicon::attribute(place, lexicon.types()[list]);
        marks_[vocabulary.attributes.find(name)] = {list, place};
      }
    }
  }

  /// Their types are the lexicon's.
  [[nodiscard]] std::vector<EntitySpan> in(const EncodedTokens& shard, Range tokens) const {
    std::vector<EntitySpan> matches;
    std::map<std::uint32_t, std::size_t> begins;
    for (std::size_t t = 0; t < tokens.size(); ++t) {
      for (auto [k, end] = shard.occurrences_of(tokens.begin + t); k < end; ++k) {
        const auto mark = marks_.find(shard.occurrences[k]);
        if (mark == marks_.end()) continue;
        const auto [list, place] = mark->second;
        if (place == 'S') matches.push_back({list, t, t + 1});
        if (place == 'B') begins.try_emplace(list, t);
        if (place != 'E') continue;
        if (const auto begin = begins.extract(list))
          matches.push_back({list, begin.mapped(), t + 1});
      }
    }
    return matches;
  }

 private:
  std::unordered_map<std::uint32_t, std::pair<std::uint32_t, char>> marks_;
};

/// For each type of the lexicon: the type of entity with its name; or that which a third of its
/// matches have; or, if it has no match, the only one.
std::vector<std::optional<std::uint32_t>> entity_types_of(const Lexicon& lexicon,
                                                          const ListMatches& matches,
                                                          const CorpusData& corpus,
                                                          const EntityScheme& scheme) {
  const std::size_t lists = lexicon.types().size();
  std::vector<std::size_t> all(lists);
  std::vector right(lists, std::vector<std::size_t>(scheme.types()));
  for_each_encoded(
      corpus, [&](std::size_t /*position*/, const EncodedTokens& shard, std::size_t i) {
        const auto gold = gold_entities(shard, i, scheme);
        if (!gold) return;
        for (const auto [list, begin, end] : matches.in(shard, shard.tokens_of(i))) {
          ++all[list];
          const auto entity = std::ranges::lower_bound(*gold, begin, {}, &EntitySpan::begin);
          if (entity != gold->end() && entity->begin == begin && entity->end == end)
            ++right[list][entity->type];
        }
      });
  std::vector<std::optional<std::uint32_t>> types(lists);
  for (std::size_t list = 0; list < lists; ++list) {
    const auto most = std::ranges::max_element(right[list]);
    if (all[list] > 0 ? 3 * *most >= all[list] : lists == 1 && scheme.types() == 1)
      types[list] = most - right[list].begin();
    for (std::uint32_t type = 0; type < scheme.types(); ++type) {
      if (ascii_lower(scheme.type_name(type)) == ascii_lower(lexicon.types()[list]))
        types[list] = type;
    }
  }
  return types;
}

/// What finding a match is worth. F1 rises if a third or so of what is added is right, and a false
/// match that overlaps a true entity loses that too.
double worth_of(const EntitySpan& match, const std::vector<EntitySpan>& gold) {
  const auto entity = std::ranges::upper_bound(gold, match.begin, {}, &EntitySpan::end);
  if (entity == gold.end() || entity->begin >= match.end) return -1;
  return *entity == match ? 2 : -3;
}

}  // namespace

const Lexicon* lexicon_of(const FeatureTemplate& features) {
  for (const SourcePointer& source : features.resources().sources) {
    if (const auto* lexicon = dynamic_cast<const Lexicon*>(source.get())) return lexicon;
  }
  return nullptr;
}

std::vector<WeightChange> list_bonuses(const Lexicon& lexicon, const CorpusData& prepared,
                                       const HeldOutFits& fits) {
  const EntityScheme scheme(prepared.labels.to_strings());
  const ListMatches matches(lexicon, prepared);
  const auto types = entity_types_of(lexicon, matches, prepared, scheme);

  // By list and bonus: the expected worth of the matches that would be found.
  std::vector gains(types.size(), std::vector<double>(largest_bonus + 1));
  fits.for_each_case([&](const HeldOutFits::Case& held_out) {
    for (EntitySpan match : matches.in(held_out.shard, held_out.tokens)) {
      const std::uint32_t list = match.type;
      if (!types[list]) continue;
      match.type = *types[list];
      const double p = entity_probability(held_out.state.summed_lattice(), scheme, match);
      const double worth = worth_of(match, held_out.gold);
      for (int bonus = 0; bonus <= largest_bonus; ++bonus) {
        const double raised =
            std::max(p, 1e-15) *
            std::exp(std::min(bonus * static_cast<double>(match.end - match.begin), 100.0));
        gains[list][bonus] += worth * raised / (raised + 1 - p);
      }
    }
  });

  std::vector<WeightChange> changes;
  for (std::size_t list = 0; list < types.size(); ++list) {
    // A smaller bonus must gain more than chance might.
    constexpr double faith = 0.25;
    for (int bonus = 0; bonus <= largest_bonus; ++bonus) gains[list][bonus] += faith * bonus;
    const auto bonus =
        static_cast<double>(std::ranges::max_element(gains[list]) - gains[list].begin());
    if (!types[list] || bonus == 0) continue;
    const bool marks_longer_names = scheme.can_continue(scheme.label_in({*types[list], 0, 2}, 1));
    for (std::size_t i = 0; i < (marks_longer_names ? name_places.size() : 1); ++i) {
      const EntitySpan name =
          i == 0 ? EntitySpan{*types[list], 0, 1} : EntitySpan{*types[list], 1, 4};
      changes.push_back({Lexicon::attribute(name_places[i], lexicon.types()[list]),
                         std::string(prepared.labels[scheme.label_in(name, i)]), bonus});
    }
  }
  return changes;
}

}  // namespace suitei::crf
