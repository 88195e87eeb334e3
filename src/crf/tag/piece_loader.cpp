#include "crf/tag/piece_loader.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "crf/features/resources.h"

namespace suitei::crf {
namespace {

/// The first token that starts at or after this byte.
std::size_t token_from(const Sequence& sequence, std::size_t byte) {
  return *std::ranges::partition_point(
      std::views::iota(std::size_t{0}, sequence.size()),
      [&](std::size_t t) { return sequence.extent(t).begin < byte; });
}

}  // namespace

PieceLoader::PieceLoader(const Document& document, Prediction::State& state)
    : document_(document),
      state_(state),
      tokenizer_(state.tagger().model.feature_template().resources().splitter()) {
  if (!state.tagger().model.marks_entities() || tokenizer_.finds_words() ||
      !document.tokens.empty() || document.text.size() <= piece_bytes) {
    pieces_.emplace(document, tokenizer_);
  }
}

bool PieceLoader::done() const {
  return pieces_ ? pieces_->done() : begin_ == document_.text.size();
}

std::optional<PieceLoader::Cut> PieceLoader::surest_cut(SequencePart part, Range tokens) {
  // The labels at the ends of these tokens lack their neighbours.
  constexpr std::size_t margin = 12;
  if (tokens.size() <= 2 * margin) return std::nullopt;
  part.tokens = tokens;
  state_.load(std::move(part));
  state_.lattice();
  const Path& states = state_.states();
  const auto marginal = [&](std::size_t t) {
    return state_.marginals(t)[slot_of(state_.allowed(t), states[t])];
  };
  std::optional<Cut> best;
  for (std::size_t t = margin; t + margin < tokens.size(); ++t) {
    const double probability = marginal(t - 1) * marginal(t);
    if (state_.tagger().scheme.joins(states[t - 1], states[t])) continue;
    if (best && probability < best->probability) continue;
    best = {tokens.begin + t, static_cast<std::uint32_t>(states[t - 1]),
            static_cast<std::uint32_t>(states[t]), probability};
  }
  return best;
}

// The last few tokens mostly hold a sure place. If not, the second half is searched.
std::optional<PieceLoader::Cut> PieceLoader::choose_cut(const SequencePart& part) {
  constexpr std::size_t few = 64;
  constexpr double sure = 0.999;
  const Sequence& window = *part.sequence;
  const std::size_t end =
      std::max(token_from(window, window.text().size() - context_bytes), part.tokens.begin);
  const std::size_t count = end - part.tokens.begin;
  const std::optional<Cut> cut = surest_cut(part, {end - std::min(count, few), end});
  if ((cut && cut->probability >= sure) || count / 2 <= few) return cut;
  return surest_cut(part, {end - count / 2, end});
}

std::size_t PieceLoader::load_next() {
  Sequence& window = state_.scratch_sequence();
  if (pieces_) {
    const std::size_t offset = pieces_->next(window).begin;
    state_.load(state_.read(window));
    return offset;
  }
  // Long pieces spend less on cuts, but a Bayes model keeps its draws' lattices only if they are
  // short.
  const std::size_t more = state_.components() > 1 ? 0 : 3 * piece_bytes;
  const std::string_view text = document_.text;
  const std::size_t tail = std::min(begin_ + more, text.size());
  const std::size_t end = tail + first_piece_size(text.substr(tail));
  const std::size_t offset = context_begin_;
  window.clear();
  window.set_origin(document_.file, document_.line);
  window.set_text(Extent{offset, end}.of(text));
  tokenizer_.split(window);

  SequencePart part = state_.read(window);
  part.tokens.begin = token_from(window, begin_ - offset);
  const std::optional<Cut> cut = end < text.size() ? choose_cut(part) : std::nullopt;
  if (first_state_ && part.tokens.size() > 0) part.states.set(0, {&*first_state_, 1});
  context_begin_ = begin_ = end;
  first_state_.reset();
  if (cut) {
    part.tokens.end = cut->token;
    part.states.set(part.tokens.size() - 1, {&cut->left, 1});
    first_state_ = cut->right;
    const std::size_t byte = window.extent(cut->token).begin;
    begin_ = offset + byte;
    const std::size_t context = token_from(window, byte - std::min(byte, context_bytes));
    context_begin_ = offset + window.extent(context).begin;
  }
  state_.load(std::move(part));
  return offset;
}

}  // namespace suitei::crf
