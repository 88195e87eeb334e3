#include "crf/compiled/token_scorer.h"

#include <algorithm>
#include <set>

#include "crf/compiled/whole_key.h"

namespace suitei::crf {

template <class Real>
TokenScorer<Real>::TokenScorer(const CompiledModel& compiled, const Tables<Real>& tables)
    : compiled_(compiled),
      patterns_(compiled.patterns()),
      tables_(tables),
      stride_(compiled.stride<Real>()),
      margin_(2 * static_cast<std::size_t>(patterns_.reach)),
      positions_(scored_tokens + margin_ + tokens_per_tile),
      words_(patterns_.columns.size() * positions_),
      view_keys_(compiled.rules().views.size() * positions_),
      zeros_((margin_ + 1) * stride_),
      sums_((scored_tokens + 2 * margin_) * stride_) {
  const std::size_t lists = compiled.has_template()
                                ? patterns_.columns.size() + patterns_.joined.size()
                                : CompiledModel::most_attributes + 1;
  keys_.resize(lists * positions_);
  windows_.resize(lists * positions_, zeros_.data());
  sparse_.resize(lists * positions_);
  if (!compiled.has_template()) return;
  cache_.emplace(compiled, tables, words_.size());
  list_sources();
}

// Token t reads, at each offset, the window that lies at position t + offset - window.first.
template <class Real>
void TokenScorer<Real>::list_sources() {
  const Real** list = windows_.data();
  const auto add = [&](Window window, std::span<const std::size_t> patterns) {
    std::set<int> offsets;
    for (const PatternUse& use : patterns_.uses) {
      if (std::ranges::count(patterns, use.pattern) > 0) offsets.insert(use.offset);
    }
    for (const int offset : offsets)
      sources_.push_back({list + (offset - window.first), window.row_of(offset) * stride_});
    list += positions_;
  };
  for (const ColumnPatterns& column : patterns_.columns) add(column.window, column.patterns);
  for (const std::size_t& p : patterns_.joined) add(patterns_.all[p].window, {&p, 1});
}

template <class Real>
std::span<const Real> TokenScorer<Real>::rows(const Sequence& sequence, Range tokens) {
  if (compiled_.has_template()) {
    find_words(sequence, tokens);
    hash_patterns(tokens.size());
    place_windows(tokens.size());
  } else {
    place_ready_made(sequence, tokens);
  }
  const std::span rows(&sums_[margin_ * stride_], tokens.size() * stride_);
  sum_rows(sources_, tokens.size(), stride_, rows.data());
  for (const auto [terms, count, at] : std::span(sparse_).first(sparse_count_))
    WindowTable<Real>::add_terms(terms, count, &sums_[at]);
  return rows;
}

template <class Real>
void TokenScorer<Real>::find_words(const Sequence& sequence, Range tokens) {
  const std::vector<ColumnPatterns>& columns = patterns_.columns;
  const std::ptrdiff_t first = static_cast<std::ptrdiff_t>(tokens.begin) - patterns_.reach;
  const auto words_of = [&](std::size_t c) {
    return std::span(words_).subspan(c * positions_, tokens.size() + margin_);
  };
  cache_->make_room();
  for (std::size_t c = 0; c < columns.size(); ++c)
    cache_->prefetch(columns[c], sequence, first, words_of(c));
  for (std::size_t c = 0; c < columns.size(); ++c)
    cache_->find(columns[c], sequence, first, words_of(c));
  for (std::size_t c = columns.size(); c-- > 0;) {
    for (std::size_t i = 0; i < columns[c].joined_views.size(); ++i)
      cache_->read_keys(words_of(c), i, &view_keys_[columns[c].joined_views[i] * positions_]);
  }
}

// A pattern is looked up wherever its window meets the tokens: first at `window.first` from the
// first token, and last at `window.last` from the last.
template <class Real>
void TokenScorer<Real>::hash_patterns(std::size_t tokens) {
  for (std::size_t list = 0; const std::size_t p : patterns_.joined) {
    const auto& [steps, window] = patterns_.all[p];
    const std::span hashes(&keys_[positions_ * list++], tokens + window.rows() - 1);
    const TextKey* const views = view_keys_.data() + (patterns_.reach + window.first);
    const auto keys_of = [&](const Pattern::Step& step) {
      return views + (step.view * positions_ + step.distance);
    };
    // By Horner's rule, from the end of the text to its start. A joined pattern has two steps or
    // more.
    const Pattern::Step last = steps.back();
    for (const TextKey* key = keys_of(last); std::uint64_t& hash : hashes)
      hash = (key++)->before(last.literal.hash);
    for (std::size_t s = steps.size() - 2; s > 0; --s) {
      const TextKey literal = steps[s].literal;
      for (const TextKey* key = keys_of(steps[s]); std::uint64_t& hash : hashes)
        hash = (key++)->before(literal.before(hash));
    }
    const TextKey literal = steps.front().literal;
    const WindowIndex slots = tables_[p].index();
    for (const TextKey* key = keys_of(steps.front()); std::uint64_t& hash : hashes)
      slots.prefetch(hash = key_of((key++)->before(literal.before(hash))));
  }
}

// Whether a window is absent, sparse or dense cannot be predicted, so no branch depends on it.
template <class Real>
void TokenScorer<Real>::place_windows(std::size_t tokens) {
  const Real* const zeros = zeros_.data();
  const std::size_t stride = stride_;
  const Real** list = windows_.data();
  Terms* sparse = sparse_.data();
  const auto place = [&](const Real* values, Window window, const auto& slot_at) {
    const std::size_t count = tokens + window.rows() - 1;
    const std::size_t most_sparse = WindowTable<Real>::most_sparse(window.rows() * stride);
    std::uint32_t at = (margin_ + 1 - window.rows()) * stride;
    for (std::size_t i = 0; i < count; ++i, at += stride) {
      const WindowSlot slot = slot_at(i);
      __builtin_prefetch(values + slot.start);
      list[i] = slot.terms > most_sparse ? values + slot.start : zeros;
      *sparse = {values + slot.start, slot.terms, at};
      sparse += slot.terms - 1 < most_sparse ? 1 : 0;
    }
    std::fill_n(list + count, tokens_per_tile, zeros);
    list += positions_;
  };
  for (std::size_t c = 0; c < patterns_.columns.size(); ++c) {
    const Window window = patterns_.columns[c].window;
    const WindowSlot* words = &words_[c * positions_ + (patterns_.reach + window.first)];
    place(cache_->values(), window, [=](std::size_t i) { return words[i]; });
  }
  for (const std::uint64_t* keys = keys_.data(); const std::size_t p : patterns_.joined) {
    place(tables_[p].values.data(), patterns_.all[p].window,
          [keys, slots = tables_[p].index()](std::size_t i) { return slots.find(keys[i]); });
    keys += positions_;
  }
  sparse_count_ = sparse - sparse_.data();
}

// List n of `windows_` holds each token's nth dense row.
template <class Real>
void TokenScorer<Real>::place_ready_made(const Sequence& sequence, Range tokens) {
  const TokenTexts& names = sequence.attributes();
  const WindowIndex slots = tables_.front().index();
  std::uint64_t* key = keys_.data();
  for (auto [t, end] = tokens; t < end; ++t) {
    for (std::size_t i = 0, count = names.count(t); i < count; ++i) {
      // The key 0 is never found.
      *key = sequence.value(t, i) != 0 ? whole_key(names.at(t, i)) : 0;
      slots.prefetch(*key++);
    }
  }
  const Real* const zeros = zeros_.data();
  const Real* const values = tables_.front().values.data();
  const std::size_t most_sparse = WindowTable<Real>::most_sparse(stride_);
  const std::size_t positions = positions_;
  for (std::size_t n = 0; n < sources_.size(); ++n)
    std::fill_n(&windows_[n * positions], used_tokens_, zeros);
  Terms* sparse = sparse_.data();
  std::size_t most_dense = 0;
  key = keys_.data();
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    const Real** const own = &windows_[t];
    const auto at = static_cast<std::uint32_t>(t * stride_);
    std::size_t dense = 0;
    for (std::size_t count = names.count(tokens.begin + t); count > 0; --count) {
      const WindowSlot slot = slots.find(*key++);
      __builtin_prefetch(values + slot.start);
      own[dense * positions] = values + slot.start;
      dense += slot.terms > most_sparse ? 1 : 0;
      *sparse = {values + slot.start, slot.terms, at};
      sparse += slot.terms - 1 < most_sparse ? 1 : 0;
    }
    own[dense * positions] = zeros;
    most_dense = std::max(most_dense, dense);
  }
  sparse_count_ = sparse - sparse_.data();
  sources_.resize(most_dense);
  used_tokens_ = tokens.size();
  for (std::size_t n = 0; n < most_dense; ++n) sources_[n] = {&windows_[n * positions], 0};
}

template class TokenScorer<float>;
template class TokenScorer<double>;

}  // namespace suitei::crf
