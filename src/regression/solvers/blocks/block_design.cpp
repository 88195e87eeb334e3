#include "regression/solvers/blocks/block_design.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "linalg/kernels.h"
#include "regression/priors/weak_prior.h"
#include "regression/solvers/blocks/curve_trends.h"

namespace suitei::regression::detail {
namespace {

// Single levels may stand out only in a factor of this size. Fewer levels cannot show what is
// usual, and with more a variance for each costs too much.
constexpr std::size_t least_adaptive_levels = 6;
constexpr std::size_t most_adaptive_levels = 1000;
// With more cells than this, the curves of s(x):f share one scale.
constexpr std::size_t most_separate_curves = 12;

// What a number is to the prior. The columns of a `basis`, such as rbf(), are on one scale as they
// stand: standardising each would give a bump in a gap of the data a huge prior. So are the
// `penalised` columns of a smooth, which even ml shrinks.
enum class Role : std::uint8_t { plain, basis, penalised };

Role role_of(const Scheme& scheme, std::size_t number) {
  if (number == scheme.ones()) return Role::plain;
  const Layout& layout = scheme.numbers;
  const std::size_t term = layout.term_of(number);
  Role role = Role::plain;
  for (std::size_t rest = number - layout.term_start(term);
       const std::size_t variable : layout.basis().terms[term]) {
    const auto& expansion = layout.basis().variables[variable].expansion;
    const auto kind = expansion ? expansion->kind : Expansion::Kind::separate;
    if (kind == Expansion::Kind::smooth && rest % layout.width_of(variable) > 0)
      return Role::penalised;
    if (kind == Expansion::Kind::alike) role = Role::basis;
    rest /= layout.width_of(variable);
  }
  return role;
}

// Whether the number is a column of a smooth that has the smooth's second scale.
bool is_in_second_block(const Scheme& scheme, std::size_t number) {
  if (number == scheme.ones()) return false;
  const Layout& layout = scheme.numbers;
  const std::size_t term = layout.term_of(number);
  for (std::size_t rest = number - layout.term_start(term);
       const std::size_t variable : layout.basis().terms[term]) {
    const auto& expansion = layout.basis().variables[variable].expansion;
    if (expansion && rest % expansion->count >= expansion->second_block) return true;
    rest /= layout.width_of(variable);
  }
  return false;
}

Combination scaled(std::span<const Summand> summands, DoubleDouble scale) {
  Combination result;
  for (const Summand& summand : summands) {
    result.push_back(
        {static_cast<std::uint32_t>(summand.term), scale > 0 ? summand.minus / scale : 0});
  }
  return result;
}

bool is_in_polynomial(const Monomial& monomial, std::span<const Monomial> all) {
  return monomial.size() == 1 &&
         std::ranges::count(all, Monomial{{monomial.begin()->first, 3}}) > 0;
}

// Columns that share a block, with their mean squares.
struct ScaleGroup {
  std::vector<std::size_t> members;
  std::vector<DoubleDouble> squares;
  bool is_basis = false;

  // Together they have a mean square of 1.
  [[nodiscard]] DoubleDouble scale(std::size_t index) const {
    if (is_basis)
      return square_root(std::accumulate(squares.begin(), squares.end(), DoubleDouble()));
    return square_root(squares[index] * static_cast<double>(members.size()));
  }
};

class BlockDesignBuilder {
 public:
  BlockDesignBuilder(BlockDesign& result, const Totals& totals, const NormalEquations& problem,
                     const Selection& selection)
      : result_(result),
        totals_(totals),
        scheme_(*totals.scheme),
        problem_(problem),
        selection_(selection) {}

  void add_grouped(bool with_levels) {
    std::vector<GroupedTerm>& grouped = result_.grouped;
    for (const Scheme::Place& place : scheme_.terms) {
      if (!with_levels || !place.grouping) continue;
      auto by_level = std::ranges::find(grouped, *place.grouping, &GroupedTerm::grouping);
      if (by_level == grouped.end()) by_level = grouped.insert(by_level, {*place.grouping});
      std::ranges::copy(place.numbers, std::back_inserter(by_level->numbers));
    }
    for (std::size_t group = 0; !problem_.absorption && group < scheme_.groups.size(); ++group) {
      grouped.push_back({.grouping = scheme_.groups[group].grouping.value(),
                         .numbers = scheme_.groups[group].numbers,
                         .group = group});
    }
    std::erase_if(grouped, [](const auto& by_level) { return by_level.numbers.empty(); });
    if (grouped.empty()) return;
    for (GroupedTerm& by_level : grouped)
      by_level.cells = totals_.categories.cells[by_level.grouping].size();
    std::ranges::stable_sort(grouped, std::greater<>(), [](const auto& by_level) {
      return by_level.cells * by_level.numbers.size();
    });

    std::vector<Monomial> monomials = scheme_.numbers.select().monomials;
    if (scheme_.numbers.basis().intercept) monomials.erase(monomials.begin());
    const Means means = means_by_name(monomials, totals_.means);
    monomials.resize(scheme_.ones() + 1);
    for (GroupedTerm& by_level : grouped) {
      std::vector<Monomial> own;
      for (const std::size_t number : by_level.numbers) own.push_back(monomials[number]);
      standardise(by_level, own, centre_monomials(own, means, false));
    }
  }

  void add_dense() {
    const std::vector<std::size_t> flat = find_flat_terms();
    result_.centring = centre_monomials(monomials_, means_by_name(monomials_, problem_.means),
                                        problem_.is_centred());
    result_.scales.resize(problem_.terms);
    std::map<DenseKey, ScaleGroup> scale_groups;
    for (std::size_t term = 0; term < problem_.terms; ++term) {
      if (is_flat(term)) continue;
      const bool is_basis = role(term) != Role::plain;
      const DoubleDouble squares =
          centred_squares(problem_, result_.centring[term]) / problem_.observations;
      if (squares == 0 && role(term) != Role::penalised) {
        add_dependence(scaled(result_.centring[term], 1));
        continue;
      }
      ScaleGroup& scale_group = scale_groups[dense_key(term)];
      scale_group.members.push_back(term);
      scale_group.squares.push_back(squares);
      scale_group.is_basis = is_basis;
    }
    for (const auto& [key, scale_group] : scale_groups) {
      const bool are_slopes = key == DenseKey{};
      auto& columns = are_slopes ? result_.slopes : result_.blocks.emplace_back().columns;
      for (std::size_t index = 0; const std::size_t term : scale_group.members) {
        result_.scales[term] =
            are_slopes ? square_root(scale_group.squares[index]) : scale_group.scale(index);
        columns.push_back(static_cast<std::uint32_t>(result_.size()));
        result_.dense.push_back(scaled(result_.centring[term], result_.scales[term]));
        if (result_.plain == PlainTerms::flat) remove_line(term, flat, result_.dense.back());
        ++index;
      }
      if (are_slopes) continue;
      result_.blocks.back().is_curve = true;
      if (role(scale_group.members[0]) == Role::penalised) note_curve(key.term.value(), key.cell);
    }
    add_flat(flat);
  }

 private:
  // Dense columns share a scale if they have the same key. The slopes have the empty one.
  struct DenseKey {
    // The formula's term that has a basis, or else what a polynomial is in.
    std::optional<std::size_t> term{};
    std::string polynomial{};
    std::optional<std::uint32_t> cell{};
    bool is_second = false;

    auto operator<=>(const DenseKey&) const = default;
  };

  [[nodiscard]] DenseKey dense_key(std::size_t term) const {
    if (role(term) == Role::plain) return {.polynomial = curve_of(term)};
    const Site& site = problem_.sites[term];
    DenseKey key{.term = totals_.layout.term_of(column_of(term)),
                 .is_second = is_in_second_block(scheme_, site.number)};
    if (has_scale_by_cell(*key.term)) key.cell = site.cell;
    return key;
  }

  // Makes a smooth's penalised column orthogonal to its straight line, whose weight is flat. No fit
  // at a given scale changes, but the likelihood would otherwise depend on which line each
  // penalised column happens to hold.
  void remove_line(std::size_t term, std::span<const std::size_t> flat, Combination& column) const {
    const auto line = std::ranges::find_if(flat, [&](std::size_t other) {
      return !is_intercept(other) && problem_.sites[other].cell == problem_.sites[term].cell &&
             totals_.layout.term_of(column_of(other)) == totals_.layout.term_of(column_of(term));
    });
    if (line == flat.end() || totals_.layout.basis().facts.smooths_are_plain_terms) return;
    const Combination straight = scaled(result_.centring[*line], 1);
    DoubleDouble product;
    for (const Addend& a : column) {
      for (const Addend& b : straight)
        product += a.factor * problem_.gram.symmetric(a.index, b.index) * b.factor;
    }
    const DoubleDouble squares = centred_squares(problem_, result_.centring[*line]);
    if (squares == 0) return;
    for (const Addend& b : straight) column.push_back({b.index, -b.factor * product / squares});
  }

  // These three take a term of the formula.
  [[nodiscard]] std::size_t cells_of(std::size_t term) const {
    const std::optional<std::size_t> grouping = scheme_.terms[term].grouping;
    return grouping ? totals_.categories.cells[*grouping].size() : 1;
  }

  [[nodiscard]] bool has_scale_by_cell(std::size_t term) const {
    const Basis& basis = totals_.layout.basis();
    return scheme_.terms[term].grouping && cells_of(term) <= most_separate_curves &&
           std::ranges::any_of(basis.terms[term], [&](std::size_t index) {
             const auto& expansion = basis.variables[index].expansion;
             return expansion && expansion->has_scale_by_cell;
           });
  }

  // Counts the last block as part of a smooth's curve.
  void note_curve(std::size_t term, std::optional<std::uint32_t> cell) {
    std::vector<BlockDesign::Curve>& curves = result_.curves;
    auto curve = std::ranges::find_if(
        curves, [&](const auto& each) { return each.term == term && each.cell == cell; });
    if (curve == curves.end())
      curve = curves.insert(curve, {term, cell, cell ? 1 : cells_of(term)});
    curve->blocks.push_back(result_.blocks.size() - 1);
  }

  // The blocks of a smooth's penalised columns, at `places` in every cell of a factor.
  void add_curves_by_level(const GroupedTerm& by_level, std::span<const std::size_t> places) {
    const auto place = std::ranges::find_if(scheme_.terms, [&](const Scheme::Place& each) {
      return each.grouping == by_level.grouping &&
             std::ranges::count(each.numbers, by_level.numbers[places[0]]) > 0;
    });
    const auto term = static_cast<std::size_t>(place - scheme_.terms.begin());
    const bool is_separate = has_scale_by_cell(term);
    for (std::uint32_t cell = 0; cell < by_level.cells; ++cell) {
      if (cell == 0 || is_separate) {
        result_.blocks.push_back({.is_curve = true});
        note_curve(term, is_separate ? std::optional(cell) : std::nullopt);
      }
      for (const std::size_t at : places)
        result_.blocks.back().columns.push_back(by_level.column(cell, at));
    }
  }

  [[nodiscard]] DoubleDouble raw_product(std::size_t a, std::size_t b) const {
    const auto mean = [&](std::size_t number) {
      return number == scheme_.ones() ? 1 : totals_.means[number];
    };
    return mean(a) * totals_.weight * mean(b) +
           (std::max(a, b) == scheme_.ones() ? 0 : totals_.products.symmetric(a, b));
  }

  // Indicators are left as they are, so that a level with more rows is shrunk less.
  void standardise(GroupedTerm& by_level, std::span<const Monomial> monomials,
                   const Centring& centring) {
    std::map<std::tuple<Role, std::size_t, bool>, ScaleGroup> scale_groups;
    for (std::size_t place = 0; place < centring.size(); ++place) {
      DoubleDouble squares;
      for (const Summand& a : centring[place]) {
        for (const Summand& b : centring[place])
          squares +=
              a.minus * raw_product(by_level.numbers[a.term], by_level.numbers[b.term]) * b.minus;
      }
      const std::size_t number = by_level.numbers[place];
      const Role role = by_level.group ? Role::plain : role_of(scheme_, number);
      ScaleGroup& scale_group =
          scale_groups[{role, role == Role::plain ? place : scheme_.numbers.term_of(number),
                        role != Role::plain && is_in_second_block(scheme_, number)}];
      scale_group.members.push_back(place);
      scale_group.squares.push_back(
          squares > 1e-29 * raw_product(number, number) ? squares / problem_.observations : 0);
      scale_group.is_basis = role != Role::plain;
    }
    by_level.first = result_.dense_first;
    by_level.block = result_.blocks.size();
    by_level.columns.resize(centring.size());
    result_.dense_first = by_level.column(by_level.cells, 0);
    for (const auto& [key, scale_group] : scale_groups) {
      for (std::size_t index = 0; const std::size_t place : scale_group.members)
        by_level.columns[place] = scaled(centring[place], scale_group.scale(index++));
      if (result_.plain == PlainTerms::weak && !scale_group.is_basis &&
          !is_in_polynomial(monomials[scale_group.members[0]], monomials))
        continue;
      if (by_level.group) continue;
      const Role role = std::get<Role>(key);
      if (role == Role::penalised) {
        add_curves_by_level(by_level, scale_group.members);
        continue;
      }
      ScaledBlock& block = result_.blocks.emplace_back();
      block.is_curve = role == Role::basis;
      if (by_level.numbers[scale_group.members[0]] == scheme_.ones())
        by_level.level_place = scale_group.members[0];
      block.may_stand_out = role == Role::plain && by_level.cells >= least_adaptive_levels &&
                            by_level.cells <= most_adaptive_levels;
      for (std::size_t cell = 0; cell < by_level.cells; ++cell) {
        for (const std::size_t place : scale_group.members)
          block.columns.push_back(by_level.column(cell, place));
      }
    }
    if (!by_level.group) return;
    ScaledBlock& block = result_.blocks.emplace_back(
        ScaledBlock{centring.size(), std::vector<std::uint32_t>(by_level.cells * centring.size())});
    std::iota(block.columns.begin(), block.columns.end(), by_level.first);
    block.has_heavy_tail = result_.plain == PlainTerms::weak;
  }

  [[nodiscard]] bool is_intercept(std::size_t term) const {
    return problem_.intercept && term == 0;
  }
  [[nodiscard]] std::size_t column_of(std::size_t term) const {
    return selection_.columns[term - (problem_.intercept ? 1 : 0)];
  }
  [[nodiscard]] Role role(std::size_t term) const {
    return role_of(scheme_, problem_.sites[term].number);
  }

  // A prior on the contrasts of a category would depend on which level is the reference.
  [[nodiscard]] bool is_flat(std::size_t term) const {
    if (role(term) == Role::penalised) return false;
    if (result_.plain == PlainTerms::flat || is_intercept(term) || problem_.sites[term].grouping)
      return true;
    return result_.plain == PlainTerms::weak && role(term) == Role::plain && *curve_of(term) == 0;
  }

  // Powers of one thing, up to the third or more, are a curve and have a scale of their own.
  [[nodiscard]] const char* curve_of(std::size_t term) const {
    const Monomial& monomial = monomials_[term];
    if (monomial.size() != 1 || !cubed_.contains(monomial.begin()->first)) return "";
    return monomial.begin()->first.c_str();
  }

  // One that depends on earlier ones is left out, unless the weak prior can stand in for the rows.
  // Either way, no power or product is centred by it.
  std::vector<std::size_t> find_flat_terms() {
    monomials_ = selection_.monomials;
    std::vector<std::size_t> terms;
    std::vector<double> tolerances;
    for (const Monomial& monomial : monomials_) {
      if (is_cube(monomial)) cubed_.insert(monomial.begin()->first);
    }
    for (std::size_t term = 0; term < problem_.terms; ++term) {
      if (!is_flat(term)) continue;
      terms.push_back(term);
      tolerances.push_back(problem_.tolerances[term]);
    }
    WideMatrix gram(terms.size(), terms.size());
    for (std::size_t i = 0; i < terms.size(); ++i) {
      for (std::size_t j = i; j < terms.size(); ++j)
        gram[i].set(j, problem_.gram[terms[i]][terms[j]]);
    }
    const Cholesky root(gram, tolerances, problem_.rows);
    std::vector<std::size_t> kept;
    for (std::size_t j = 0; j < terms.size(); ++j) {
      const std::size_t term = terms[j];
      if (root.is_kept(j)) {
        kept.push_back(term);
        if (std::pow(root[j].high[j], 2) < 1e-6 * gram.high[j][j]) is_ill_conditioned_ = true;
        continue;
      }
      monomials_[term] = {{"", 0}};
      const bool is_level = problem_.sites[term].grouping && !problem_.absorption;
      if (result_.plain == PlainTerms::weak && (is_level || !problem_.is_constant(term))) {
        kept.push_back(term);
        continue;
      }
      Combination dependence = residual_of(root, j);
      for (Addend& addend : dependence)
        addend.index = static_cast<std::uint32_t>(terms[addend.index]);
      add_dependence(std::move(dependence));
    }
    return kept;
  }

  void add_flat(std::span<const std::size_t> terms) {
    const WideVector scales = result_.plain == PlainTerms::weak
                                  ? plain_scales(totals_, problem_, result_.centring)
                                  : WideVector(problem_.terms, 1);
    for (const std::size_t term : terms)
      result_.dense.push_back(scaled(result_.centring[term], scales[term]));
    result_.flat = terms.size();
    if (is_ill_conditioned_)
      separate_columns(problem_, std::span(result_.dense).last(terms.size()));
  }

  void add_dependence(Combination terms) {
    const double slack = slack_[terms[0].index];
    result_.dependences.push_back({std::move(terms), slack});
  }

  BlockDesign& result_;
  const Totals& totals_;
  const Scheme& scheme_;
  const NormalEquations& problem_;
  const Selection& selection_;
  std::vector<double> slack_ = problem_.estimability_slack();
  std::vector<Monomial> monomials_;
  std::set<std::string> cubed_;
  bool is_ill_conditioned_ = false;
};

// Evaluates a combination in many rows at once; `source` gives an addend's values.
template <class Source>
void combine_rows(const Combination& combination, Source source, WideMatrix& sums) {
  std::fill_n(sums.high[0], sums.columns(), 0.0);
  std::fill_n(sums.low[0], sums.columns(), 0.0);
  for (const auto& [index, factor] : combination)
    add_scaled(sums[0], factor, source(index), sums.columns());
}

}  // namespace

BlockDesign::BlockDesign(const Totals& totals, const NormalEquations& problem,
                         const Selection& selection, bool with_levels, PlainTerms plain_terms)
    : plain(plain_terms) {
  BlockDesignBuilder builder(*this, totals, problem, selection);
  builder.add_grouped(with_levels);
  builder.add_dense();
  add_trends(totals, problem);
  if (plain != PlainTerms::weak) return;
  for (Combination& trend : curve_trends(totals, problem, selection, *this)) {
    dense.push_back(std::move(trend));
    ++flat;
  }
}

std::uint32_t BlockDesign::unseen(std::size_t block) const {
  std::size_t index = size();
  for (const ScaledBlock& earlier : std::span(blocks).first(block)) index += earlier.width;
  return static_cast<std::uint32_t>(index);
}

std::vector<SparseVector> BlockDesign::effects_of_rows(
    const WideMatrix& numbers, std::size_t count,
    std::span<const std::vector<std::int32_t>> cells) const {
  std::size_t entries = 0;
  for (const GroupedTerm& by_level : grouped) entries += by_level.columns.size();
  std::vector<SparseVector> result(grouped.empty() ? 0 : count);
  for (SparseVector& row : result) row.reserve(entries);
  WideMatrix sums(1, count);
  for (const GroupedTerm& by_level : grouped) {
    const std::uint32_t new_level = by_level.group ? unseen(by_level.block) : 0;
    for (std::uint32_t place = 0; place < by_level.columns.size(); ++place) {
      combine_rows(
          by_level.columns[place],
          [&](std::size_t index) { return numbers[by_level.numbers[index]]; }, sums);
      for (std::size_t row = 0; row < count; ++row) {
        const std::int32_t cell = cells[by_level.grouping][row];
        if (cell >= 0) by_level.add_effect(cell, place, sums.high[0][row], result[row]);
        if (cell < 0 && by_level.group)
          result[row].push_back({new_level + place, sums.high[0][row]});
      }
    }
  }
  return result;
}

std::vector<SparseVector> BlockDesign::in_columns(const LinearForms& forms) const {
  std::vector<SparseVector> result(forms.size());
  for (std::size_t form = 0; form < forms.effects.size(); ++form) {
    result[form].reserve(forms.effects[form].size() + (forms.terms.rows() > 0 ? dense.size() : 0));
    result[form].assign(forms.effects[form].begin(), forms.effects[form].end());
  }
  WideMatrix sums(1, forms.size());
  for (std::uint32_t index = 0; forms.terms.rows() > 0 && index < dense.size(); ++index) {
    combine_rows(dense[index], [&](std::size_t term) { return forms.terms[term]; }, sums);
    for (std::size_t form = 0; form < forms.size(); ++form) {
      if (sums.high[0][form] != 0)
        result[form].push_back({dense_first + index, sums.high[0][form]});
    }
  }
  return result;
}

std::vector<bool> BlockDesign::are_estimable(const LinearForms& forms) const {
  std::vector<bool> result(forms.size(), true);
  if (forms.terms.rows() == 0) return result;
  WideMatrix sums(1, forms.size());
  for (const Dependence& dependence : dependences) {
    combine_rows(dependence.terms, [&](std::size_t term) { return forms.terms[term]; }, sums);
    for (std::size_t form = 0; form < forms.size(); ++form) {
      if (std::abs(sums.high[0][form]) > dependence.slack) result[form] = false;
    }
  }
  return result;
}

}  // namespace suitei::regression::detail
