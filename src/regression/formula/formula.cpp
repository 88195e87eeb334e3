#include "regression/formula/formula.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <set>

#include "base/parse_double.h"
#include "base/text.h"
#include "io/table/cells.h"
#include "suitei/error.h"
#include "suitei/limits.h"
#include "suitei/regression/statistics.h"

namespace suitei::regression {
namespace detail {
namespace {

using SyntaxKind = Syntax::Kind;

constexpr std::string_view ideographic_space = "\u3000";

bool is_formula_digit(char c) { return c >= '0' && c <= '9'; }

// The length of the bare name at the start of `text`.
std::size_t bare_name_length(std::string_view text) {
  const auto digit_at = [&](std::size_t at) {
    return at < text.size() && is_formula_digit(text[at]);
  };
  if (digit_at(0) || (text.starts_with('.') && digit_at(1))) return 0;
  std::size_t length = 0;
  for (; length < text.size() && !text.substr(length).starts_with(ideographic_space); ++length) {
    const char c = text[length];
    if (static_cast<unsigned char>(c) < 0x80 && !is_formula_digit(c) && c != '.' && c != '_' &&
        (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')) {
      break;
    }
  }
  return length;
}

// Recursive descent with R's precedence: |, &, !, comparisons, + -, * /, the colon, a sign, and ^.
class FormulaParser {
 public:
  explicit FormulaParser(std::string_view text) : text_(text) {
    if (text.size() > limits::formula_bytes) {
      refuse_formula(fmt::format("it is longer than {} bytes", limits::formula_bytes),
                     "a dot stands for all the other columns: y ~ .");
    }
    if (valid_utf8_prefix(text) != text.size()) refuse_formula("it is not valid UTF-8");
  }

  FormulaSyntax formula() {
    if (text_.find('~') == std::string_view::npos) {
      refuse_formula(fmt::format("'{}' has no ~", printable(text_)),
                     "write response ~ predictors, in quotes and with an ASCII ~: 'y ~ x'");
    }
    Syntax responses = chain(0);
    expect("~");
    return {std::move(responses), whole_expression()};
  }

  Syntax whole_expression() {
    Syntax node = chain(0);
    skip_spaces();
    if (at_ != text_.size()) fail("an operator");
    return node;
  }

 private:
  static constexpr int not_level = 2;
  static constexpr int sign_level = 7;

  [[noreturn]] void fail(std::string_view expected) const {
    const std::string_view rest = text_.substr(at_);
    refuse_formula(rest.empty() ? fmt::format("expected {} at its end", expected)
                                : fmt::format("expected {} at '{}'", expected, printable(rest, 30)),
                   "put a name with spaces or punctuation in back quotes: `sale price`");
  }

  void skip_spaces() {
    while (true) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
      if (!text_.substr(at_).starts_with(ideographic_space)) return;
      at_ += ideographic_space.size();
    }
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!text_.substr(at_).starts_with(token)) return false;
    last_end_ = at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  std::optional<std::string_view> accept_operator(int level) {
    // clang-format off
    static constexpr std::array<std::pair<int, std::string_view>, 14> operators = {{
        {0, "||"}, {0, "|"}, {1, "&"}, {3, "=="}, {3, "!="}, {3, "<="}, {3, ">="}, {3, "<"}, {3, ">"},
        {4, "+"}, {4, "-"}, {5, "*"}, {5, "/"}, {6, ":"}}};
    // clang-format on
    for (const auto& [precedence, token] : operators) {
      if (precedence == level && accept(token)) return token;
    }
    return std::nullopt;
  }

  Syntax start(SyntaxKind kind) {
    skip_spaces();
    Syntax node;
    node.kind = kind;
    node.begin = at_;
    return node;
  }

  [[nodiscard]] Syntax finish(Syntax node) const {
    if (node.kind == SyntaxKind::chain && node.operators.empty())
      return std::move(node.operands[0]);
    node.end = last_end_;
    return node;
  }

  Syntax chain(int level) {
    if (level == not_level) return denial();
    if (level == sign_level) return signed_power();
    Syntax node = start(SyntaxKind::chain);
    node.operands.push_back(chain(level + 1));
    while (const auto token = accept_operator(level)) {
      node.operators.emplace_back(*token);
      node.operands.push_back(chain(level + 1));
    }
    return finish(std::move(node));
  }

  // Every cycle of the grammar passes through here.
  void descend() {
    if (++depth_ > limits::formula_depth) {
      refuse_formula(fmt::format("it is nested more than {} deep", limits::formula_depth));
    }
  }

  // A call of the function "!".
  Syntax denial() {
    Syntax node = start(SyntaxKind::call);
    if (!accept("!")) return chain(not_level + 1);
    descend();
    node.text = "!";
    node.operands.push_back(denial());
    --depth_;
    return finish(std::move(node));
  }

  Syntax signed_power() {
    descend();
    Syntax node = start(SyntaxKind::chain);
    if (accept("-")) {
      node.kind = SyntaxKind::negation;
      node.operands.push_back(signed_power());
    } else if (accept("+")) {
      node.operands.push_back(signed_power());
    } else {
      node.operands.push_back(primary());
      if (accept("^") || accept("**")) {
        node.operators.emplace_back("^");
        node.operands.push_back(signed_power());
      }
    }
    --depth_;
    return finish(std::move(node));
  }

  Syntax primary() {
    Syntax node = start(SyntaxKind::name);
    const std::string_view rest = text_.substr(at_);
    if (accept("(")) {
      node.kind = SyntaxKind::group;
      node.operands.push_back(chain(0));
      expect(")");
    } else if (rest.starts_with('`') || rest.starts_with('"') || rest.starts_with('\'')) {
      if (rest[0] != '`') node.kind = SyntaxKind::string;
      node.text = io::compose(quoted());
    } else if (const std::size_t length = bare_name_length(rest); length > 0) {
      last_end_ = at_ += length;
      node.text = io::compose(rest.substr(0, length));
      bare_name(node);
    } else {
      const auto [stop, error] = parse_double(rest.data(), rest.data() + rest.size(), node.number);
      if (error != std::errc()) fail("a name or a number");
      node.kind = SyntaxKind::number;
      last_end_ = at_ = stop - text_.data();
    }
    return finish(std::move(node));
  }

  void bare_name(Syntax& node) {
    if (accept("(")) {
      node.kind = SyntaxKind::call;
      do {
        node.operands.push_back(argument());
      } while (accept(","));
      expect(")");
    } else if (node.text == ".") {
      node.kind = SyntaxKind::dot;
    } else if (node.text == "pi") {
      node.kind = SyntaxKind::number;
      node.number = std::numbers::pi;
    } else if (node.text == "TRUE" || node.text == "FALSE") {
      node.kind = SyntaxKind::number;
      node.number = node.text == "TRUE" ? 1 : 0;
    }
  }

  Syntax argument() {
    skip_spaces();
    const std::size_t before = at_;
    std::string keyword(text_.substr(at_, bare_name_length(text_.substr(at_))));
    at_ += keyword.size();
    if (keyword.empty() || accept("==") || !accept("=")) {
      keyword.clear();
      at_ = before;
    }
    Syntax node = chain(0);
    node.keyword = std::move(keyword);
    return node;
  }

  std::string quoted() {
    const char quote = text_[at_++];
    std::string content;
    for (; at_ < text_.size() && text_[at_] != quote; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
      content += text_[at_];
    }
    expect({&quote, 1});
    return content;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t last_end_ = 0;
  std::uint64_t depth_ = 0;
};

std::string enquote(std::string_view text, char quote) {
  std::string result(1, quote);
  for (const char c : text) {
    if (c == quote || c == '\\') result += '\\';
    result += c;
  }
  return result + quote;
}

std::string spell_operands(const Syntax& node) {
  std::string text;
  for (std::size_t index = 0; index < node.operands.size(); ++index) {
    const Syntax& operand = node.operands[index];
    if (index > 0 && node.kind == SyntaxKind::call) {
      text += ", ";
    } else if (index > 0) {
      const std::string& token = node.operators[index - 1];
      text += token.find_first_of("*/:^") == 0 ? token : " " + token + " ";
    }
    if (!operand.keyword.empty()) text += operand.keyword + " = ";
    text += spell(operand);
  }
  return text;
}

void collect_new_names(const Syntax& node, std::vector<std::string>& names,
                       std::set<std::string>& seen) {
  if (node.kind == SyntaxKind::name && node.keyword != "raw" && seen.insert(node.text).second) {
    names.push_back(node.text);
  }
  // A list holds constants, such as Inf.
  if (node.is_call("c")) return;
  for (const Syntax& operand : node.operands) collect_new_names(operand, names, seen);
}

const Syntax* find_count_range(const Syntax& node) {
  for (const Syntax& operand : node.operands) {
    if (node.kind == SyntaxKind::call && operand.operators == std::vector<std::string>{":"} &&
        operand.operands[0].kind == SyntaxKind::number &&
        operand.operands[1].kind == SyntaxKind::number) {
      return &operand;
    }
    if (const Syntax* found = find_count_range(operand)) return found;
  }
  return nullptr;
}

}  // namespace

void refuse_formula(std::string_view message, std::string_view hint) {
  throw InputError({"formula"}, message, hint);
}

FormulaSyntax parse_formula(std::string_view text) { return FormulaParser(text).formula(); }

Syntax parse_expression(std::string_view text) { return FormulaParser(text).whole_expression(); }

std::string spell(const Syntax& node) {
  switch (node.kind) {
    case SyntaxKind::number:
      return node.text.empty() ? fmt::format("{}", node.number) : node.text;
    case SyntaxKind::name:
      return quote_name(node.text);
    case SyntaxKind::string:
      return enquote(node.text, '"');
    case SyntaxKind::dot:
      return ".";
    case SyntaxKind::negation:
      return "-" + spell_operands(node);
    case SyntaxKind::chain:
      return spell_operands(node);
    default:
      if (node.is_call("!")) return "!" + spell_operands(node);
      return node.text + "(" + spell_operands(node) + ")";
  }
}

void collect_names(const Syntax& node, std::vector<std::string>& names) {
  std::set<std::string> seen(names.begin(), names.end());
  collect_new_names(node, names, seen);
}

bool has_dot(const Syntax& node) {
  return node.kind == SyntaxKind::dot || std::ranges::any_of(node.operands, has_dot);
}

std::vector<std::string> expand_ranges(const std::string& text) {
  constexpr auto limit = static_cast<double>(limits::compared_formulas);
  std::vector<std::string> done;
  std::vector<std::string> pending = {text};
  for (double steps = 0; !pending.empty(); ++steps) {
    const std::string formula = std::move(pending.back());
    pending.pop_back();
    const FormulaSyntax syntax = parse_formula(formula);
    const Syntax* range = find_count_range(syntax.predictors);
    if (range == nullptr) {
      done.push_back(formula);
      continue;
    }
    const double first = range->operands[0].number;
    const double count = range->operands[1].number - first + 1;
    if (count < 1 || count != std::floor(count)) {
      refuse_formula(fmt::format("{} is not a rising range of whole numbers", spell(*range)));
    }
    if (steps > 2 * limit || static_cast<double>(done.size() + pending.size()) + count > limit) {
      refuse_formula(fmt::format("its ranges stand for more than {} formulas", limit));
    }
    for (int offset = static_cast<int>(count); offset-- > 0;) {
      pending.push_back(fmt::format("{}{}{}", formula.substr(0, range->begin), first + offset,
                                    formula.substr(range->end)));
    }
  }
  return done;
}

}  // namespace detail

std::string quote_name(std::string_view name) {
  const bool bare = !name.empty() && detail::bare_name_length(name) == name.size() && name != "." &&
                    name != "pi" && name != "TRUE" && name != "FALSE";
  return bare ? std::string(name) : detail::enquote(name, '`');
}

}  // namespace suitei::regression
