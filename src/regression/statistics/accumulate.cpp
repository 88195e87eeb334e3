#include "regression/statistics/accumulate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>
#include <utility>

#include "base/text.h"
#include "linalg/kernels.h"
#include "linalg/workers.h"
#include "regression/statistics/category_tally.h"
#include "suitei/limits.h"

namespace suitei::regression::detail {
namespace {

double bytes_of_sums(const Layout& layout) {
  return sizeof(DoubleDouble) * std::pow(static_cast<double>(layout.width()), 2);
}

// Sums the products of one worker's rows. The block has a last column of ones, which makes the
// Gram matrix hold the plain sums and the total weight as well.
class Accumulator {
 public:
  Accumulator(const SharedBasis& basis, const Scheme& scheme, const SharedInputs& inputs,
              std::size_t index)
      : shared_basis_(basis),
        basis_(*basis),
        layout_(scheme.numbers),
        inputs_(inputs),
        index_(index),
        expander_(*basis, inputs.positions(index), slice_rows),
        sums_(scheme),
        tally_(scheme) {}

  void add(const Chunk& chunk, std::size_t slot, const SliceObserver& observe) {
    expander_.begin(chunk);
    check_width();
    for (std::size_t first = 0; first < chunk.rows; first += slice_rows) {
      const bool complete = expander_.load(first, std::min(slice_rows, chunk.rows - first));
      if (!complete || is_weighted() || inputs_.has_other_inputs(index_)) select_rows(chunk);
      if (expander_.count() == 0) continue;
      expand_slice();
      if (observe) observe(index_, slot, chunk, expander_, block_.values());
      add_slice(chunk);
    }
  }

  // From sums about the shifts to means and centred products.
  NumberSums finish() {
    const std::size_t width = layout_.width();
    if (sums_.rows == 0) return std::move(sums_);
    sums_.weight = gram_[width][width];
    WideMatrix sums(1, width);
    for (std::size_t i = 0; i < width; ++i) sums[0].set(i, gram_[i][width]);
    for (std::size_t i = 0; i < width; ++i) {
      const DoubleDouble offset = sums[0][i] / sums_.weight;
      sums_.means[i] = offset + shifts_[i];
      add_scaled(gram_[i].from(i), -offset, sums[0].from(i), width - i);
      add_scaled(sums_.products[i].from(i), 1, gram_[i].from(i), width - i);
    }
    gram_ = {};
    return std::move(sums_);
  }

  [[nodiscard]] const Levels& met_levels() const { return expander_.met_levels(); }
  [[nodiscard]] const CategorySums& categories() const { return tally_.sums(); }

 private:
  // A layout refuses too many columns, and this asks it as soon as there may be.
  void check_width() const {
    double width = 0;
    for (const Term& term : basis_.terms) {
      double columns = 1;
      for (const std::size_t variable : term) {
        columns *= static_cast<double>(basis_.variables[variable].is_category
                                           ? met_levels()[variable].size()
                                           : layout_.width_of(variable));
      }
      width += columns;
    }
    if (width > limits::regression_terms) const Layout checked(shared_basis_, met_levels());
  }

  [[nodiscard]] bool is_weighted() const {
    return basis_.frequency_input || basis_.precision_input;
  }

  [[nodiscard]] double weight_of(std::optional<std::size_t> input, std::size_t row) const {
    return input ? expander_.input(*input, row) : 1;
  }

  void select_rows(const Chunk& chunk) {
    kept_.clear();
    for (std::size_t row = 0; row < expander_.count(); ++row) {
      bool has_weight = true;
      for (const auto input : {basis_.frequency_input, basis_.precision_input}) {
        const double weight = weight_of(input, row);
        if (input && (weight < 0 || std::isinf(weight))) {
          chunk.refuse(expander_.chunk_row(row),
                       fmt::format("the weight in column '{}' is {}",
                                   printable(basis_.inputs[*input].name), weight),
                       "a weight must be finite and not negative");
        }
        has_weight = has_weight && weight != 0;
      }
      if (!has_weight) continue;
      if (expander_.is_missing(row, basis_.inputs.size()) ||
          inputs_.lacks_other_input(index_, chunk, expander_.chunk_row(row))) {
        ++sums_.dropped_rows;
      } else {
        kept_.push_back(row);
      }
    }
    expander_.keep(kept_);
  }

  void expand_slice() {
    const std::size_t width = layout_.width();
    const std::size_t count = expander_.count();
    if (sums_.rows == 0) {
      block_ = Block(width + 1, slice_rows);
      gram_ = WideMatrix(width + 1, width + 1);
    }
    for (std::size_t input = 0; input < sums_.ranges.size(); ++input) {
      cover(sums_.ranges[input].from, sums_.ranges[input].to, expander_.inputs()[input], count);
    }
    expander_.expand(layout_, block_);
    expander_.expand_responses(layout_, block_);
    std::fill_n(block_.plain(width), count, 1.0);
  }

  void add_slice(const Chunk& chunk) {
    const std::size_t width = layout_.width();
    const std::size_t count = expander_.count();
    for (std::size_t row = 0; is_weighted() && row < count; ++row) {
      weights_[0].set(row, two_product(weight_of(basis_.frequency_input, row),
                                       weight_of(basis_.precision_input, row)));
    }
    tally_.add(expander_, block_.values(), is_weighted() ? &weights_ : nullptr);
    if (sums_.rows == 0) choose_shifts();
    for (std::size_t column = 0; column < width; ++column) {
      if (shifts_[column] != 0) block_.shift(column, shifts_[column], count);
    }
    if (is_weighted()) {
      apply_weights();
    } else {
      sums_.observations += static_cast<double>(count);
    }
    block_.pad(count);

    // Short runs give the last two digits, which small ill-conditioned problems need.
    const std::size_t run = sums_.rows < 4 * slice_rows && width <= 128 ? 16 : slice_rows;
    const std::size_t padded = round_up(count, row_padding);
    for (std::size_t first = 0; first < padded; first += run) {
      add_gram(block_.values(), first, std::min(run, padded - first), block_.has_low(), gram_);
    }
    for (std::size_t column = 0; column <= width; ++column) {
      if (!(gram_.high[column][column] < 1e290)) refuse_column(chunk, column);
    }
    sums_.rows += count;
  }

  // A column far from zero, such as a timestamp, is summed about its first value.
  void choose_shifts() {
    shifts_.assign(layout_.width(), 0);
    for (std::size_t column = 0; column < shifts_.size(); ++column) {
      const std::span values(block_.values().high[column], expander_.count());
      const auto [least, most] = std::ranges::minmax(values);
      if (most - least < std::abs(values[0]) / 8) shifts_[column] = values[0];
    }
  }

  void apply_weights() {
    const std::size_t width = layout_.width();
    const WideRun roots = block_.wide(width);
    for (std::size_t row = 0; row < expander_.count(); ++row) {
      const double frequency = weight_of(basis_.frequency_input, row);
      const double precision = weight_of(basis_.precision_input, row);
      roots.set(row, square_root(weights_[0][row]));
      sums_.observations += frequency;
      if (precision != 1) sums_.log_precisions += frequency * std::log(precision);
    }
    for (std::size_t column = 0; column < width; ++column) {
      multiply_each(block_.wide(column), roots, expander_.count());
    }
  }

  [[noreturn]] void refuse_column(const Chunk& chunk, std::size_t column) const {
    const std::span values(block_.values().high[column], expander_.count());
    const auto worst = std::ranges::max_element(
        values, {}, [](double value) { return std::isnan(value) ? HUGE_VAL : std::abs(value); });
    const std::string name = column < layout_.width() ? layout_.column_name(column) : "the weight";
    chunk.refuse(
        expander_.chunk_row(worst - values.begin()),
        fmt::format("{} is {}", printable(name),
                    std::isfinite(*worst) ? "too large to square" : "infinite or undefined"),
        std::isfinite(*worst) ? "rescale it to below 1e140"
                              : "correct the row, or mark the value as missing");
  }

  const SharedBasis& shared_basis_;
  const Basis& basis_;
  const Layout& layout_;
  const SharedInputs& inputs_;
  std::size_t index_;
  Expander expander_;
  std::vector<std::size_t> kept_;
  Block block_{0, 0};
  WideMatrix weights_{1, slice_rows};
  std::vector<double> shifts_;
  WideMatrix gram_;
  // Its means and products wait for finish().
  NumberSums sums_;
  CategoryTally tally_;
};

// One reservoir for all the workers, so that each copies only rows that may stay in it.
class SharedReservoir {
 public:
  SharedReservoir(const SharedBasis& basis, std::span<const std::optional<std::size_t>> columns,
                  std::size_t known_rows)
      : basis_(basis), columns_(columns), reservoir_(basis, known_rows) {}

  void offer(const Chunk& chunk) {
    std::unique_lock lock(mutex_);
    const double threshold = reservoir_.threshold();
    lock.unlock();
    const Reservoir own(basis_, chunk, columns_, threshold);
    lock.lock();
    reservoir_.join(own);
  }

  [[nodiscard]] Reservoir take() { return std::move(reservoir_); }

 private:
  const SharedBasis& basis_;
  std::span<const std::optional<std::size_t>> columns_;
  std::mutex mutex_;
  Reservoir reservoir_;
};

// Levels met only in rows that were left out are not levels of the model.
Totals combine_workers(const SharedBasis& basis, const std::shared_ptr<const Scheme>& scheme,
                       std::span<Accumulator* const> workers) {
  Levels levels(basis->variables.size());
  std::vector<CategorySums::Part> parts;
  for (const Accumulator* worker : workers) {
    auto& is_used = parts.emplace_back(CategorySums::Part{&worker->categories(), {}}).levels;
    for (const auto& names : worker->met_levels()) is_used.emplace_back(names.size());
    for (std::size_t index = 0; const Cells& cells : worker->categories().cells) {
      const Term& factors = scheme->groupings[index++].factors;
      for (std::size_t at = 0; at < cells.levels.size(); ++at) {
        const std::size_t variable = factors[at % factors.size()];
        if (std::exchange(is_used[variable][cells.levels[at]], 1) == 0)
          levels[variable].push_back(worker->met_levels()[variable][cells.levels[at]]);
      }
    }
  }
  Totals totals(Layout(basis, std::move(levels)), scheme);
  Workers::for_each(
      workers.size(),
      100 * static_cast<double>(workers.empty() || scheme->groupings.empty()
                                    ? 0
                                    : workers[0]->categories().cells[0].size()),
      [&](std::size_t index) {
        for (std::size_t variable = 0; variable < basis->variables.size(); ++variable) {
          const std::vector<std::string>& names = workers[index]->met_levels()[variable];
          for (std::size_t code = 0; code < names.size(); ++code) {
            parts[index].levels[variable][code] =
                totals.layout.find_level(variable, names[code]).value_or(0);
          }
        }
      });
  totals.categories = CategorySums(*scheme, totals.layout, parts);
  for (Accumulator* worker : workers) totals.NumberSums::merge(worker->finish());
  return totals;
}

}  // namespace

std::vector<Totals> accumulate(std::span<const SharedBasis> bases, Source& source,
                               const RunOptions& run, const SliceObserver& observe) {
  const SharedInputs inputs(bases);
  std::vector<std::shared_ptr<const Scheme>> schemes;
  double bytes = 0;
  for (const SharedBasis& basis : bases) {
    const Scheme& scheme = *schemes.emplace_back(std::make_shared<const Scheme>(basis));
    // Categories may yet make the sums large.
    bytes += 2 * bytes_of_sums(scheme.numbers) + (scheme.groupings.empty() ? 0 : 1e6);
  }
  const std::size_t slots = choose_slots(run, bytes);
  require_memory(bytes * (static_cast<double>(slots) + 1.5),
                 fmt::format("a regression on {} columns", schemes[0]->ones()),
                 "use fewer terms, or --threads 1");

  std::vector<std::deque<Accumulator>> workers(slots);
  std::deque<SharedReservoir> reservoirs;
  for (const SharedBasis& basis : bases)
    reservoirs.emplace_back(basis, inputs.positions(reservoirs.size()), source.known_rows());
  const auto visit = [&](std::size_t slot, const Chunk& chunk) {
    for (std::size_t index = 0; index < bases.size(); ++index) {
      if (workers[slot].size() == index) {
        workers[slot].emplace_back(bases[index], *schemes[index], inputs, index);
      }
      workers[slot][index].add(chunk, slot, observe);
      reservoirs[index].offer(chunk);
    }
  };
  source.scan({inputs.inputs(), slots, visit}, run);

  const Workers threads(run.threads, {});
  std::vector<Totals> totals;
  for (std::size_t index = 0; index < bases.size(); ++index) {
    std::vector<Accumulator*> busy;
    for (auto& worker : workers) {
      if (!worker.empty()) busy.push_back(&worker[index]);
    }
    totals.push_back(combine_workers(bases[index], schemes[index], busy));
    totals.back().reservoir = reservoirs[index].take();
    totals.back().warnings = source.warnings();
  }
  return totals;
}

}  // namespace suitei::regression::detail
