// Each place is judged in the few tokens around it. So the work is small, and does not depend on
// how the document was cut.

#include "crf/tag/repeated_names.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/interrupt.h"
#include "crf/features/resources.h"
#include "crf/features/word_forms.h"
#include "crf/tag/entity_probability.h"
#include "crf/tag/piece_loader.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

/// Whether it has two characters or more, and starts with a letter that is not in lower case.
bool looks_like_name(std::string_view text) {
  const CharacterKind kind = first_character(text).kind;
  const std::size_t size = first_cluster_size(text);
  if (size == text.size() || (kind != CharacterKind::letter && kind != CharacterKind::unspaced))
    return false;
  const char shape = shape_of(text.substr(0, size))[0];
  return shape != 'a' && shape != '0';
}

class RepeatedNames {
 public:
  RepeatedNames(const Document& document, const Details& details, Prediction& scratch,
                DocumentPrediction& found)
      : document_(document),
        details_(details),
        scratch_(scratch),
        tagger_(scratch.state().tagger()),
        found_(found) {}

  void label() {
    const std::vector<EntitySpan> places = list_names();
    for (const EntitySpan& place : places) give_usual_type(place);
    if (!retyped_.empty()) {
      std::erase_if(found_.entities, [&](const Entity& entity) {
        return retyped_.contains({entity.begin, entity.end, entity.type});
      });
    }
    for (std::size_t t = 0; !names_.empty() && t < found_.labels.size(); ++t) {
      if (!first_bytes_[static_cast<unsigned char>(word(t)[0])] || !is_outside(t)) continue;
      // Of the names that start with this word, a longer one sorts after its own beginning.
      for (auto name = names_.upper_bound(
               Extent{found_.tokens[t].begin, document_.text.size()}.of(document_.text));
           name != names_.begin() && (--name)->first.starts_with(word(t));) {
        if (label_at(t, name->first, name->second)) break;
      }
    }
  }

 private:
  struct Name {
    /// The first few places where it was found, until they have been judged.
    std::vector<EntitySpan> places;
    /// The one that was surest, if it was more likely than not.
    std::optional<EntitySpan> source;
    /// How often it was found with each type.
    std::map<std::uint32_t, std::size_t> counts;
  };

  [[nodiscard]] std::string_view word(std::size_t t) const {
    return found_.tokens[t].of(document_.text);
  }
  [[nodiscard]] std::string_view text_of(const EntitySpan& span) const {
    return Extent{found_.tokens[span.begin].begin, found_.tokens[span.end - 1].end}.of(
        document_.text);
  }
  [[nodiscard]] bool is_outside(std::size_t t) const {
    return tagger_.scheme.is_outside(tagger_.states.open_state(found_.labels[t]));
  }

  /// Returns their places.
  std::vector<EntitySpan> list_names() {
    constexpr std::size_t most_places = 3;
    std::vector<EntitySpan> spans =
        tagger_.scheme.entities(tagger_.states.to_states(found_.labels));
    std::erase_if(spans, [&](const EntitySpan& span) { return !looks_like_name(text_of(span)); });
    for (const EntitySpan& span : spans) {
      Name& name = names_[text_of(span)];
      if (name.places.size() < most_places) name.places.push_back(span);
      ++name.counts[span.type];
      first_bytes_.set(static_cast<unsigned char>(word(span.begin)[0]));
    }
    return spans;
  }

  /// Loads the tokens around a span, from and to one that is outside any entity if that is near.
  /// Returns them, or nothing if their text is cut differently by itself.
  std::optional<Range> load_around(const EntitySpan& span) {
    InterruptScope::poll();
    constexpr std::size_t near = 3;
    constexpr std::size_t far = 20;
    const std::size_t count = found_.labels.size();
    const auto widened = [&](Range tokens, std::size_t by) {
      return Range{tokens.begin - std::min(tokens.begin, by), std::min(tokens.end + by, count)};
    };
    Range tokens = widened({span.begin, span.end}, near);
    const Range limit = widened(tokens, far);
    while (tokens.begin > limit.begin && !is_outside(tokens.begin)) --tokens.begin;
    while (tokens.end < limit.end && !is_outside(tokens.end - 1)) ++tokens.end;

    const Range context = widened(tokens, near + 1);
    Extent bytes{found_.tokens[context.begin].begin, found_.tokens[context.end - 1].end};
    if (bytes.of(document_.text).find('\n') != std::string_view::npos) {
      bytes = {bytes.begin - std::min(bytes.begin, context_bytes),
               std::min(bytes.end + context_bytes, document_.text.size())};
    }
    Sequence& window = scratch_.state().scratch_sequence();
    window.clear();
    window.set_text(bytes.of(document_.text));
    tagger_.model.feature_template().resources().splitter().split(window);
    const auto is_at = [&](std::size_t own, std::size_t t) {
      return own < window.size() &&
             bytes.begin + window.extent(own).begin == found_.tokens[t].begin;
    };
    std::size_t first = 0;
    while (first < window.size() && !is_at(first, tokens.begin)) ++first;
    if (!is_at(first + tokens.size() - 1, tokens.end - 1)) return std::nullopt;
    SequencePart part = scratch_.state().read(window);
    part.tokens = {first, first + tokens.size()};
    scratch_.state().load(std::move(part));
    return tokens;
  }

  [[nodiscard]] double odds_of(const EntitySpan& span, Range loaded) {
    return log_odds(
        entity_probability(scratch_.state().summed_lattice(), tagger_.scheme,
                           {span.type, span.begin - loaded.begin, span.end - loaded.begin}));
  }

  const std::optional<EntitySpan>& source_of(Name& name) {
    double best = 0;
    for (const EntitySpan& place : std::exchange(name.places, {})) {
      const std::optional<Range> loaded = load_around(place);
      if (const double odds = loaded ? odds_of(place, *loaded) : best; odds > best) {
        best = odds;
        name.source = place;
      }
    }
    return name.source;
  }

  /// A name may well have two types, so the commoner gets only half the bonus.
  void give_usual_type(const EntitySpan& place) {
    const auto& counts = names_.at(text_of(place)).counts;
    const auto usual =
        std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
    if (usual->second == counts.at(place.type)) return;
    const std::optional<Range> loaded = load_around(place);
    if (!loaded) return;
    const EntitySpan span{usual->first, place.begin, place.end};
    const double odds = odds_of(span, *loaded) + tagger_.repeat_bonus / 2;
    if (odds > odds_of(place, *loaded) && relabel(span, *loaded, odds))
      retyped_.emplace(place.begin, place.end, tagger_.scheme.type_name(place.type));
  }

  bool label_at(std::size_t begin, std::string_view text, Name& name) {
    if (!std::string_view(document_.text).substr(found_.tokens[begin].begin).starts_with(text))
      return false;
    EntitySpan span{0, begin, begin};
    const std::size_t end = found_.tokens[begin].begin + text.size();
    while (span.end < found_.labels.size() && found_.tokens[span.end].end <= end &&
           is_outside(span.end))
      ++span.end;
    if (span.end == begin || found_.tokens[span.end - 1].end != end || !source_of(name))
      return false;
    span.type = name.source->type;
    const std::optional<Range> loaded = load_around(span);
    if (!loaded) return false;
    const double odds = odds_of(span, *loaded) + tagger_.repeat_bonus;
    return odds + tagger_.recall_bias > 0 && relabel(span, *loaded, odds);
  }

  /// Returns false if the constraints forbid the entity.
  bool relabel(const EntitySpan& span, Range loaded, double odds) {
    const auto old = std::span(found_.labels).subspan(loaded.begin, loaded.size());
    Path path(old.begin(), old.end());
    for (std::size_t t = span.begin; t < span.end; ++t)
      path[t - loaded.begin] = tagger_.states.label_of(tagger_.scheme.label_in(span, t));
    const EntitySpan local{span.type, span.begin - loaded.begin, span.end - loaded.begin};
    const double change = scratch_.log_probability(path) - scratch_.log_probability(old);
    if (!std::isfinite(change) ||
        std::ranges::count(tagger_.scheme.entities(tagger_.states.to_states(path)), local) == 0) {
      return false;
    }
    std::ranges::copy(path, old.begin());
    if (details_.log_probability) found_.log_probability += change;
    for (std::size_t t = local.begin; details_.confidence && t < local.end; ++t)
      found_.confidence[loaded.begin + t] = scratch_.marginal(t, path[t]);
    if (details_.explanation) explain_again(path, {span.begin, span.end + 1}, loaded);
    if (details_.entities) {
      found_.entities.push_back({std::string(tagger_.scheme.type_name(span.type)), span.begin,
                                 span.end,
                                 tagger_.calibration.value_or(Calibration()).probability(odds)});
    }
    return true;
  }

  void explain_again(const Path& path, Range tokens, Range loaded) {
    std::vector<Contribution> parts = scratch_.explain(path);
    for (Contribution& part : parts) part.token += loaded.begin;
    const auto within = [&](const std::vector<Contribution>& list) {
      return std::ranges::subrange(
          std::ranges::lower_bound(list, tokens.begin, {}, &Contribution::token),
          std::ranges::lower_bound(list, tokens.end, {}, &Contribution::token));
    };
    const auto old = within(found_.explanation);
    const auto fresh = within(parts);
    for (const Contribution& part : old) found_.score -= part.score;
    for (const Contribution& part : fresh) found_.score += part.score;
    found_.explanation.insert(found_.explanation.erase(old.begin(), old.end()), fresh.begin(),
                              fresh.end());
  }

  const Document& document_;
  const Details& details_;
  Prediction& scratch_;
  const TaggerData& tagger_;
  DocumentPrediction& found_;
  std::map<std::string_view, Name> names_;
  std::bitset<256> first_bytes_;
  /// The entities that gave way to another type.
  std::set<std::tuple<std::size_t, std::size_t, std::string_view>> retyped_;
};

}  // namespace

void label_repeated_names(const Document& document, const Details& details, Prediction& scratch,
                          DocumentPrediction& found) {
  RepeatedNames(document, details, scratch, found).label();
}

}  // namespace suitei::crf
