// CRF++ templates and Wapiti patterns. The second language contains the first, apart from comments,
// trailing blanks and the case of the first letter.

#include "crf/features/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "crf/features/attribute_list.h"
#include "io/text/scanning.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

/// Compiles one line, held in `where.excerpt`.
class RuleCompiler {
 public:
  RuleCompiler(TemplateRules& rules, const Location& where)
      : rules_(rules), where_(where), wapiti_(rules.syntax == FeatureTemplate::Syntax::wapiti) {}

  void compile() {
    std::string line(where_.excerpt);
    if (wapiti_) line.replace(0, 1, ascii_lower(line.substr(0, 1)));
    std::uint8_t pairing = pairing_of(line);
    if (!contains(line, '%') && (pairing & pairs_with_transition) != 0) {
      ++rules_.transition_lines[line];
      pairing &= pairs_with_label;
      if (pairing == 0) return;
    }
    if (rules_.rules.size() == limits::template_rules) {
      throw InputError(where_,
                       fmt::format("the template has more than {} rules", limits::template_rules));
    }
    rules_.begin_rule(
        pairing, fmt::format("{}:{} ({})", where_.file, where_.line, printable(where_.excerpt)));
    rest_ = line;
    while (contains(rest_, '%')) add_macro(take_until(rest_, '%'));
    if (!rest_.empty()) rules_.add_literal(rest_);
    rest_ = {};
  }

 private:
  void add_macro(std::string_view literal) {
    View view;
    const char command = rest_.empty() ? ' ' : rest_.front();
    require(contains(wapiti_ ? "xXtTmM" : "x", command), "'%' starts no macro");
    rest_.remove_prefix(1);
    view.lower = contains("XTM", command);
    expect("[");
    const bool absolute = wapiti_ && take(rest_, "@");
    const int offset = read_offset();
    if (absolute) view.position = offset;
    expect(",");
    view.column = read_count("the column", limits::crf_columns - 1);
    if (!contains("xX", command)) {
      view.transform = contains("tT", command) ? Transform::test : Transform::match;
      expect(",");
      view.expression = &read_expression();
    }
    expect("]");
    rules_.add_piece(literal, view, absolute ? 0 : offset);
  }

  int read_offset() {
    rest_ = trim_start(rest_);
    const bool negative = take(rest_, "-");
    if (!negative) take(rest_, "+");
    const auto size = static_cast<int>(read_count("the offset", limits::template_offset));
    return negative ? -size : size;
  }

  std::size_t read_count(std::string_view what, std::size_t maximum) {
    rest_ = trim_start(rest_);
    require(!rest_.empty() && is_digit(rest_.front()),
            fmt::format("expected a number for {}", what));
    const std::optional<std::size_t> count = take_count(rest_);
    if (!count || *count > maximum) {
      throw InputError(where_, fmt::format("{} is past the limit of {}", what, maximum));
    }
    return *count;
  }

  const WapitiExpression& read_expression() {
    expect("\"");
    std::size_t size = 0;
    while (size < rest_.size() && rest_[size] != '"') size += rest_[size] == '\\' ? 2 : 1;
    if (size >= rest_.size()) {
      throw InputError(where_, "the expression has no closing quote",
                       "'#' starts a comment, even inside an expression");
    }
    const std::string pattern(rest_.substr(0, size));
    rest_.remove_prefix(size + 1);
    const auto entry = rules_.expressions.try_emplace(pattern, pattern, where_).first;
    if (rules_.expressions.size() > limits::template_expressions) {
      throw InputError(where_, fmt::format("the template has more than {} distinct expressions",
                                           limits::template_expressions));
    }
    return entry->second;
  }

  void expect(std::string_view mark) {
    rest_ = trim_start(rest_);
    require(take(rest_, mark), fmt::format("expected '{}' in the macro", mark));
  }

  void require(bool holds, std::string_view message) const {
    if (holds) return;
    throw InputError(where_, message,
                     wapiti_ ? "the macros are %x[offset,column], %t[offset,column,\"expression\"] "
                               "and %m[offset,column,\"expression\"]"
                             : "write a macro as %x[offset,column], such as %x[-1,0]");
  }

  TemplateRules& rules_;
  Location where_;
  bool wapiti_;
  std::string_view rest_;
};

std::string_view without_comment(std::string_view line) { return trim_end(take_until(line, '#')); }

bool is_wapiti_line(std::string_view line) {
  if (pairing_of(line) == 0) return false;
  // Prose that happens to start with one of these letters is no pattern; CRF++ skips it.
  if (contains("ub*", line.front()) && (contains(line, '%') || !contains(line, ' '))) return true;
  constexpr std::array marks = {"%X[", "%t[", "%T[", "%m[", "%M[", "%x[@"};
  return std::ranges::any_of(
      marks, [&](const char* mark) { return line.find(mark) != std::string_view::npos; });
}

}  // namespace

void TemplateRules::begin_rule(std::uint8_t pairing, std::string description) {
  const auto next = static_cast<std::uint32_t>(pieces.size());
  rules.push_back({next, next, pairing});
  descriptions.push_back(std::move(description));
}

void TemplateRules::add_literal(std::string_view literal) {
  const auto begin = static_cast<std::uint32_t>(literals.size() - padding);
  literals.insert(begin, literal);
  pieces.push_back({begin, static_cast<std::uint32_t>(literal.size())});
  ++rules.back().last_piece;
}

void TemplateRules::add_piece(std::string_view literal, const View& view, int offset) {
  const auto [entry, is_new] = view_numbers_.try_emplace(view, views.size());
  if (is_new) {
    views.push_back(view);
    reaches.push_back({offset, offset});
  }
  Reach& reach = reaches[entry->second];
  reach = {std::min(reach.first, offset), std::max(reach.last, offset)};
  columns = std::max(columns, view.column + 1);
  add_literal(literal);
  pieces.back().view = entry->second;
  pieces.back().offset = offset;
}

std::uint8_t pairing_of(std::string_view line) {
  if (line.starts_with('U') || line.starts_with('u')) return pairs_with_label;
  if (line.starts_with('B') || line.starts_with('b')) return pairs_with_transition;
  return line.starts_with('*') ? pairs_with_label | pairs_with_transition : 0;
}

bool needs_wapiti_syntax(std::string_view text) {
  while (!text.empty()) {
    if (is_wapiti_line(without_comment(trim_start(take_line(text))))) return true;
  }
  return false;
}

void compile_template(TemplateRules& rules, std::string_view source) {
  const bool wapiti = rules.syntax == FeatureTemplate::Syntax::wapiti;
  std::string_view text = rules.text;
  take(text, "\xEF\xBB\xBF");
  for (std::uint64_t number = 1; !text.empty(); ++number) {
    std::string_view line = trim_start(take_line(text));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (wapiti) line = without_comment(line);
    if (line.empty() || line.starts_with('#')) continue;
    const Location where{source, number, line};
    if (contains(wapiti ? "UuBb*" : "UB", line.front())) {
      RuleCompiler(rules, where).compile();
    } else if (wapiti || contains(line, '%')) {
      throw InputError(where,
                       fmt::format("a rule must start with {}", wapiti ? "u, b or *" : "U or B"),
                       "start a comment with #");
    }
  }
}

}  // namespace suitei::crf
