#include "regression/solvers/blocks/block_design.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "linalg/kernels.h"

namespace suitei::regression::detail {
namespace {

// Fewer levels cannot show what is usual, and with more a variance for each costs too much.
constexpr std::size_t least_loose_levels = 6;
constexpr std::size_t most_loose_levels = 1000;

// What a number is to the prior. Those that are `alike` come from one basis and are on one scale
// as they stand: standardising each would give a bump in a gap of the data a huge prior.
enum class Role : std::uint8_t { plain, alike, rough };

Role role_of(const Scheme& scheme, std::size_t number) {
  if (number == scheme.ones()) return Role::plain;
  const Layout& layout = scheme.numbers;
  const std::size_t term = layout.term_of(number);
  Role role = Role::plain;
  for (std::size_t rest = number - layout.term_start(term);
       const std::size_t variable : layout.basis().terms[term]) {
    const auto& expansion = layout.basis().variables[variable].expansion;
    const auto kind = expansion ? expansion->kind : Expansion::Kind::separate;
    if (kind == Expansion::Kind::smooth && rest % layout.width_of(variable) > 0) return Role::rough;
    if (kind == Expansion::Kind::alike) role = Role::alike;
    rest /= layout.width_of(variable);
  }
  return role;
}

Combination scaled(std::span<const Summand> summands, DoubleDouble scale) {
  Combination result;
  for (const Summand& summand : summands) {
    result.push_back(
        {static_cast<std::uint32_t>(summand.term), scale > 0 ? summand.minus / scale : 0});
  }
  return result;
}

// Columns that share a block, with their mean squares.
struct Family {
  std::vector<std::size_t> members;
  std::vector<DoubleDouble> squares;
  bool is_alike = false;

  // Together they have a mean square of 1.
  [[nodiscard]] DoubleDouble scale(std::size_t index) const {
    if (is_alike)
      return square_root(std::accumulate(squares.begin(), squares.end(), DoubleDouble()));
    return square_root(squares[index] * static_cast<double>(members.size()));
  }
};

class HierarchyBuilder {
 public:
  HierarchyBuilder(Hierarchy& result, const Totals& totals, const Problem& problem, bool with_prior)
      : result_(result),
        totals_(totals),
        scheme_(*totals.scheme),
        problem_(problem),
        with_prior_(with_prior) {}

  void add_pieces(bool with_levels) {
    std::vector<Hierarchy::Piece>& pieces = result_.pieces;
    for (const Scheme::Place& place : scheme_.terms) {
      if (!with_levels || !place.grouping) continue;
      auto piece = std::ranges::find(pieces, *place.grouping, &Hierarchy::Piece::grouping);
      if (piece == pieces.end()) piece = pieces.insert(piece, {*place.grouping});
      std::ranges::copy(place.numbers, std::back_inserter(piece->numbers));
    }
    for (std::size_t group = 0; !problem_.absorption && group < scheme_.groups.size(); ++group) {
      pieces.push_back({.grouping = scheme_.groups[group].grouping.value(),
                        .numbers = scheme_.groups[group].numbers,
                        .group = group});
    }
    std::erase_if(pieces, [](const auto& piece) { return piece.numbers.empty(); });
    if (pieces.empty()) return;
    for (Hierarchy::Piece& piece : pieces)
      piece.cells = totals_.categories.cells[piece.grouping].size();
    std::ranges::stable_sort(pieces, std::greater<>(),
                             [](const auto& piece) { return piece.cells * piece.numbers.size(); });

    std::vector<Monomial> monomials = scheme_.numbers.select().monomials;
    if (scheme_.numbers.basis().intercept) monomials.erase(monomials.begin());
    const Means means = means_by_name(monomials, totals_.means);
    monomials.resize(scheme_.ones() + 1);
    for (Hierarchy::Piece& piece : pieces) {
      std::vector<Monomial> own;
      for (const std::size_t number : piece.numbers) own.push_back(monomials[number]);
      standardise(piece, centre_monomials(own, means, false));
    }
  }

  void add_dense() {
    const std::vector<std::size_t> flat = find_flat_terms();
    result_.centring = centre_monomials(monomials_, means_by_name(monomials_, problem_.means),
                                        problem_.is_centred());
    result_.scales.resize(problem_.terms);
    // By the term of a basis, or by what a polynomial is in. The slopes are under neither.
    std::map<std::pair<std::size_t, std::string>, Family> families;
    for (std::size_t term = 0; term < problem_.terms; ++term) {
      if (is_flat(term)) continue;
      const bool is_alike = role(term) != Role::plain;
      const DoubleDouble squares =
          centred_squares(problem_, result_.centring[term]) / problem_.observations;
      if (squares == 0 && role(term) != Role::rough) {
        add_rule(scaled(result_.centring[term], 1));
        continue;
      }
      Family& family =
          families[is_alike ? std::pair{1 + totals_.layout.term_of(column_of(term)), ""}
                            : std::pair<std::size_t, const char*>{0, curve_of(term)}];
      family.members.push_back(term);
      family.squares.push_back(squares);
      family.is_alike = is_alike;
    }
    for (const auto& [key, family] : families) {
      const bool are_slopes = key == decltype(key){};
      auto& columns = are_slopes ? result_.slopes : result_.blocks.emplace_back().columns;
      for (std::size_t index = 0; const std::size_t term : family.members) {
        result_.scales[term] =
            are_slopes ? square_root(family.squares[index]) : family.scale(index);
        columns.push_back(static_cast<std::uint32_t>(result_.size()));
        result_.dense.push_back(scaled(result_.centring[term], result_.scales[term]));
        ++index;
      }
    }
    for (const std::size_t term : flat) result_.dense.push_back(scaled(result_.centring[term], 1));
    result_.flat = flat.size();
  }

 private:
  [[nodiscard]] DoubleDouble raw_product(std::size_t a, std::size_t b) const {
    const auto mean = [&](std::size_t number) {
      return number == scheme_.ones() ? 1 : totals_.means[number];
    };
    return mean(a) * totals_.weight * mean(b) +
           (std::max(a, b) == scheme_.ones() ? 0 : totals_.products.symmetric(a, b));
  }

  // Indicators are left as they are, so that a level with more rows is shrunk less.
  void standardise(Hierarchy::Piece& piece, const Centring& centring) {
    std::map<std::pair<Role, std::size_t>, Family> families;
    for (std::size_t place = 0; place < centring.size(); ++place) {
      DoubleDouble squares;
      for (const Summand& a : centring[place]) {
        for (const Summand& b : centring[place])
          squares += a.minus * raw_product(piece.numbers[a.term], piece.numbers[b.term]) * b.minus;
      }
      const std::size_t number = piece.numbers[place];
      const Role role = piece.group ? Role::plain : role_of(scheme_, number);
      Family& family =
          families[{role, role == Role::plain ? place : scheme_.numbers.term_of(number)}];
      family.members.push_back(place);
      family.squares.push_back(
          squares > 1e-29 * raw_product(number, number) ? squares / problem_.observations : 0);
      family.is_alike = role != Role::plain;
    }
    piece.first = result_.dense_first;
    piece.block = result_.blocks.size();
    piece.columns.resize(centring.size());
    result_.dense_first = piece.column(piece.cells, 0);
    for (const auto& [key, family] : families) {
      for (std::size_t index = 0; const std::size_t place : family.members)
        piece.columns[place] = scaled(centring[place], family.scale(index++));
      if (piece.group) continue;
      ScaledBlock& block = result_.blocks.emplace_back();
      if (piece.numbers[family.members[0]] == scheme_.ones()) piece.level_place = family.members[0];
      block.may_stand_out = key.first == Role::plain && piece.cells >= least_loose_levels &&
                            piece.cells <= most_loose_levels;
      for (std::size_t cell = 0; cell < piece.cells; ++cell) {
        for (const std::size_t place : family.members)
          block.columns.push_back(piece.column(cell, place));
      }
    }
    if (!piece.group) return;
    ScaledBlock& block = result_.blocks.emplace_back(
        ScaledBlock{centring.size(), std::vector<std::uint32_t>(piece.cells * centring.size())});
    std::iota(block.columns.begin(), block.columns.end(), piece.first);
  }

  [[nodiscard]] bool is_intercept(std::size_t term) const {
    return problem_.intercept && term == 0;
  }
  [[nodiscard]] std::size_t column_of(std::size_t term) const {
    return result_.terms.columns[term - (problem_.intercept ? 1 : 0)];
  }
  [[nodiscard]] Role role(std::size_t term) const {
    return role_of(scheme_, problem_.sites[term].number);
  }

  // A prior on the contrasts of a category would depend on which level is the reference.
  [[nodiscard]] bool is_flat(std::size_t term) const {
    return role(term) != Role::rough &&
           (!with_prior_ || is_intercept(term) || problem_.sites[term].grouping);
  }

  // Powers of one thing, up to the third or more, are a curve and have a scale of their own.
  [[nodiscard]] const char* curve_of(std::size_t term) const {
    const Monomial& monomial = monomials_[term];
    if (monomial.size() != 1 || !cubed_.contains(monomial.begin()->first)) return "";
    return monomial.begin()->first.c_str();
  }

  // Each that depends on earlier ones is left out, and no power or product is centred by it.
  std::vector<std::size_t> find_flat_terms() {
    monomials_ = result_.terms.monomials;
    std::vector<std::size_t> terms;
    std::vector<double> tolerances;
    for (std::size_t term = 0; term < problem_.terms; ++term) {
      if (monomials_[term].size() == 1 && monomials_[term].begin()->second == 3)
        cubed_.insert(monomials_[term].begin()->first);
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
      if (root.is_kept(j)) {
        kept.push_back(terms[j]);
        continue;
      }
      monomials_[terms[j]] = {{"", 0}};
      WideVector column(terms.size());
      for (std::size_t i = 0; i < j; ++i) column[i] = root[i][j];
      Combination rule = {{static_cast<std::uint32_t>(terms[j]), 1}};
      for (std::size_t i = 0; const DoubleDouble weight : root.solve(column)) {
        if (weight != 0) rule.push_back({static_cast<std::uint32_t>(terms[i]), -weight});
        ++i;
      }
      add_rule(std::move(rule));
    }
    return kept;
  }

  void add_rule(Combination terms) {
    const double slack = slack_[terms[0].index];
    result_.rules.push_back({std::move(terms), slack});
  }

  Hierarchy& result_;
  const Totals& totals_;
  const Scheme& scheme_;
  const Problem& problem_;
  bool with_prior_;
  std::vector<double> slack_ = estimability_slack(problem_);
  std::vector<Monomial> monomials_;
  std::set<std::string> cubed_;
};

// For each row; `source` gives the values of an addend.
template <class Source>
void combine_rows(const Combination& combination, Source source, WideMatrix& sums) {
  std::fill_n(sums.high[0], sums.columns(), 0.0);
  std::fill_n(sums.low[0], sums.columns(), 0.0);
  for (const auto& [index, factor] : combination)
    add_scaled(sums[0], factor, source(index), sums.columns());
}

}  // namespace

Hierarchy::Hierarchy(const Totals& totals, const Problem& problem, const Selection& selection,
                     bool with_levels, bool with_prior)
    : terms(selection), centres(problem.centres) {
  HierarchyBuilder builder(*this, totals, problem, with_prior);
  builder.add_pieces(with_levels);
  builder.add_dense();
  add_trends(totals, problem);
}

std::vector<Combination> Hierarchy::read_out(const Totals& totals, const Selection& all,
                                             std::span<const TermSum> sums, const TermSum& constant,
                                             WideVector& all_centres) const {
  const std::size_t first = all.has_intercept() ? 1 : 0;
  std::vector<std::size_t> places(terms.has_intercept() ? 1 : 0);
  all_centres.assign(all.names.size(), 0);
  for (const std::size_t column : terms.columns) {
    places.push_back(first + (std::ranges::lower_bound(all.columns, column) - all.columns.begin()));
    if (all.has_intercept()) all_centres[places.back()] = centres[places.size() - 1];
  }
  std::vector<Combination> weights(all.names.size());
  for (std::uint32_t column = dense_first; const Combination& combination : dense) {
    DoubleDouble height;
    for (const auto& [term, factor] : combination) {
      if (terms.has_intercept() && term == 0) {
        height += factor;
        continue;
      }
      weights[places[term]].push_back({column, factor});
      height -= factor * (centres[term] - all_centres[places[term]]);
    }
    for (const auto& [term, count] : constant) {
      if (height != 0) weights[term].push_back({column, height * count});
    }
    ++column;
  }
  for (std::size_t column = 0; column < sums.size(); ++column) {
    const Site site = locate(*totals.scheme, totals.layout, column);
    const auto piece = std::ranges::find_if(
        pieces, [&](const Piece& each) { return !each.group && each.grouping == site.grouping; });
    for (std::size_t place = 0; piece != pieces.end() && place < piece->columns.size(); ++place) {
      const auto addend =
          std::ranges::find(piece->columns[place], site.number,
                            [&](const Addend& each) { return piece->numbers[each.index]; });
      if (addend == piece->columns[place].end()) continue;
      for (const auto& [term, count] : sums[column]) {
        piece->spread(site.cell, place, addend->factor * count, weights[term]);
        // A raw term is its centred self, and its centre times the intercept's column.
        if (all_centres[term] != 0)
          piece->spread(site.cell, place, addend->factor * count * all_centres[term], weights[0]);
      }
    }
  }
  return weights;
}

std::vector<Functional> Hierarchy::rows(const WideMatrix& values, const WideMatrix& numbers,
                                        std::span<const std::vector<std::int32_t>> cells) const {
  std::size_t entries = dense.size();
  for (const Piece& piece : pieces) entries += piece.columns.size();
  std::vector<Functional> result(values.columns());
  for (Functional& row : result) row.reserve(entries);
  WideMatrix sums(1, result.size());
  for (const Piece& piece : pieces) {
    const std::uint32_t fresh = ScaleMixture::fresh(size(), blocks, piece.block);
    for (std::uint32_t place = 0; place < piece.columns.size(); ++place) {
      combine_rows(
          piece.columns[place], [&](std::size_t index) { return numbers[piece.numbers[index]]; },
          sums);
      for (std::size_t row = 0; row < result.size(); ++row) {
        const std::int32_t cell = cells[piece.grouping][row];
        if (cell >= 0) piece.spread(cell, place, sums.high[0][row], result[row]);
        if (cell < 0 && piece.group) result[row].push_back({fresh + place, sums.high[0][row]});
      }
    }
  }
  for (std::uint32_t column = dense_first; const Combination& combination : dense) {
    combine_rows(combination, [&](std::size_t term) { return values[term]; }, sums);
    for (std::size_t row = 0; !combination.empty() && row < result.size(); ++row)
      result[row].push_back({column, sums.high[0][row]});
    ++column;
  }
  return result;
}

std::vector<bool> Hierarchy::are_estimable(const WideMatrix& values) const {
  std::vector<bool> result(values.columns(), true);
  WideMatrix sums(1, result.size());
  for (const Rule& rule : rules) {
    combine_rows(rule.terms, [&](std::size_t term) { return values[term]; }, sums);
    for (std::size_t row = 0; row < result.size(); ++row) {
      if (std::abs(sums.high[0][row]) > rule.slack) result[row] = false;
    }
  }
  return result;
}

}  // namespace suitei::regression::detail
