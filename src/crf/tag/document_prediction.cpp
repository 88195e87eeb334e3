// A long document is tagged in pieces that are independent; see PieceLoader. So a labelling of the
// whole is one labelling of each piece, and its probability is the product of theirs.

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/random.h"
#include "crf/analyser/lattice_analyser.h"
#include "crf/tag/nested_entities.h"
#include "crf/tag/piece_loader.h"
#include "crf/tag/repeated_names.h"
#include "crf/text/unicode.h"
#include "suitei/crf/segment.h"
#include "suitei/crf/tagger.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

Labelling describe_path(Prediction& prediction, ScoredPath path, const Details& details) {
  Labelling result{.labels = std::move(path.labels), .log_probability = path.log_probability};
  const Path& labels = result.labels;
  if (details.confidence) result.confidence.resize(labels.size());
  for (std::size_t t = 0; t < result.confidence.size(); ++t)
    result.confidence[t] = prediction.state().label_marginal(t, labels[t]);
  if (details.entities) result.entities = prediction.entities(labels);
  if (details.explanation) {
    result.explanation = prediction.explain(labels);
    result.score = prediction.score(labels);
  }
  return result;
}

template <class T>
void append_all(std::vector<T>& to, std::span<const std::type_identity_t<T>> more) {
  to.insert(to.end(), more.begin(), more.end());
}

void shift_tokens(Labelling& labelling, std::size_t bytes) {
  for (Extent& token : labelling.tokens) token = {token.begin + bytes, token.end + bytes};
}

void append_piece(Labelling& whole, Labelling piece) {
  const std::size_t before = whole.labels.size();
  if (before == 0) {
    whole = std::move(piece);
    return;
  }
  for (Entity& entity : piece.entities) {
    entity.begin += before;
    entity.end += before;
  }
  for (Contribution& part : piece.explanation) part.token += before;
  append_all(whole.labels, piece.labels);
  append_all(whole.tokens, piece.tokens);
  append_all(whole.entries, piece.entries);
  append_all(whole.confidence, piece.confidence);
  append_all(whole.entities, piece.entities);
  append_all(whole.explanation, piece.explanation);
  whole.log_probability += piece.log_probability;
  whole.score += piece.score;
}

/// The n best labellings of the whole, from the n best of each piece: a beam search over pieces,
/// which is exact because they are independent.
class BestJoins {
 public:
  void add(std::vector<Labelling> best_of_piece, std::size_t count) {
    const std::vector<Join> start(1);
    const std::vector<Join>& earlier = joins_.empty() ? start : joins_.back();
    std::vector<Join> joins;
    for (std::size_t i = 0; i < earlier.size(); ++i) {
      // (i + 1)(j + 1) pairs are at least as good as that of ranks i and j.
      for (std::size_t j = 0; j < best_of_piece.size() && (i + 1) * (j + 1) <= count; ++j)
        joins.push_back({earlier[i].cost - best_of_piece[j].log_probability, i, j});
    }
    std::ranges::stable_sort(joins, {}, &Join::cost);
    joins.resize(std::min(joins.size(), count));
    joins_.push_back(std::move(joins));
    pieces_.push_back(std::move(best_of_piece));
  }

  [[nodiscard]] std::vector<Labelling> best() && {
    if (pieces_.size() == 1) return std::move(pieces_.front());
    std::vector<Labelling> best(joins_.empty() ? 0 : joins_.back().size());
    std::vector<std::size_t> ranks(pieces_.size());
    for (std::size_t k = 0; k < best.size(); ++k) {
      for (std::size_t piece = pieces_.size(), join = k; piece-- > 0;) {
        ranks[piece] = joins_[piece][join].rank;
        join = joins_[piece][join].earlier;
      }
      for (std::size_t piece = 0; piece < pieces_.size(); ++piece)
        append_piece(best[k], pieces_[piece][ranks[piece]]);
    }
    return best;
  }

 private:
  /// A join of the pieces before, and one of this piece's labellings.
  struct Join {
    /// Minus the log probability so far.
    double cost = 0;
    std::size_t earlier = 0;
    std::size_t rank = 0;
  };

  std::vector<std::vector<Labelling>> pieces_;
  std::vector<std::vector<Join>> joins_;
};

/// Gathers the predictions for a document's pieces, in order.
class PieceJoiner {
 public:
  PieceJoiner(const Details& details, std::size_t position)
      : details_(details), position_(details.first_position + position) {}

  /// For a piece of text, the text of its sequence starts at byte `offset` of the document.
  void add(Prediction& prediction, std::optional<std::size_t> offset) {
    if (details_.nbest != 0 || details_.samples != 0) add_lists(prediction);
    if (details_.confidence || details_.log_probability || details_.marginals ||
        details_.uncertainty || details_.explanation ||
        (details_.entities && prediction.state().tagger().model.marks_entities())) {
      prediction.state().lattice();
    }
    const Path& best = prediction.labels();
    const double log_probability = details_.log_probability ? prediction.log_probability(best) : 0;
    Labelling piece = describe_path(prediction, {best, log_probability}, details_);
    if (offset) {
      const SequencePart& part = prediction.state().part();
      piece.tokens.resize(part.tokens.size());
      for (std::size_t t = 0; t < piece.tokens.size(); ++t)
        piece.tokens[t] = part.sequence->extent(part.tokens.begin + t);
      shift_tokens(piece, *offset);
    }
    const std::size_t tokens = whole_.labels.size();
    const std::size_t entities = whole_.entities.size();
    append_piece(whole_, std::move(piece));
    if (!whole_.tokens.empty() && prediction.state().tagger().nested)
      add_nested(prediction.state(), tokens, entities);
    if (details_.marginals) append_all(whole_.marginals, prediction.marginals());
    if (details_.uncertainty) append_all(whole_.uncertainty, prediction.uncertainty());
    if (details_.explanation) whole_.log_partition += prediction.log_partition();
  }

  /// For a piece whose words and labels are found together.
  void add(const LatticeAnalyser& analyser, std::string_view text, std::size_t offset) {
    DocumentPrediction piece = analyser.analyse(text, details_, seed());
    shift_tokens(piece, offset);
    for (Labelling& labelling : piece.nbest) shift_tokens(labelling, offset);
    for (Labelling& labelling : piece.samples) shift_tokens(labelling, offset);
    if (details_.nbest != 0 || details_.samples != 0)
      add_lists(std::move(piece.nbest), std::move(piece.samples));
    append_all(whole_.marginals, piece.marginals);
    append_all(whole_.uncertainty, piece.uncertainty);
    append_piece(whole_, std::move(static_cast<Labelling&>(piece)));
  }

  [[nodiscard]] DocumentPrediction& finish() {
    whole_.nbest = std::move(nbest_).best();
    return whole_;
  }

 private:
  /// For the latest piece, which has so many tokens and entities before it.
  void add_nested(const Prediction::State& state, std::size_t tokens, std::size_t entities) {
    std::vector<Entity> found;
    append_all(found, std::span(whole_.entities).subspan(entities));
    whole_.entities.resize(entities);
    const auto renumber = [&](std::size_t from, std::size_t to) {
      for (Entity& entity : found) {
        entity.begin = entity.begin + to - from;
        entity.end = entity.end + to - from;
      }
    };
    renumber(tokens, state.part().tokens.begin);
    add_nested_entities(state, found);
    renumber(state.part().tokens.begin, tokens);
    append_all(whole_.entities, found);
  }

  void add_lists(Prediction& prediction) {
    const auto describe_all = [&](std::vector<ScoredPath> paths) {
      constexpr Details labels_only{.confidence = false, .entities = false};
      std::vector<Labelling> described;
      described.reserve(paths.size());
      for (ScoredPath& path : paths) {
        described.push_back(describe_path(prediction, std::move(path),
                                          details_.of_every_labelling ? details_ : labels_only));
      }
      return described;
    };
    std::vector<Labelling> nbest;
    std::vector<Labelling> samples;
    if (details_.nbest != 0) nbest = describe_all(prediction.nbest(details_.nbest));
    if (details_.samples != 0) samples = describe_all(prediction.sample(details_.samples, seed()));
    add_lists(std::move(nbest), std::move(samples));
  }

  /// For the samples of the next piece.
  [[nodiscard]] std::uint64_t seed() const {
    return Random(details_.seed, position_).bits() + whole_.labels.size();
  }

  void add_lists(std::vector<Labelling> nbest, std::vector<Labelling> samples) {
    if (details_.nbest != 0) nbest_.add(std::move(nbest), details_.nbest);
    whole_.samples.resize(samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i)
      append_piece(whole_.samples[i], std::move(samples[i]));
    const auto lists = static_cast<double>(2 * details_.nbest + details_.samples);
    require_memory(lists * static_cast<double>(sizeof(std::size_t) * whole_.labels.size()),
                   "so many labellings of so long a document");
  }

  const Details& details_;
  std::uint64_t position_;
  DocumentPrediction whole_;
  BestJoins nbest_;
};

/// What needs the whole of the document.
void complete_document(const Document& document, const Details& details, Prediction& scratch,
                       DocumentPrediction& found) {
  const TaggerData& tagger = scratch.state().tagger();
  const std::size_t entities = found.entities.size();
  if (tagger.repeat_bonus > 0 && document.tokens.empty())
    label_repeated_names(document, details, scratch, found);
  if (tagger.nested || found.entities.size() > entities) sort_entities(found.entities);
  // A lattice has given the entries that it chose.
  for (std::size_t t = found.entries.size(); details.entries && t < found.tokens.size(); ++t) {
    found.entries.push_back(dictionary_entry(tagger.model, found.tokens[t].of(document.text),
                                             tagger.model.labels()[found.labels[t]]));
  }
  if (!details.offsets) return;
  const auto count_offsets = [&](Labelling& labelling) {
    CharacterCounter counter(document.text);
    labelling.offsets.reserve(labelling.tokens.size());
    for (const Extent token : labelling.tokens) labelling.offsets.push_back(counter.of(token));
  };
  count_offsets(found);
  std::ranges::for_each(found.nbest, count_offsets);
  std::ranges::for_each(found.samples, count_offsets);
}

/// The sequence's own labels, if each token has one that the model knows.
std::optional<Path> given_labels(const Model& model, const Sequence& sequence) {
  Path path;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    if (sequence.labels().count(t) != 1) return std::nullopt;
    const std::optional<std::size_t> label = model.find_label(sequence.labels().at(t, 0));
    if (!label) return std::nullopt;
    path.push_back(*label);
  }
  return path;
}

}  // namespace

void Tagger::predict(std::span<const Document> documents, const Details& details,
                     const DocumentVisitor& visit, int threads) const {
  const LatticeAnalyser* analyser = lattice_analyser_of(model().feature_template().resources());
  if (analyser != nullptr && analyser->labels().size() != model().labels().size())
    throw InputError("the model is damaged: its dictionary has other labels");
  if (analyser != nullptr &&
      (details.explanation || data_->decoder != Decoder::viterbi || !data_->bans.empty())) {
    throw InvalidArgument(
        "a model over a MeCab dictionary takes no explanation, decoder or forbidden transition for "
        "raw text");
  }
  // Only the calling thread hears of an interrupt, and the others may be deep in long documents.
  std::atomic<bool> was_interrupted = false;
  const auto goes_on = [&] {
    try {
      InterruptScope::poll();
    } catch (...) {
      was_interrupted = true;
      throw;
    }
    return !was_interrupted;
  };
  const auto tag_document = [&](std::size_t i, Prediction& prediction) {
    PieceJoiner joiner(details, i);
    const std::string_view text = documents[i].text;
    if (analyser != nullptr && documents[i].tokens.empty()) {
      std::size_t done = 0;
      do {
        if (!goes_on()) return;
        const std::size_t size = first_piece_size(text.substr(done), *analyser);
        joiner.add(*analyser, text.substr(done, size), done);
        done += size;
      } while (done < text.size());
    } else {
      for (PieceLoader pieces(documents[i], prediction.state()); !pieces.done();) {
        if (!goes_on()) return;
        joiner.add(prediction, pieces.load_next());
      }
    }
    DocumentPrediction& found = joiner.finish();
    complete_document(documents[i], details, prediction, found);
    visit(i, found);
  };
  // A word with its space, or a character of Japanese, takes about four bytes.
  std::size_t tokens = 0;
  for (const Document& document : documents) tokens += document.text.size() / 4;
  predict_each(
      *this, documents.size(), threads, [](std::size_t, Prediction::State&) {}, tag_document,
      tokens);
}

void Tagger::predict(std::span<const Sequence> sequences, const Details& details,
                     const DocumentVisitor& visit, int threads) const {
  const auto describe_sequence = [&](std::size_t i, Prediction& prediction) {
    PieceJoiner joiner(details, i);
    joiner.add(prediction, std::nullopt);
    DocumentPrediction& result = joiner.finish();
    for (std::size_t t = 0; details.entries && t < result.labels.size(); ++t) {
      result.entries.push_back(
          dictionary_entry(model(), sequences[i].word(t), model().labels()[result.labels[t]]));
    }
    if (const auto given =
            details.log_probability ? given_labels(model(), sequences[i]) : std::nullopt)
      result.given_log_probability = prediction.log_probability(*given);
    visit(i, result);
  };
  predict(sequences, describe_sequence, threads);
}

std::vector<DocumentPrediction> Tagger::tag_text(std::span<const Document> documents, int threads,
                                                 const Details& details) const {
  std::vector<DocumentPrediction> results(documents.size());
  predict(
      documents, details,
      [&](std::size_t i, DocumentPrediction& result) { results[i] = std::move(result); }, threads);
  return results;
}

DocumentPrediction Tagger::tag_text(std::string_view text, const Details& details) const {
  const Document document{std::string(text)};
  return std::move(tag_text({&document, 1}, 1, details).front());
}

FieldTexts Tagger::parse(std::string_view text) const {
  return fields_of(model(), tag_text(text, {.offsets = false, .confidence = false}), text);
}

FieldTexts fields_of(const Model& model, const DocumentPrediction& found, std::string_view text) {
  FieldTexts fields;
  const auto add = [&](const Entity& entity) {
    auto field = std::ranges::find(fields, entity.type, &FieldTexts::value_type::first);
    if (field == fields.end()) field = fields.insert(field, {entity.type, {}});
    field->second.emplace_back(found.bytes_of(entity).of(text));
  };
  std::ranges::for_each(found.entities, add);
  const Path& labels = found.labels;
  for (std::size_t begin = 0, end = 0; !model.marks_entities() && end < labels.size();
       begin = end) {
    while (end < labels.size() && labels[end] == labels[begin]) ++end;
    add({model.labels()[labels[begin]], begin, end});
  }
  return fields;
}

}  // namespace suitei::crf
