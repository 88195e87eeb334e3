#include "suitei/regression/statistics.h"

#include "regression/statistics/accumulate.h"

namespace suitei::regression {
namespace {

detail::Totals sum_rows(const detail::SharedBasis& basis, detail::Source& source,
                        const RunOptions& run) {
  return std::move(detail::accumulate({&basis, 1}, source, run)[0]);
}

}  // namespace

Design::Design(const Data& data, const Formula& formula, const RunOptions& run) {
  const auto source = detail::Source::open(data, detail::named_columns(formula));
  basis_ = detail::plan_basis(data, *source, formula, run);
}

void Design::merge(const Design& other) { basis_ = detail::merge_plans(*basis_, *other.basis_); }

const Formula& Design::formula() const { return basis_->formula; }

std::vector<std::string> Design::predictors() const { return basis_->predictors(); }
std::vector<std::string> Design::features() const { return basis_->features(); }

Statistics::Statistics(const Design& design)
    : totals_(std::make_shared<const detail::Totals>(detail::Layout(design.basis()))) {}

Statistics::Statistics(const Data& data, const Formula& formula, const RunOptions& run) {
  const auto source = detail::Source::open(data, detail::named_columns(formula));
  totals_ = std::make_shared<const detail::Totals>(
      sum_rows(detail::plan_basis(data, *source, formula, run), *source, run));
}

void Statistics::add(const Data& data, const RunOptions& run) {
  const detail::SharedBasis& basis = totals_->layout.shared_basis();
  const auto source = detail::Source::open(data, detail::names_of(basis->inputs));
  detail::Totals sum = sum_rows(basis, *source, run);
  for (Warning& warning : detail::check_ranges(data, *source, *basis, sum.ranges, run))
    sum.warnings.push_back(std::move(warning));
  detail::Totals all = *totals_;
  all.merge(sum);
  totals_ = std::make_shared<const detail::Totals>(std::move(all));
}

void Statistics::merge(const Statistics& other) {
  const detail::Basis& ours = totals_->layout.basis();
  const detail::Basis& theirs = other.totals_->layout.basis();
  ours.check_same_terms(theirs);
  // The result keeps the design that has frequency weights, if only one has.
  const bool keep_ours = ours.frequency_input || !theirs.frequency_input;
  detail::Totals sum = keep_ours ? *totals_ : *other.totals_;
  sum.merge(keep_ours ? *other.totals_ : *totals_);
  totals_ = std::make_shared<const detail::Totals>(std::move(sum));
}

Design Statistics::design() const { return Design(totals_->layout.shared_basis()); }
std::uint64_t Statistics::rows() const { return totals_->rows; }
std::uint64_t Statistics::dropped_rows() const { return totals_->dropped_rows; }

}  // namespace suitei::regression
