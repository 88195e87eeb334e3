#include "regression/reweighting/passes.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "linalg/kernels.h"

namespace suitei::regression::detail {
namespace {

// Null for the number that is always 1.
const double* inner_number(const Scheme& scheme, const RowSlice& rows, std::size_t number) {
  return number == scheme.ones() ? nullptr : rows.number(number);
}

// With the offset.
void predict_linear(const Scheme& scheme, const WeightPlaces& places,
                    std::span<const double> weights, const RowSlice& rows, double* eta) {
  for (std::size_t row = 0; row < rows.count; ++row)
    eta[row] = rows.offsets[row] + weights[scheme.ones()];
  for (std::size_t number = 0; number < scheme.numbers.response_start(); ++number)
    add_scaled(eta, weights[number], rows.number(number), rows.count);
  for (std::size_t grouping = 0; grouping < scheme.groupings.size(); ++grouping) {
    const std::vector<std::size_t>& inner = scheme.groupings[grouping].inner;
    const auto cells = rows.places(grouping);
    for (std::size_t place = 0; place < inner.size(); ++place) {
      const double* const own = &weights[places.start(grouping) + place];
      const double* const values = inner_number(scheme, rows, inner[place]);
      for (std::size_t row = 0; row < rows.count; ++row)
        eta[row] += own[cells[row] * inner.size()] * (values == nullptr ? 1 : values[row]);
    }
  }
}

// The sums of one slot. As in the first pass, a last column of ones gives the plain sums.
class WorkingTally {
 public:
  WorkingTally(const Totals& structure, const WeightPlaces& places, const Query& query)
      : scheme_(*structure.scheme),
        places_(places),
        query_(query),
        width_(scheme_.ones() + 1),
        block_(width_, slice_rows),
        gram_(width_, width_),
        categories_(scheme_) {
    for (std::size_t index = 0; const Cells& cells : structure.categories.cells)
      categories_.cells[index++].values.resize(cells.values.size());
    for (std::size_t index = 0; const Links& links : structure.categories.links)
      categories_.links[index++].values.resize(links.values.size());
  }

  void add(const RowSlice& rows) {
    const bool is_informing = rows.index % query_.stride == 0;
    if (!is_informing && query_.response != Query::Response::residual) return;
    weigh(rows, is_informing);
    if (!is_informing) {
      add_scores(rows);
      return;
    }
    add_products(rows);
    if (!categories_.cells.empty()) add_cells(rows);
    for (std::size_t pair = 0; pair < categories_.links.size(); ++pair) add_links(rows, pair);
  }

  void merge(const WorkingTally& other) {
    sums_.log_kernel += other.sums_.log_kernel;
    sums_.log_constant += other.sums_.log_constant;
    rows_ += other.rows_;
    observations_ += other.observations_;
    for (std::size_t i = 0; i < width_; ++i) add_scaled(gram_[i], 1, other.gram_[i], width_);
    for (std::size_t index = 0; Cells & cells : categories_.cells) {
      const Cells& more = other.categories_.cells[index++];
      for (std::size_t row = 0; row * 2 * width_ < cells.values.size(); ++row)
        add_scaled(cells.sums(0, row), 1, more.sums(0, row), width_);
    }
    for (std::size_t index = 0; Links & links : categories_.links) {
      std::ranges::transform(links.values, other.categories_.links[index++].values,
                             links.values.begin(), std::plus<>());
    }
  }

  WorkingSums finish(const Totals& structure) && {
    const std::size_t ones = width_ - 1;
    if (!std::isfinite(sums_.log_kernel.high + gram_.high[ones - 1][ones - 1])) return sums_;
    auto totals = std::make_shared<Totals>(structure.layout, structure.scheme);
    totals->rows = rows_;
    totals->observations = observations_;
    totals->dropped_rows = structure.dropped_rows;
    totals->ranges = structure.ranges;
    totals->reservoir = structure.reservoir;
    totals->warnings = structure.warnings;
    totals->weight = gram_[ones][ones];
    WideMatrix plain(1, ones);
    for (std::size_t i = 0; i < ones; ++i) plain[0].set(i, gram_[i][ones]);
    for (std::size_t i = 0; totals->weight > 0 && i < ones; ++i) {
      totals->means[i] = plain[0][i] / totals->weight;
      add_scaled(totals->products[i].from(i), 1, gram_[i].from(i), ones - i);
      add_scaled(totals->products[i].from(i), -totals->means[i], plain[0].from(i), ones - i);
    }
    for (std::size_t index = 0; Cells & cells : categories_.cells)
      cells.levels = structure.categories.cells[index++].levels;
    for (std::size_t index = 0; Links & links : categories_.links)
      links.cells = structure.categories.links[index++].cells;
    totals->categories = std::move(categories_);
    sums_.totals = std::move(totals);
    return sums_;
  }

 private:
  // Sets each row's weight and response. A slice that gives no information gets its scores instead.
  void weigh(const RowSlice& rows, bool is_informing) {
    const Likelihood& likelihood = *query_.likelihood;
    const auto stride = static_cast<double>(query_.stride);
    const bool is_first = query_.response == Query::Response::first;
    predict_linear(scheme_, places_, query_.weights, rows, responses_.data());
    double observations = 0;
    DoubleDouble log_kernel;
    for (std::size_t row = 0; row < rows.count; ++row) {
      const Outcome outcome{rows.y[row], rows.precisions[row]};
      const double frequency = rows.frequencies[row];
      const double predicted = std::exchange(responses_[row], 0);
      weights_[row] = 0;
      if (std::isnan(predicted) || outcome.precision == 0) continue;
      ++rows_;
      observations += frequency;
      if (query_.response == Query::Response::observed) {
        weights_[row] = frequency * outcome.precision;
        responses_[row] = outcome.y;
        continue;
      }
      const double eta =
          is_first ? apply_link(likelihood.link, likelihood.start(outcome)) : predicted;
      const Working work = likelihood.work(outcome, eta, query_.parameters);
      const double score = work.score;
      // The rounding errors gather apart, so that each row waits for only one addition.
      const DoubleDouble sum = two_sum(log_kernel.high, frequency * work.log_kernel);
      log_kernel.high = sum.high;
      log_kernel.low += sum.low;
      if (query_.wants_constant)
        sums_.log_constant += frequency * likelihood.log_constant(outcome, query_.parameters);
      if (!is_informing) {
        responses_[row] = frequency * score;
        continue;
      }
      const double weight = work.floored_weight();
      weights_[row] = frequency * stride * weight;
      responses_[row] = query_.response == Query::Response::residual
                            ? score / (stride * weight)
                            : eta - predicted + score / weight;
    }
    observations_ += observations;
    sums_.log_kernel += two_sum(log_kernel.high, log_kernel.low);
  }

  void add_scores(const RowSlice& rows) {
    const std::size_t response = width_ - 2;
    for (std::size_t number = 0; number < response; ++number) {
      gram_[number].set(response, gram_[number][response] +
                                      dot(rows.number(number), responses_.data(), rows.count));
    }
    std::fill_n(weights_.begin(), rows.count, 1.0);
    gram_[response].set(response + 1, gram_[response][response + 1] +
                                          dot(weights_.data(), responses_.data(), rows.count));
  }

  void add_products(const RowSlice& rows) {
    const std::size_t padded = round_up(rows.count, row_padding);
    double* const roots = block_.high[width_ - 1];
    for (std::size_t row = 0; row < rows.count; ++row) roots[row] = std::sqrt(weights_[row]);
    for (std::size_t column = 0; column < width_; ++column) {
      double* const target = block_.high[column];
      if (column + 1 < width_)
        multiply_each(target, column + 2 < width_ ? rows.number(column) : responses_.data(), roots,
                      rows.count);
      std::fill(target + rows.count, target + padded, 0.0);
    }
    add_gram(block_, 0, padded, false, gram_);
  }

  void add_cells(const RowSlice& rows) {
    by_row_.resize(2 * width_ * slice_rows);
    for (std::size_t number = 0; number < width_; ++number) {
      const double* const values =
          number + 2 == width_ ? responses_.data() : inner_number(scheme_, rows, number);
      for (std::size_t row = 0; row < rows.count; ++row)
        by_row_[2 * width_ * row + number] = values == nullptr ? 1 : values[row];
    }
    for (std::size_t grouping = 0; Cells & cells : categories_.cells) {
      for (std::size_t place = 0; place < cells.inner; ++place) {
        add_to_rows(cells.sums(0, place).high, cells.stride(), rows.places(grouping),
                    weighted(rows, scheme_.groupings[grouping].inner[place]), by_row_.data(),
                    width_);
      }
      ++grouping;
    }
  }

  void add_links(const RowSlice& rows, std::size_t pair) {
    Links& links = categories_.links[pair];
    const std::vector<std::size_t>& left = scheme_.groupings[links.first].inner;
    const std::vector<std::size_t>& right = scheme_.groupings[links.second].inner;
    const auto places = rows.places(categories_.cells.size() + pair);
    const std::size_t block = left.size() * right.size();
    // The links are many, and met in no order.
    for (const std::uint32_t place : places) __builtin_prefetch(&links.values[place * block], 1, 2);
    for (std::size_t at = 0; at < block; ++at) {
      const ConstWideRun a = weighted(rows, left[at / right.size()]);
      const double* const b = inner_number(scheme_, rows, right[at % right.size()]);
      for (std::size_t row = 0; row < rows.count; ++row)
        links.values[places[row] * block + at] += b == nullptr ? a[row] : a[row] * b[row];
    }
  }

  // A number times the weights. Valid until the next call.
  ConstWideRun weighted(const RowSlice& rows, std::size_t number) {
    const double* const values = inner_number(scheme_, rows, number);
    for (std::size_t row = 0; row < rows.count; ++row) {
      scales_[0].set(row, values == nullptr ? DoubleDouble(weights_[row])
                                            : two_product(weights_[row], values[row]));
    }
    return scales_[0];
  }

  const Scheme& scheme_;
  const WeightPlaces& places_;
  const Query& query_;
  std::size_t width_;
  std::vector<double> weights_ = std::vector<double>(slice_rows);
  std::vector<double> responses_ = std::vector<double>(slice_rows);
  WideMatrix scales_{1, slice_rows};
  WideMatrix block_;
  std::vector<double> by_row_;

  WideMatrix gram_;
  CategorySums categories_;
  WorkingSums sums_;
  std::uint64_t rows_ = 0;
  DoubleDouble observations_;
};

// A term's value in a row, about its centre.
double centred_term(const Linearisation& linear, const RowSlice& rows, std::size_t term,
                    std::size_t row) {
  const auto& [number, grouping, cell] = linear.problem.sites[term];
  const double* const values = inner_number(*linear.totals->scheme, rows, number);
  const double value = values == nullptr ? 1 : values[row];
  return (grouping && rows.places(*grouping)[row] != cell ? 0 : value) -
         linear.problem.centres[term].high;
}

// A row in the design's columns.
void row_in_columns(const Linearisation& linear, const RowSlice& rows, std::size_t row,
                    SparseVector& x) {
  const BlockDesign& design = *linear.model->design;
  x.clear();
  for (const GroupedTerm& group : design.grouped) {
    for (std::size_t place = 0; place < group.columns.size(); ++place) {
      Entry& entry =
          x.emplace_back(Entry{group.column(rows.places(group.grouping)[row], place), 0});
      for (const auto& [index, factor] : group.columns[place]) {
        const double* const values =
            inner_number(*linear.totals->scheme, rows, group.numbers[index]);
        entry.value += factor.high * (values == nullptr ? 1 : values[row]);
      }
    }
  }
  for (std::uint32_t column = design.dense_first; const Combination& sum : design.dense) {
    Entry& entry = x.emplace_back(Entry{column++, 0});
    for (const auto& [term, factor] : sum)
      entry.value += factor.high * centred_term(linear, rows, term, row);
  }
}

// By central differences, so that a family need only give its score and its weight.
double tilt_derivative(const Query& query, Outcome outcome, double eta, Tilt kind) {
  const Likelihood& likelihood = *query.likelihood;
  const auto work = [&](double at) { return likelihood.work(outcome, at, query.parameters); };
  const double step =
      likelihood.link == Link::identity ? 1e-3 / std::sqrt(work(outcome.y).weight) : 1e-3;
  const Working above = work(eta + step);
  const Working below = work(eta - step);
  if (kind == Tilt::determinant || likelihood.is_canonical)
    return (below.weight - above.weight) / (2 * step);
  return (above.score - 2 * work(eta).score + below.score) / (step * step);
}

}  // namespace

LocalPasses::LocalPasses(std::unique_ptr<ExpandedRows> rows, std::shared_ptr<const Totals> totals,
                         const RunOptions& run)
    : rows_(std::move(rows)), totals_(std::move(totals)) {
  rows_->finish(*totals_);
  // Each slot has sums of its own, so there are no spare ones.
  double bytes = 1e6 + sizeof(DoubleDouble) * std::pow(totals_->scheme->ones(), 2);
  for (const Cells& cells : totals_->categories.cells)
    bytes += static_cast<double>(sizeof(double) * cells.values.size());
  for (const Links& links : totals_->categories.links)
    bytes += static_cast<double>(sizeof(DoubleDouble) * links.values.size());
  slots_ = std::clamp<std::size_t>(rows_->parts(), 1, choose_slots(run, bytes));
}

WorkingSums LocalPasses::sum(const Query& query) const {
  const WeightPlaces places(*totals_);
  std::deque<WorkingTally> tallies;
  while (tallies.size() < slots_) tallies.emplace_back(*totals_, places, query);
  rows_->for_each(slots_, [&](std::size_t slot, const RowSlice& rows) { tallies[slot].add(rows); });
  for (std::size_t slot = 1; slot < slots_; ++slot) tallies[0].merge(tallies[slot]);
  return std::move(tallies[0]).finish(*totals_);
}

std::vector<double> LocalPasses::tilt(const Query& query, const Linearisation& linear,
                                      const Variances& variances, Tilt kind) const {
  const BlockDesign& design = *linear.model->design;
  const std::size_t skipped = kind == Tilt::determinant ? design.flat : 0;
  SparseCholesky factor = linear.system.solve(variances).factor;
  factor.invert();
  std::vector sums(slots_, std::vector<double>(design.size()));
  std::vector<SparseCholesky::Scratch> scratches(slots_);
  rows_->for_each(slots_, [&](std::size_t slot, const RowSlice& rows) {
    std::vector<double> eta(rows.count);
    predict_linear(*totals_->scheme, linear.model->places, query.weights, rows, eta.data());
    SparseVector x;
    for (std::size_t row = 0; row < rows.count; ++row) {
      if (rows.precisions[row] == 0) continue;
      row_in_columns(linear, rows, row, x);
      const double variance =
          factor.inverse_form(std::span(x).first(x.size() - skipped), scratches[slot], skipped);
      const double multiple =
          rows.frequencies[row] * variance / 2 *
          tilt_derivative(query, {rows.y[row], rows.precisions[row]}, eta[row], kind);
      for (const auto& [column, value] : x) sums[slot][column] += multiple * value;
    }
  });
  for (std::size_t slot = 1; slot < slots_; ++slot)
    add_scaled(sums[0].data(), 1, sums[slot].data(), design.size());
  return sums[0];
}

std::optional<DistinctRows> LocalPasses::list(const Linearisation& linear, std::size_t most) const {
  DistinctRows distinct;
  std::vector<double> key;
  rows_->for_each(1, [&](std::size_t /*slot*/, const RowSlice& rows) {
    for (std::size_t row = 0; row < rows.count && distinct.size() <= most; ++row) {
      if (rows.precisions[row] == 0) continue;
      key.clear();
      for (std::size_t term = 0; term < linear.problem.terms; ++term)
        key.push_back(centred_term(linear, rows, term, row));
      key.insert(key.end(), {rows.y[row], rows.precisions[row], rows.offsets[row]});
      distinct[key] += rows.frequencies[row];
    }
  });
  return distinct.size() <= most ? std::optional(std::move(distinct)) : std::nullopt;
}

}  // namespace suitei::regression::detail
