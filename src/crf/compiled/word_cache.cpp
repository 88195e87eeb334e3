#include "crf/compiled/word_cache.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "crf/compiled/whole_key.h"
#include "crf/model/model_data.h"

namespace suitei::crf {
namespace {

constexpr std::size_t most_words = std::size_t{1} << 16U;
constexpr std::size_t most_bytes = std::size_t{32} << 20U;

}  // namespace

template <class Real>
WordCache<Real>::WordCache(const CompiledModel& compiled, const Tables<Real>& tables,
                           std::size_t positions)
    : compiled_(compiled),
      tables_(tables),
      positions_(positions),
      view_keys_(compiled.rules().views.size()) {
  views_.use(compiled.model().features.resources());
  table_.values.reserve((most_bytes + most_bytes / 16) / sizeof(Real));
}

template <class Real>
void WordCache<Real>::make_room() {
  if (words_ >= most_words || table_.values.size() * sizeof(Real) >= most_bytes) {
    table_.slots.clear();
    table_.values.clear();
    words_ = 0;
  }
  if (2 * (words_ + positions_) <= table_.slots.size()) return;
  const AlignedVector<WindowSlot> old =
      std::exchange(table_.slots, AlignedVector<WindowSlot>(4 * (words_ + positions_)));
  for (const WindowSlot& slot : old) {
    if (slot.key != 0) table_.slots[table_.index().probe(slot.key)] = slot;
  }
}

// A position outside the sequence goes by its distance from it, and is of a kind that no word is.
template <class Real>
void WordCache<Real>::prefetch(const ColumnPatterns& column, const Sequence& sequence,
                               std::ptrdiff_t first, std::span<WindowSlot> words) const {
  const std::ptrdiff_t size = std::ssize(sequence);
  const WindowIndex index = table_.index();
  for (std::ptrdiff_t t = first; WindowSlot & word : words) {
    if (t >= 0 && t < size) {
      word.key = whole_key(sequence.columns().at(t, column.column), column.column);
    } else {
      const auto distance = static_cast<char>(t < 0 ? t : t - size);
      word.key = whole_key({&distance, 1}, ~column.column);
    }
    index.prefetch(word.key);
    ++t;
  }
}

template <class Real>
void WordCache<Real>::find(const ColumnPatterns& column, const Sequence& sequence,
                           std::ptrdiff_t first, std::span<WindowSlot> words) {
  const WindowIndex index = table_.index();
  const std::size_t key_room = key_size * column.joined_views.size();
  for (std::size_t i = 0; i < words.size(); ++i) {
    WindowSlot& slot = table_.slots[index.probe(words[i].key)];
    if (slot.key == 0) [[unlikely]] {
      sum_windows(column, sequence, first + static_cast<std::ptrdiff_t>(i));
      keep(column, slot);
      slot.key = words[i].key;
    }
    words[i] = slot;
    __builtin_prefetch(table_.values.data() + slot.start - key_room);
  }
}

template <class Real>
void WordCache<Real>::sum_windows(const ColumnPatterns& column, const Sequence& sequence,
                                  std::ptrdiff_t position) {
  const std::vector<Pattern>& patterns = compiled_.patterns().all;
  const std::size_t stride = compiled_.stride<Real>();
  for (const std::uint32_t view : column.views)
    view_keys_[view] = TextKey::of(views_.text(compiled_.rules(), view, sequence, position));
  pattern_slots_.clear();
  for (const std::size_t p : column.patterns) {
    std::uint64_t hash = 0;
    for (const Pattern::Step& step : std::views::reverse(patterns[p].steps))
      hash = view_keys_[step.view].before(step.literal.before(hash));
    pattern_slots_.push_back({key_of(hash)});
    tables_[p].index().prefetch(key_of(hash));
  }
  sums_.assign(column.window.rows() * stride, 0);
  for (auto slot = pattern_slots_.begin(); const std::size_t p : column.patterns) {
    *slot = tables_[p].index().find(slot->key);
    __builtin_prefetch(tables_[p].values.data() + (slot++)->start);
  }
  for (auto slot = pattern_slots_.begin(); const std::size_t p : column.patterns) {
    const std::size_t terms = slot->terms;
    const Real* const window = tables_[p].values.data() + (slot++)->start;
    const std::size_t cells = patterns[p].window.rows() * stride;
    Real* const sums = &sums_[column.window.row_of(patterns[p].window.last) * stride];
    if (terms > WindowTable<Real>::most_sparse(cells)) {
      std::transform(sums, sums + cells, window, sums, std::plus());
    } else {
      WindowTable<Real>::add_terms(window, terms, sums);
    }
  }
}

template <class Real>
void WordCache<Real>::keep(const ColumnPatterns& column, WindowSlot& slot) {
  AlignedVector<Real>& values = table_.values;
  std::uint32_t terms = 0;
  for (const Real sum : sums_) terms += sum != 0 ? 1 : 0;
  const bool is_dense = terms > WindowTable<Real>::most_sparse(sums_.size());
  std::size_t start = values.size() + key_size * column.joined_views.size();
  if (is_dense) start = lattice::in_lines<Real>(start);
  values.resize(start);
  for (std::size_t at = start; const std::uint32_t view : column.joined_views)
    std::memcpy(&values[at -= key_size], &view_keys_[view], sizeof(TextKey));
  if (is_dense) {
    values.insert(values.end(), sums_.begin(), sums_.end());
  } else {
    // Each cell is written, and only those with a score move on, so no branch depends on it.
    values.resize(start + 2 * std::size_t{terms});
    for (std::size_t cell = 0, at = start; at < values.size(); ++cell) {
      WindowTable<Real>::write_term(&values[at], cell, sums_[cell]);
      at += sums_[cell] != 0 ? 2 : 0;
    }
  }
  slot.start = start;
  slot.terms = terms;
  ++words_;
}

template class WordCache<float>;
template class WordCache<double>;

}  // namespace suitei::crf
