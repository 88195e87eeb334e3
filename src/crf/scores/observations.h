#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "crf/corpus/corpus_data.h"
#include "crf/model/feature_rows.h"
#include "lattice/exact/transitions.h"

namespace suitei::crf {

using lattice::Bans;
using lattice::impossible;
using lattice::Labels;
using lattice::slot_of;

/// A view of one encoded sequence.
struct Observations {
  /// One more than the tokens; they index `attributes` and `values`.
  std::span<const std::size_t> token_starts;
  /// Rows of a FeatureRows.
  std::span<const std::uint32_t> attributes;
  /// Empty if every value is 1.
  std::span<const double> values;
  /// Token t may have the labels (*allowed)[first_token + t], or any if there are none.
  const LabelSets* allowed = nullptr;
  std::size_t first_token = 0;
  /// Empty, or for each token a padded row with the scores of attributes that are not listed.
  std::span<const double> summed = {};
  /// Token t has the row (*dense)[first_token + t]. Null if there are none, or they are in
  /// `summed`.
  const DenseRows* dense = nullptr;
  /// Each column's row of the FeatureRows, or StringIndex::absent. Empty if column d has row d.
  std::span<const std::uint32_t> dense_attributes = {};

  [[nodiscard]] std::size_t size() const { return token_starts.size() - 1; }
  [[nodiscard]] Range occurrences_of(std::size_t token) const {
    return {token_starts[token], token_starts[token + 1]};
  }
  [[nodiscard]] double value(std::size_t occurrence) const {
    return values.empty() ? 1 : values[occurrence];
  }
  [[nodiscard]] std::span<const float> dense_row(std::size_t token) const {
    return dense == nullptr ? std::span<const float>() : (*dense)[first_token + token];
  }
  [[nodiscard]] std::uint32_t dense_attribute(std::uint32_t column) const {
    return dense_attributes.empty() ? column : dense_attributes[column];
  }

  /// Calls `visit(attribute, value)` for a token's sparse attributes, and then its dense ones.
  template <class Visit>
  void for_each_attribute(std::size_t token, Visit visit) const {
    for (auto [i, end] = occurrences_of(token); i < end; ++i) visit(attributes[i], value(i));
    for (std::uint32_t column = 0; const float value : dense_row(token)) {
      const std::uint32_t attribute = dense_attribute(column++);
      if (attribute != StringIndex::absent) visit(attribute, value);
    }
  }
};

[[nodiscard]] inline Observations observe(const EncodedTokens& corpus, std::size_t sequence) {
  const Range tokens = corpus.tokens_of(sequence);
  return {std::span(corpus.token_starts).subspan(tokens.begin, tokens.size() + 1),
          corpus.occurrences,
          corpus.values,
          &corpus.allowed,
          tokens.begin,
          {},
          corpus.dense.width > 0 ? &corpus.dense : nullptr};
}

/// The first feature of `row` whose cell is at least `cell`.
[[nodiscard]] inline std::size_t seek_cell(const FeatureRows& rows, Range row, std::uint32_t cell) {
  const std::uint32_t* cells = rows.cells.data();
  if (row.size() == 0 || cells[row.begin] >= cell) return row.begin;
  // Where it lies if the row has no gaps.
  const std::size_t guess = row.begin + (cell - cells[row.begin]);
  if (guess < row.end && cells[guess] == cell) return guess;
  return std::lower_bound(cells + row.begin, cells + std::min(guess, row.end), cell) - cells;
}

/// An attribute's features that look at one label only.
[[nodiscard]] inline Range state_features(const FeatureRows& rows, std::size_t attribute) {
  const Range row = rows.row(attribute);
  if (row.size() == 0 || !rows.is_edge(rows.cells[row.end - 1])) return row;
  return {row.begin, seek_cell(rows, row, rows.labels)};
}

/// The rest of them.
[[nodiscard]] inline Range edge_features(const FeatureRows& rows, std::size_t attribute) {
  return {state_features(rows, attribute).end, rows.row(attribute).end};
}

/// Calls `visit(feature, slot)` for the features of `row` whose cell is `base + labels[slot]`.
template <class Visit>
void match_cells(const FeatureRows& rows, Range row, std::uint32_t base, Labels labels,
                 Visit visit) {
  if (labels.size() == rows.labels) {
    for (std::size_t k = seek_cell(rows, row, base);
         k < row.end && rows.cells[k] < base + rows.labels; ++k) {
      visit(k, rows.cells[k] - base);
    }
    return;
  }
  for (std::size_t slot = 0; slot < labels.size(); ++slot) {
    row.begin = seek_cell(rows, row, base + labels[slot]);
    if (row.size() == 0) return;
    if (rows.cells[row.begin] == base + labels[slot]) visit(row.begin, slot);
  }
}

/// Calls `visit(feature, value)` for each feature that `path` fires at `token`.
template <class Label, class Visit>
void visit_fired_features(const FeatureRows& rows, const Observations& input,
                          std::span<const Label> path, std::size_t token, Visit visit) {
  const std::array label{static_cast<std::uint32_t>(path[token])};
  const auto fire = [&](Range row, double value) {
    const auto report = [&](std::size_t feature, std::size_t /*slot*/) { visit(feature, value); };
    match_cells(rows, row, 0, label, report);
    if (token > 0) match_cells(rows, row, rows.edge_cell(path[token - 1], 0), label, report);
  };
  input.for_each_attribute(
      token, [&](std::uint32_t attribute, double value) { fire(rows.row(attribute), value); });
  fire(rows.transition_row(), 1);
}

}  // namespace suitei::crf
