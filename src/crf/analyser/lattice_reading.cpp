// One text under a LatticeAnalyser: its lattice, its paths and their probabilities.

#include <algorithm>
#include <cmath>
#include <forward_list>
#include <string>
#include <utility>

#include "base/interrupt.h"
#include "base/memory.h"
#include "crf/analyser/guesses.h"
#include "crf/analyser/lattice_analyser.h"
#include "crf/mecab/word_graph.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

using mecab::Node;
using mecab::Origin;
using mecab::WordGraph;
using mecab::WordPath;

/// Kept by each thread, so that a sentence allocates little.
struct ReadingMemory {
  std::string plain;
  NormalText normal;
  LatticeFeatures::Context context;
  std::vector<float> boundary_scores;
  std::vector<mecab::AddedWord> added;
  mecab::WordLattice lattice;
  WordGraph graph;
  mecab::PathSums<double> sums;
  /// For the draw in hand: how the boundaries' scores differ from the mean's, and each node's
  /// probability.
  std::vector<float> boundary_changes;
  std::vector<double> probabilities;
};

/// Of the labels in `row`, and of the rest of the probability, which cuts the text otherwise.
double entropy_with_rest(std::span<const double> row) {
  double entropy = 0;
  double rest = 1;
  for (const double probability : row) {
    if (probability > 0) entropy -= probability * std::log(probability);
    rest -= probability;
  }
  return rest > 0 ? entropy - rest * std::log(rest) : entropy;
}

}  // namespace

class LatticeAnalyser::Reading final : private mecab::WordCosts {
 public:
  Reading(const LatticeAnalyser& analyser, std::string_view text)
      : analyser_(analyser),
        learnt_(analyser.learnt_.get()),
        memory_(thread_memory()),
        lattice_(memory_.lattice),
        text_(text) {
    // IPAdic's char.def leaves the carriage return out of its spaces.
    if (learnt_ == nullptr && text.find('\r') != std::string_view::npos) {
      std::ranges::replace(memory_.plain.assign(text), '\r', ' ');
      text_ = memory_.plain;
    }
    if (learnt_ == nullptr) return;
    memory_.normal.assign(text);
    learnt_->features.find_context(memory_.normal.characters, memory_.context);
    learnt_->features.score_boundaries(memory_.context, learnt_->mean.data(),
                                       memory_.boundary_scores);
  }

  [[nodiscard]] DocumentPrediction analyse(const Details& details, std::uint64_t seed) {
    load(costs(), {});
    if (analyser_.user_dictionary_) add_user_words();
    std::vector<WordPath> paths(1);
    lattice_.best_path(paths.front());
    if (details.nbest > 0)
      lattice_.for_best_paths(details.nbest, [&](const WordPath& path) { paths.push_back(path); });
    const std::size_t listed = paths.size();
    if (details.samples > 0) add_samples(details.samples, seed, paths);

    DocumentPrediction found;
    found.nbest.resize(listed - 1);
    found.samples.resize(paths.size() - listed);
    std::vector<Labelling*> labellings{&found};
    for (Labelling& labelling : found.nbest) labellings.push_back(&labelling);
    for (Labelling& labelling : found.samples) labellings.push_back(&labelling);
    for (std::size_t i = 0; i < paths.size(); ++i) describe(paths[i], details, *labellings[i]);
    if (details.confidence || details.log_probability || details.marginals || details.uncertainty ||
        paths.size() > 1) {
      weigh(paths, labellings, details, found);
    }
    // The draws may put the likeliest paths in another order than their mean does.
    std::ranges::stable_sort(found.nbest, std::greater{}, &Labelling::log_probability);
    return found;
  }

  /// `words` are bytes of the text, with spaces between them.
  [[nodiscard]] std::vector<double> label_marginals(std::vector<Extent> words) {
    if (learnt_ != nullptr) {
      const std::vector<Extent>& bytes = memory_.normal.characters.bytes;
      const auto character = [&](std::size_t byte) -> std::size_t {
        return std::ranges::lower_bound(bytes, byte, {}, &Extent::begin) - bytes.begin();
      };
      for (Extent& word : words) {
        const Range range{character(word.begin), character(word.end)};
        word = range.size() == 0 ? Extent{} : memory_.normal.place_of(range);
      }
    }
    const OnlyTheseWords only(words, costs());
    load(&only, only.required);
    const std::size_t labels = analyser_.labels_.size();
    std::vector<double> marginals(words.size() * labels);
    for_each_draw([&](const auto& /*score*/, double /*log_partition*/) {
      find_probabilities();
      for (std::size_t t = 0; t < words.size(); ++t) {
        for_same_bytes(words[t], [&](std::size_t label, double probability) {
          marginals[t * labels + label] += probability / draws();
        });
      }
    });
    return marginals;
  }

 private:
  static ReadingMemory& thread_memory() {
    thread_local ReadingMemory memory;
    return memory;
  }

  [[nodiscard]] const mecab::WordCosts* costs() const {
    return learnt_ == nullptr ? nullptr : this;
  }
  [[nodiscard]] double factor() const { return analyser_.dictionary_.cost_factor(); }
  [[nodiscard]] double draws() const {
    return static_cast<double>(std::max<std::size_t>(learnt_ == nullptr ? 0 : learnt_->draws(), 1));
  }

  void price(const Node& place, std::span<const mecab::Entry> entries, int* costs) const override {
    if (cuts_run(memory_.normal, place)) return std::fill(costs, costs + entries.size(), left_out);
    // This bound keeps the cost of any path in range, even in a damaged model.
    constexpr double largest = 1e6;
    const double factor = this->factor();
    for (const mecab::Entry& entry : entries) {
      const double score = learnt_->features.word(memory_.normal, place, entry)
                               .score(learnt_->mean.data(), memory_.boundary_scores.data());
      *costs++ = prior_cost(analyser_.dictionary_, place, entry) -
                 static_cast<int>(std::min(std::max(factor * score, -largest), largest));
    }
  }

  void load(const mecab::WordCosts* costs, std::span<const mecab::AddedWord> added) {
    if (learnt_ == nullptr) return lattice_.load(analyser_.dictionary_, text_, costs, added);
    guess_words(analyser_.dictionary_, memory_.normal, memory_.added);
    if (!added.empty()) merge_words(memory_.added, added);
    lattice_.load(analyser_.dictionary_, memory_.normal.text, costs, memory_.added);
  }

  [[nodiscard]] Extent bytes_of(const Node& node) const {
    const Extent place{node.begin, node.end};
    return learnt_ == nullptr ? place : memory_.normal.original(place);
  }

  [[nodiscard]] std::size_t label_of(const Node& node) const {
    return node.origin == Origin::added ? node.entry->pos_id
                                        : analyser_.label_of(*node.entry, lattice_.fields(node));
  }

  /// A word with a cost competes by it. One without is sure to be chosen.
  void add_user_words() {
    const UserDictionary& user = *analyser_.user_dictionary_;
    Characters& characters = memory_.normal.characters;
    if (learnt_ == nullptr) characters.assign(text_);
    WordPath path;
    lattice_.best_path(path);
    std::vector<Extent> words;
    for (std::size_t step = 1; step + 1 < path.size(); ++step)
      words.push_back(bytes_of(lattice_.nodes()[path[step]]));
    const auto is_known = [&](std::size_t i) {
      return lattice_.nodes()[path[i + 1]].origin == Origin::known;
    };
    std::vector<mecab::AddedWord> added;
    for (const auto& [range, first_row] : user.find(characters, words, is_known)) {
      const Extent bytes{characters.bytes[range.begin].begin, characters.bytes[range.end - 1].end};
      // A word may hold a space, but a tab or a line end in it would break the output's columns.
      if (bytes.of(text_).find_first_of("\t\n") != std::string_view::npos) continue;
      const Extent place = learnt_ != nullptr ? memory_.normal.place_of(range) : bytes;
      for (std::uint32_t at = first_row; at != 0; at = user.row(at).next) {
        const UserDictionary::Row& row = user.row(at);
        const bool has_label = row.label != UserDictionary::Row::no_label;
        constexpr double sure = 100;
        added.push_back({place.begin, place.end, has_label ? &user_entry(row, at) : nullptr,
                         has_label && row.cost ? 0 : static_cast<int>(sure * factor())});
      }
    }
    if (!added.empty()) load(costs(), added);
  }

  /// Its `fields_at` is the row's number. A row's own ids mean something only in the dictionary
  /// that it was written for, and 0 is what people write when they do not know them.
  [[nodiscard]] const mecab::Entry& user_entry(const UserDictionary::Row& row, std::uint32_t at) {
    const mecab::Entry& typical = analyser_.typical_entries_[row.label];
    const mecab::Connections& connections = analyser_.dictionary_.connections();
    const auto id = [&](std::optional<std::uint16_t> own, std::size_t count, std::uint16_t usual) {
      return learnt_ == nullptr && own > 0 && own < count ? *own : usual;
    };
    return user_entries_.emplace_front(
        mecab::Entry{.left_id = id(row.left_id, connections.left_ids(), typical.left_id),
                     .right_id = id(row.right_id, connections.right_ids(), typical.right_id),
                     .pos_id = static_cast<std::uint16_t>(row.label),
                     .cost = row.cost.value_or(0),
                     .fields_at = at,
                     .source = static_cast<std::uint16_t>(WordSource::list)});
  }

  [[nodiscard]] std::string_view fields_of(const Node& node, std::size_t label) const {
    const UserDictionary* const user = analyser_.user_dictionary_.get();
    if (user == nullptr) return lattice_.fields(node);
    const std::string_view word = bytes_of(node).of(text_);
    if (node.origin == Origin::added) {
      const std::string_view own = user->fields(user->row(node.entry->fields_at));
      return own.empty() ? analyser_.fields(word, analyser_.labels_[label]) : own;
    }
    // A row whose tag the model lacks has no entry, but still gives its fields.
    const UserDictionary::Row& row = user->row(user->first_row(word));
    const bool is_foreign = row.label == UserDictionary::Row::no_label && row.fields.size() > 0;
    return is_foreign ? user->fields(row) : lattice_.fields(node);
  }

  void describe(const WordPath& path, const Details& details, Labelling& out) const {
    const std::size_t words = path.size() - 2;
    out.tokens.resize(words);
    out.labels.resize(words);
    if (details.entries) out.entries.reserve(words);
    for (std::size_t t = 0; t < words; ++t) {
      const Node& node = lattice_.nodes()[path[t + 1]];
      out.tokens[t] = bytes_of(node);
      out.labels[t] = label_of(node);
      if (details.entries) out.entries.emplace_back(fields_of(node, out.labels[t]));
    }
  }

  /// Calls `visit(score, log Z)` after the forward pass of each posterior draw, or of the model.
  void for_each_draw(const auto& visit) {
    memory_.graph.assign(lattice_);
    const std::int8_t* codes = nullptr;
    const double theta = 1 / factor();
    const auto score = [&](WordGraph::Arc arc) {
      const double mean = -theta * cost_of(lattice_, arc);
      return codes == nullptr ? mean : mean + learnt_->draw_step * change_of(arc, codes);
    };
    for (std::size_t draw = 0; static_cast<double>(draw) < draws(); ++draw) {
      if (learnt_ != nullptr && learnt_->draws() > 0) {
        InterruptScope::poll();
        codes = &learnt_->draw_codes[draw * learnt_->mean.size()];
        learnt_->features.score_boundaries(memory_.context, codes, memory_.boundary_changes);
      }
      visit(score, memory_.sums.forward(memory_.graph, score));
    }
  }

  [[nodiscard]] double change_of(WordGraph::Arc arc, const std::int8_t* codes) const {
    const LatticeFeatures& features = learnt_->features;
    if (arc.is_word) {
      const Node& node = lattice_.nodes()[arc.id];
      const auto key = LatticeFeatures::word_key(analyser_.dictionary_, *node.entry, node.origin);
      return codes[features.find(key)] + features.word(memory_.normal, node, *node.entry)
                                             .score(codes, memory_.boundary_changes.data());
    }
    double sum = 0;
    for (const std::uint32_t at : features.connection(arc.right_id(), arc.left_id()))
      sum += codes[at];
    return sum;
  }

  void find_probabilities() {
    memory_.probabilities.assign(lattice_.nodes().size(), 0);
    memory_.sums.backward(memory_.graph, [&](WordGraph::Arc arc, double probability) {
      if (arc.is_word) memory_.probabilities[arc.id] = probability;
    });
  }

  /// Calls `visit(label, probability)` for each node that is this word of the lattice's text.
  void for_same_bytes(Extent word, const auto& visit) const {
    lattice_.for_each_ending(word.end, [&](std::uint32_t at) {
      const Node& node = lattice_.nodes()[at];
      if (node.begin == word.begin && memory_.probabilities[at] > 0)
        visit(label_of(node), memory_.probabilities[at]);
    });
  }

  void add_samples(std::size_t count, std::uint64_t seed, std::vector<WordPath>& paths) {
    require_memory(100.0 * static_cast<double>(count * text_.size()), "so many samples");
    Random random(seed);
    std::vector<std::size_t> draw_of(count);
    for (std::size_t& draw : draw_of) draw = random.below(static_cast<std::uint64_t>(draws()));
    const std::size_t first = paths.size();
    paths.resize(first + count);
    std::size_t draw = 0;
    for_each_draw([&](const auto& /*score*/, double /*log_partition*/) {
      for (std::size_t i = 0; i < count; ++i) {
        if (draw_of[i] == draw)
          paths[first + i] = memory_.sums.sample(memory_.graph, lattice_.nodes().size(), random);
      }
      ++draw;
    });
  }

  [[nodiscard]] double path_score(const WordPath& path, const auto& score) const {
    double sum = 0;
    for (std::size_t step = 1; step < path.size(); ++step) {
      const std::uint32_t left_id = lattice_.nodes()[path[step]].entry->left_id;
      sum +=
          score(WordGraph::Arc{0, 0, left_id << 16U | lattice_.nodes()[path[step - 1]].right_id});
      if (step + 1 < path.size()) sum += score(WordGraph::Arc{0, 1, path[step]});
    }
    return sum;
  }

  /// Every probability is the mean over the draws. The first labelling is `found` itself.
  void weigh(std::span<const WordPath> paths, std::span<Labelling* const> labellings,
             const Details& details, DocumentPrediction& found) {
    const std::size_t with_confidence = !details.confidence          ? 0
                                        : details.of_every_labelling ? paths.size()
                                                                     : 1;
    const bool has_rows = details.marginals || details.uncertainty;
    bool is_first = true;
    for_each_draw([&](const auto& score, double log_partition) {
      for (std::size_t i = 0; i < paths.size(); ++i) {
        const double own = path_score(paths[i], score) - log_partition - std::log(draws());
        double& sum = labellings[i]->log_probability;
        sum = is_first ? own : std::max(sum, own) + std::log1p(std::exp(-std::abs(sum - own)));
      }
      is_first = false;
      if (with_confidence > 0 || has_rows) find_probabilities();
      for (std::size_t i = 0; i < with_confidence; ++i) add_confidence(paths[i], *labellings[i]);
      if (has_rows) add_rows(paths.front(), found);
    });
    const std::size_t labels = analyser_.labels_.size();
    for (std::size_t t = 0; t < found.uncertainty.size(); ++t) {
      Uncertainty& token = found.uncertainty[t];
      token.total = entropy_with_rest(std::span(found.marginals).subspan(t * labels, labels));
      token.reducible = draws() > 1 ? std::max(token.total + token.reducible, 0.0) : 0;
    }
    if (!details.marginals) found.marginals = {};
    if (!details.uncertainty) found.uncertainty = {};
  }

  [[nodiscard]] Extent word_of(const WordPath& path, std::size_t token) const {
    const Node& node = lattice_.nodes()[path[token + 1]];
    return {node.begin, node.end};
  }

  void add_confidence(const WordPath& path, Labelling& out) const {
    out.confidence.resize(out.labels.size());
    for (std::size_t t = 0; t < out.labels.size(); ++t) {
      for_same_bytes(word_of(path, t), [&](std::size_t label, double probability) {
        if (label == out.labels[t])
          out.confidence[t] = std::min(out.confidence[t] + probability / draws(), 1.0);
      });
    }
  }

  /// Adds this draw's marginals, and takes its entropy off each token's reducible uncertainty.
  void add_rows(const WordPath& path, DocumentPrediction& out) const {
    std::vector<double> row(analyser_.labels_.size());
    out.marginals.resize(out.labels.size() * row.size());
    out.uncertainty.resize(out.labels.size());
    for (std::size_t t = 0; t < out.labels.size(); ++t) {
      std::ranges::fill(row, 0);
      for_same_bytes(word_of(path, t),
                     [&](std::size_t label, double probability) { row[label] += probability; });
      for (std::size_t label = 0; label < row.size(); ++label)
        out.marginals[t * row.size() + label] += row[label] / draws();
      out.uncertainty[t].reducible -= entropy_with_rest(row) / draws();
    }
  }

  const LatticeAnalyser& analyser_;
  const LearntWeights* learnt_;
  ReadingMemory& memory_;
  mecab::WordLattice& lattice_;
  std::string_view text_;
  std::forward_list<mecab::Entry> user_entries_;
};

DocumentPrediction LatticeAnalyser::analyse(std::string_view text, const Details& details,
                                            std::uint64_t seed) const {
  return Reading(*this, text).analyse(details, seed);
}

std::vector<double> LatticeAnalyser::label_marginals(const Sequence& words) const {
  std::string text;
  std::vector<Extent> extents;
  for (std::size_t t = 0; t < words.size(); ++t) {
    const std::size_t begin = text.size();
    extents.push_back({begin, text.append(words.word(t)).size()});
    text += ' ';
  }
  return Reading(*this, text).label_marginals(std::move(extents));
}

}  // namespace suitei::crf
