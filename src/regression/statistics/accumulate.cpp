#include "regression/statistics/accumulate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>

#include "base/text.h"
#include "linalg/kernels.h"

namespace suitei::regression::detail {
namespace {

double bytes_of_sums(const Layout& layout) {
  return sizeof(DoubleDouble) * std::pow(static_cast<double>(layout.width()), 2);
}

bool has_levels(const Layout& layout, const Levels& levels) {
  for (std::size_t variable = 0; variable < levels.size(); ++variable) {
    for (const std::string& level : levels[variable]) {
      if (!layout.find_level(variable, level)) return false;
    }
  }
  return true;
}

// The levels that any worker has met, so that too many are refused before each has paid for them.
class LevelCensus {
 public:
  LevelCensus(Layout layout, std::size_t copies) : layout_(std::move(layout)), copies_(copies) {
    check_memory();
  }

  void record(const Levels& levels) {
    const std::scoped_lock lock(mutex_);
    layout_ = layout_.with(levels);
    check_memory();
  }

 private:
  void check_memory() const {
    require_memory(bytes_of_sums(layout_) * static_cast<double>(copies_ + 3),
                   fmt::format("a regression on {} columns", layout_.width()),
                   "use fewer terms or categories, or --threads 1");
  }

  std::mutex mutex_;
  Layout layout_;
  std::size_t copies_;
};

// Sums the products of one worker's rows. The block has a last column of ones, which makes the
// Gram matrix hold the plain sums and the total weight as well.
class Accumulator {
 public:
  Accumulator(const SharedBasis& basis, const SharedInputs& inputs, std::size_t index,
              LevelCensus& census)
      : basis_(*basis),
        inputs_(inputs),
        index_(index),
        census_(census),
        expander_(*basis, inputs.positions(index), slice_rows),
        pending_(Layout(basis)),
        used_levels_(basis->variables.size()) {}

  void add(const Chunk& chunk) {
    expander_.begin(chunk);
    if (!has_levels(pending_.layout, expander_.chunk_levels())) {
      census_.record(expander_.chunk_levels());
      Layout wider = pending_.layout.with(expander_.chunk_levels());
      flush();
      pending_ = Totals(std::move(wider));
    }
    expander_.match(pending_.layout);
    for (std::size_t first = 0; first < chunk.rows; first += slice_rows) {
      const bool complete = expander_.load(first, std::min(slice_rows, chunk.rows - first));
      if (!complete || is_weighted() || inputs_.has_other_inputs(index_)) select_rows(chunk);
      if (expander_.count() > 0) add_slice(chunk);
    }
  }

  // Levels met only in rows that were left out are not levels of the model.
  Totals finish() {
    flush();
    Levels used;
    for (const auto& levels : used_levels_) used.emplace_back(levels.begin(), levels.end());
    Layout layout(done_->layout.shared_basis(), std::move(used));
    if (layout.levels() == done_->layout.levels()) return std::move(*done_);
    return done_->rearranged(std::move(layout));
  }

 private:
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
        ++pending_.dropped_rows;
      } else {
        kept_.push_back(row);
      }
    }
    expander_.keep(kept_);
  }

  void add_slice(const Chunk& chunk) {
    const Layout& layout = pending_.layout;
    const std::size_t width = layout.width();
    const std::size_t count = expander_.count();
    if (pending_.rows == 0) {
      block_ = Block(width + 1, slice_rows);
      gram_ = WideMatrix(width + 1, width + 1);
    }
    expander_.expand(layout, block_);
    expander_.expand_responses(layout, block_);
    std::fill_n(block_.plain(width), count, 1.0);
    note_levels();
    if (pending_.rows == 0) choose_shifts();
    for (std::size_t column = 0; column < width; ++column) {
      if (shifts_[column] != 0) block_.shift(column, shifts_[column], count);
    }
    if (is_weighted()) {
      apply_weights();
    } else {
      pending_.observations += static_cast<double>(count);
    }
    block_.pad(count);

    // Short runs give the last two digits, which small ill-conditioned problems need.
    const std::size_t run = pending_.rows < 4 * slice_rows && width <= 128 ? 16 : slice_rows;
    const std::size_t padded = round_up(count, row_padding);
    for (std::size_t first = 0; first < padded; first += run) {
      add_gram(block_.values(), first, std::min(run, padded - first), block_.has_low(), gram_);
    }
    for (std::size_t column = 0; column <= width; ++column) {
      if (!(gram_.high[column][column] < 1e290)) refuse_column(chunk, column);
    }
    pending_.rows += count;
  }

  void note_levels() {
    for (std::size_t variable = 0; variable < used_levels_.size(); ++variable) {
      const std::vector<std::string>& levels = pending_.layout.levels()[variable];
      if (used_levels_[variable].size() == levels.size()) continue;
      for (std::size_t row = 0; row < expander_.count(); ++row) {
        used_levels_[variable].insert(levels[expander_.level(variable, row)]);
      }
    }
  }

  // A column far from zero, such as a timestamp, is summed about its first value.
  void choose_shifts() {
    shifts_.assign(pending_.layout.width(), 0);
    for (std::size_t column = 0; column < shifts_.size(); ++column) {
      const std::span values(block_.values().high[column], expander_.count());
      const auto [least, most] = std::ranges::minmax(values);
      if (most - least < std::abs(values[0]) / 8) shifts_[column] = values[0];
    }
  }

  void apply_weights() {
    const std::size_t width = pending_.layout.width();
    const WideRun roots = block_.wide(width);
    for (std::size_t row = 0; row < expander_.count(); ++row) {
      const double frequency = weight_of(basis_.frequency_input, row);
      const double precision = weight_of(basis_.precision_input, row);
      roots.set(row, square_root(two_product(frequency, precision)));
      pending_.observations += frequency;
      if (precision != 1) pending_.log_precisions += frequency * std::log(precision);
    }
    for (std::size_t column = 0; column < width; ++column) {
      multiply_each(block_.wide(column), roots, expander_.count());
    }
  }

  [[noreturn]] void refuse_column(const Chunk& chunk, std::size_t column) const {
    const std::span values(block_.values().high[column], expander_.count());
    const auto worst = std::ranges::max_element(
        values, {}, [](double value) { return std::isnan(value) ? HUGE_VAL : std::abs(value); });
    const Layout& layout = pending_.layout;
    const std::string name = column < layout.width() ? layout.column_name(column) : "the weight";
    chunk.refuse(
        expander_.chunk_row(worst - values.begin()),
        fmt::format("{} is {}", printable(name),
                    std::isfinite(*worst) ? "too large to square" : "infinite or undefined"),
        std::isfinite(*worst) ? "rescale it to below 1e140"
                              : "correct the row, or mark the value as missing");
  }

  // From sums about the shifts to means and centred products.
  void flush() {
    const std::size_t width = pending_.layout.width();
    if (pending_.rows > 0) {
      pending_.weight = gram_[width][width];
      WideMatrix sums(1, width);
      for (std::size_t i = 0; i < width; ++i) sums[0].set(i, gram_[i][width]);
      for (std::size_t i = 0; i < width; ++i) {
        const DoubleDouble offset = sums[0][i] / pending_.weight;
        pending_.means[i] = offset + shifts_[i];
        add_scaled(gram_[i].from(i), -offset, sums[0].from(i), width - i);
        add_scaled(pending_.products[i].from(i), 1, gram_[i].from(i), width - i);
      }
      gram_ = {};
    }
    if (done_) {
      done_->merge(std::move(pending_));
    } else {
      done_ = std::make_unique<Totals>(std::move(pending_));
    }
  }

  const Basis& basis_;
  const SharedInputs& inputs_;
  std::size_t index_;
  LevelCensus& census_;
  Expander expander_;
  std::vector<std::size_t> kept_;
  Block block_{0, 0};
  std::vector<double> shifts_;
  WideMatrix gram_;
  // The rows in gram_, and those from before the layout last grew.
  Totals pending_;
  std::unique_ptr<Totals> done_;
  std::vector<std::set<std::string>> used_levels_;
};

}  // namespace

std::vector<Totals> accumulate(std::span<const SharedBasis> bases, Source& source,
                               const RunOptions& run) {
  const SharedInputs inputs(bases);
  std::vector<Layout> layouts(bases.begin(), bases.end());
  double bytes = 0;
  for (const SharedBasis& basis : bases) {
    // Categories may yet make the sums large.
    const bool may_grow = std::ranges::any_of(basis->variables, &Variable::is_category);
    bytes += 2 * bytes_of_sums(Layout(basis)) + (may_grow ? 1e6 : 0);
  }
  const std::size_t slots = choose_slots(run, bytes);
  std::deque<LevelCensus> censuses;
  for (Layout& layout : layouts) censuses.emplace_back(std::move(layout), 2 * slots);

  std::vector<std::deque<Accumulator>> workers(slots);
  const auto visit = [&](std::size_t slot, const Chunk& chunk) {
    for (std::size_t index = 0; index < bases.size(); ++index) {
      if (workers[slot].size() == index) {
        workers[slot].emplace_back(bases[index], inputs, index, censuses[index]);
      }
      workers[slot][index].add(chunk);
    }
  };
  source.scan({inputs.inputs(), slots, visit}, run);

  std::vector<Totals> totals;
  for (std::size_t index = 0; index < bases.size(); ++index) {
    totals.push_back(workers[0].empty() ? Totals(Layout(bases[index]))
                                        : workers[0][index].finish());
    for (auto& worker : std::span(workers).subspan(1)) {
      if (!worker.empty()) totals.back().merge(worker[index].finish());
    }
    totals.back().warnings = source.warnings();
  }
  return totals;
}

}  // namespace suitei::regression::detail
