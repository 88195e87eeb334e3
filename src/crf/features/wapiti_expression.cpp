#include "crf/features/wapiti_expression.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>
#include <string>
#include <utility>

#include "suitei/limits.h"

namespace suitei::crf {
namespace {

std::string literal_byte(char byte) {
  return fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
}

std::string escaped_atom(char letter) {
  constexpr std::array<std::pair<char, std::string_view>, 7> classes = {{{'a', "alpha"},
                                                                         {'d', "digit"},
                                                                         {'l', "lower"},
                                                                         {'u', "upper"},
                                                                         {'p', "punct"},
                                                                         {'s', "space"},
                                                                         {'w', "alnum"}}};
  for (const auto& [lower, name] : classes) {
    if (letter == lower) return fmt::format("[[:{}:]]", name);
    if (letter == lower - 'a' + 'A') return fmt::format("[^[:{}:]]", name);
  }
  return literal_byte(letter);
}

std::string to_re2_syntax(std::string_view pattern, const Location& where) {
  std::string result;
  bool after_atom = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    const bool last = i + 1 == pattern.size();
    const bool repeat = c == '*' || c == '?';
    const bool anchor = (c == '^' && i == 0) || (c == '$' && last);
    if (repeat && !after_atom) {
      throw InputError(where, fmt::format("'{}' in the expression has nothing to repeat", c),
                       fmt::format("write \\{} for the character itself", c));
    }
    if (repeat || anchor || c == '.') {
      result += c;
      if (c == '*') result += '?';
    } else {
      result += c == '\\' && !last ? escaped_atom(pattern[++i]) : literal_byte(c);
    }
    after_atom = !repeat && !anchor;
  }
  return result;
}

}  // namespace

WapitiExpression::WapitiExpression(std::string_view pattern, const Location& where) {
  if (pattern.size() > limits::expression_bytes) {
    throw InputError(
        where, fmt::format("the expression is longer than {} bytes", limits::expression_bytes));
  }
  RE2::Options options;
  options.set_encoding(RE2::Options::EncodingLatin1);
  options.set_dot_nl(true);
  options.set_log_errors(false);
  compiled_ = std::make_shared<const RE2>(to_re2_syntax(pattern, where), options);
  if (!compiled_->ok()) throw InputError(where, "bad expression: " + compiled_->error());
}

bool WapitiExpression::matches(std::string_view text) const {
  return compiled_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

std::string_view WapitiExpression::find(std::string_view text) const {
  re2::StringPiece match;
  if (!compiled_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, &match, 1)) {
    return {};
  }
  return {match.data(), match.size()};
}

}  // namespace suitei::crf
