#include "regression/inference/hypothesis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/parse_double.h"
#include "base/text.h"
#include "io/table/cells.h"
#include "regression/fit/fitted.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::regression::detail {
namespace {

class HypothesisParser {
 public:
  HypothesisParser(std::string_view text, std::span<const std::string> names)
      : text_(io::compose(text)), rest_(text_), names_(names) {}

  std::vector<double> equation() {
    Form form = sum(0);
    if (accept("==") || accept("=")) add(form, -1, sum(0));
    if (!io::trim_cell(rest_).empty()) fail("an operator");
    if (is_constant(form)) refuse("it leaves no term to test");
    if (!std::ranges::all_of(form, [](double x) { return std::isfinite(x); }))
      refuse("it is not finite");
    return form;
  }

 private:
  using Form = std::vector<double>;

  [[noreturn]] void refuse(std::string_view message) const {
    throw InputError(fmt::format("hypothesis '{}': {}", printable(text_), message),
                     "write a linear equation in " + list_names({names_.begin(), names_.end()}));
  }
  [[noreturn]] void fail(std::string_view expected) const {
    refuse(fmt::format("expected {} at {}", expected,
                       rest_.empty() ? "its end" : "'" + printable(rest_, 30) + "'"));
  }

  static bool is_constant(const Form& form) {
    return std::all_of(form.begin(), form.end() - 1, [](double x) { return x == 0; });
  }
  static void add(Form& form, double scale, const Form& more) {
    for (std::size_t at = 0; at < form.size(); ++at) form[at] += scale * more[at];
  }

  bool accept(std::string_view token) {
    rest_ = io::trim_cell(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  Form sum(std::uint64_t depth) {
    Form form = product(depth);
    for (bool plus = false; (plus = accept("+")) || accept("-");)
      add(form, plus ? 1 : -1, product(depth));
    return form;
  }

  Form product(std::uint64_t depth) {
    Form form = factor(depth);
    for (bool times = false; (times = accept("*")) || accept("/");) {
      Form other = factor(depth);
      if (times && is_constant(form)) std::swap(form, other);
      if (!is_constant(other)) refuse("it is not linear");
      for (double& value : form) value = times ? value * other.back() : value / other.back();
    }
    return form;
  }

  // Whether the text goes on with this name, and not with a longer word.
  [[nodiscard]] bool starts_with_name(const std::string& name) const {
    if (!rest_.starts_with(name)) return false;
    return rest_.size() == name.size() ||
           std::string_view(" \t+-*/)=`").find(rest_[name.size()]) != std::string_view::npos;
  }

  Form factor(std::uint64_t depth) {
    if (depth > limits::formula_depth) refuse("it is nested too deeply");
    Form form(names_.size() + 1);
    const bool quoted = accept("`");
    const auto length = [&](const std::string& name) {
      return starts_with_name(name) ? name.size() : 0;
    };
    const auto name = std::ranges::max_element(names_, {}, length);
    if (length(*name) > 0) {
      rest_.remove_prefix(name->size());
      form[name - names_.begin()] = 1;
      if (quoted && !accept("`")) fail("'`'");
    } else if (quoted) {
      fail("a term");
    } else if (accept("-")) {
      add(form, -1, factor(depth + 1));
    } else if (accept("(")) {
      form = sum(depth + 1);
      if (!accept(")")) fail("')'");
    } else {
      const auto [stop, error] =
          parse_double(rest_.data(), rest_.data() + rest_.size(), form.back());
      if (error != std::errc()) fail("a term or a number");
      rest_.remove_prefix(stop - rest_.data());
    }
    return form;
  }

  std::string text_;
  std::string_view rest_;
  std::span<const std::string> names_;
};

}  // namespace

std::vector<double> parse_hypothesis(std::string_view text, std::span<const std::string> names) {
  return HypothesisParser(text, names).equation();
}

}  // namespace suitei::regression::detail
