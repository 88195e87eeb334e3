#include "suitei/regression/statistics.h"

#include "regression/statistics/accumulate.h"
#include "suitei/error.h"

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

void Design::merge(const Design& other) {
  detail::DataFacts ours = basis_->facts;
  detail::DataFacts theirs = other.basis_->facts;
  // A column without values on one side is whatever the other side found.
  for (auto& [name, type] : ours.types) {
    io::ColumnType& other_type = theirs.types[name];
    if (type == io::ColumnType::unknown) type = other_type;
    if (other_type == io::ColumnType::unknown) other_type = type;
  }
  for (auto& [label, range] : ours.ranges) range.cover(theirs.ranges[label]);
  auto merged = std::make_shared<const detail::Basis>(basis_->formula, std::move(ours));
  merged->check_same_terms(detail::Basis(other.basis_->formula, std::move(theirs)));
  basis_ = std::move(merged);
}

const Formula& Design::formula() const { return basis_->formula; }

std::vector<std::string> Design::predictors() const {
  return detail::names_of(std::span(basis_->inputs).first(basis_->predictor_inputs));
}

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
  sum.merge(*totals_);
  totals_ = std::make_shared<const detail::Totals>(std::move(sum));
}

void Statistics::merge(const Statistics& other) {
  const detail::Basis& ours = totals_->layout.basis();
  const detail::Basis& theirs = other.totals_->layout.basis();
  ours.check_same_terms(theirs);
  if (ours.facts.ranges != theirs.facts.ranges) {
    throw InvalidArgument("cannot merge: rbf() took its centres from different ranges",
                          "give the range in the formula, as in rbf(x, 10, 0, 100)");
  }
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
