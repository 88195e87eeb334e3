#include "regression/model/upgrade.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "io/text/json.h"
#include "regression/bases/basis_file.h"
#include "regression/diagnostics/noise_fit.h"
#include "regression/formula/formula.h"
#include "regression/model/statistics_file.h"
#include "regression/priors/prior.h"

namespace suitei::regression::detail {
namespace {

// Rewrites a < b < c as (a < b) < c, which is how release 0.1.0 read it. Returns whether it did.
bool bracket_comparisons(Syntax& node) {
  bool changed = false;
  for (Syntax& operand : node.operands) changed = bracket_comparisons(operand) || changed;
  while (node.operators.size() > 1 && node.operators[0].find_first_of("<>=") != std::string::npos) {
    Syntax first{.kind = Syntax::Kind::chain,
                 .operands = {node.operands[0], node.operands[1]},
                 .operators = {node.operators[0]}};
    node.operands.erase(node.operands.begin());
    node.operators.erase(node.operators.begin());
    node.operands[0] = {.kind = Syntax::Kind::group, .operands = {std::move(first)}};
    changed = true;
  }
  return changed;
}

// Rewrites the left side y + 1, which release 0.1.0 took for two responses, as cbind(y, 1).
bool bind_constant_responses(Syntax& left) {
  const auto is_constant = [](const Syntax& operand) {
    std::vector<std::string> names;
    collect_names(operand, names);
    return names.empty();
  };
  if (left.kind != Syntax::Kind::chain ||
      std::ranges::count(left.operators, "+") != std::ssize(left.operators) ||
      std::ranges::none_of(left.operands, is_constant))
    return false;
  left = {.kind = Syntax::Kind::call, .text = "cbind", .operands = std::move(left.operands)};
  return true;
}

std::shared_ptr<const Basis> upgrade_basis(const io::Container& file) {
  Formula formula = read_formula(file);
  DataFacts facts = read_facts(file);
  facts.group_truth_values_are_numbers = facts.smooths_are_plain_terms = true;
  // Only release 0.1.0 saved no features. Its models lack them even if saved again as version 2.
  if (file.has("features"))
    return std::make_shared<const Basis>(std::move(formula), std::move(facts));
  auto [responses, predictors] = parse_formula(formula.text);
  bool changed = bind_constant_responses(responses);
  for (Syntax* side : {&responses, &predictors}) changed = bracket_comparisons(*side) || changed;
  if (changed) formula.text = spell(responses) + " ~ " + spell(predictors);
  facts.truth_values_are_numbers = facts.levels_are_numbers = true;
  return std::make_shared<const Basis>(std::move(formula), std::move(facts));
}

// Version 1 has a row and a column of the sums for every column of the layout, even a category's.
// This turns them into sums of the scheme's numbers, and sums by cell.
class DenseSums {
 public:
  DenseSums(const io::Container& file, Totals& totals)
      : totals_(totals),
        scheme_(*totals.scheme),
        means_(read_wide(file, "means", totals.layout.width())),
        products_(read_triangle(file, "products", means_.size())),
        addends_(scheme_.ones() + 1) {
    std::vector<std::size_t> columns(means_.size());
    std::iota(columns.begin(), columns.end(), 0);
    sites_ = totals.sites(columns);
    for (const std::size_t column : columns) {
      auto& list = addends_[sites_[column].number];
      if (list.empty() || sites_[list[0]].grouping == sites_[column].grouping)
        list.push_back(column);
    }
    addends_.pop_back();
  }

  void convert() {
    set_numbers();
    CategorySums& categories = totals_.categories = CategorySums(scheme_, totals_.layout, {});
    for (std::size_t column = 0; column < sites_.size(); ++column) {
      if (const auto grouping = sites_[column].grouping) {
        set_cell(column, *grouping);
        add_links(column, *grouping);
      }
    }
    for (Links& links : categories.links)
      links.compact(categories.cells[links.first].size(), categories.cells[links.second].size());
  }

 private:
  // The sum of the products of two columns, about zero.
  [[nodiscard]] DoubleDouble raw(std::size_t a, std::size_t b) const {
    return products_.symmetric(a, b) + means_[a] * totals_.weight * means_[b];
  }

  void set_numbers() {
    for (std::size_t i = 0; i < addends_.size(); ++i) {
      for (const std::size_t a : addends_[i]) {
        totals_.means[i] += means_[a];
        for (std::size_t j = i; j < addends_.size(); ++j) {
          for (const std::size_t b : addends_[j])
            totals_.products[i].set(j, totals_.products[i][j] + products_.symmetric(a, b));
        }
      }
    }
  }

  void set_cell(std::size_t a, std::size_t grouping) {
    const WideRun sums = totals_.categories.cells[grouping].sums(
        sites_[a].cell, scheme_.groupings[grouping].place_of(sites_[a].number));
    for (std::size_t j = 0; j < addends_.size(); ++j) {
      for (const std::size_t b : addends_[j]) sums.set(j, sums[j] + raw(a, b));
    }
    sums.set(scheme_.ones(), means_[a] * totals_.weight);
  }

  void add_links(std::size_t a, std::size_t grouping) {
    CategorySums& categories = totals_.categories;
    const std::size_t place = scheme_.groupings[grouping].place_of(sites_[a].number);
    for (std::size_t b = 0; b < sites_.size(); ++b) {
      const std::size_t other = sites_[b].grouping.value_or(0);
      // Cells that share no row leave only the rounding of their means' product.
      if (other <= grouping ||
          std::abs(raw(a, b).high) <= 1e-26 * std::abs(products_.symmetric(a, b).high))
        continue;
      Links& links = categories.links[other * (other - 1) / 2 + grouping];
      const std::size_t width = categories.cells[other].inner;
      const std::size_t start = links.values.size();
      links.cells.insert(links.cells.end(), {sites_[a].cell, sites_[b].cell});
      links.values.resize(start + categories.cells[grouping].inner * width);
      links.values[start + place * width + scheme_.groupings[other].place_of(sites_[b].number)] =
          raw(a, b);
    }
  }

  Totals& totals_;
  const Scheme& scheme_;
  WideVector means_;
  WideMatrix products_;
  std::vector<Site> sites_;
  /// For each number, the columns that add up to it: those of the cells of one term that has it.
  std::vector<std::vector<std::size_t>> addends_;
};

}  // namespace

Totals upgrade_totals(const io::Container& file) {
  Totals totals = read_counts(file, upgrade_basis(file));
  if (totals.categories.cells.empty() || file.has("cell_sums.0")) {
    read_sums(file, totals);
  } else {
    file.require(totals.layout.basis().groups.empty(), "cell_sums");
    DenseSums(file, totals).convert();
  }
  if (file.has("input_ranges")) {
    read_ranges(file, totals);
  } else if (totals.rows > 0) {
    std::ranges::fill(totals.ranges, Interval{-HUGE_VAL, HUGE_VAL});
  }
  return totals;
}

FitOptions upgrade_options(int version, Estimate estimate, std::string_view prior, bool reml) {
  FitOptions options{.estimate = estimate, .prior = Prior::from_json(prior), .reml = reml};
  const bool has_scale = estimate != Estimate::ml && !replaces_default(options.prior);
  if (has_scale && !io::Json::parse(prior, nullptr, false).contains("scale"))
    options.prior.scale = version == 1 ? PriorScale::integrate : PriorScale::adaptive;
  if (noise_may_vary(options)) options.noise = Noise::even;
  return standard_form(std::move(options));
}

// A file marked the adaptive prior. Without the mark, the prior meant what it did in version 1.
FitOptions upgrade_options(const io::Container& file, Estimate estimate, std::string_view prior) {
  return upgrade_options(file.has("prior_scale") ? 2 : 1, estimate, prior, file.has("reml"));
}

}  // namespace suitei::regression::detail
