#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "io/text/json.h"

namespace suitei::cli {

/// JSON appended straight to a string, where a tree of it would cost more than the tagging. Values
/// are written as io::to_text() writes them.
class JsonText {
 public:
  /// `drain` may take the text so far. It is called between the items of a long array.
  explicit JsonText(std::string& out, std::function<void(std::string&)> drain = {})
      : out_(out), drain_(std::move(drain)) {}

  /// Starts an object with '{' or an array with '['.
  JsonText& open(char bracket) {
    next() += bracket;
    needs_comma_ = false;
    return *this;
  }
  JsonText& close(char bracket) {
    out_ += bracket;
    needs_comma_ = true;
    return *this;
  }
  JsonText& key(std::string_view name) {
    value(name).out_ += ':';
    needs_comma_ = false;
    return *this;
  }
  /// A value that is JSON already.
  JsonText& raw(std::string_view json) {
    next() += json;
    return *this;
  }

  JsonText& value(std::string_view text) {
    const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' '; };
    if (std::ranges::any_of(text, is_control) || valid_utf8_prefix(text) < text.size())
      return raw(io::to_text(text, -1));
    next() += '"';
    std::size_t done = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (text[at] != '"' && text[at] != '\\') continue;
      out_.append(text, done, at - done) += '\\';
      done = at;
    }
    out_.append(text, done) += '"';
    return *this;
  }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  JsonText& value(Number number) {
    std::array<char, 32> buffer{};
    const std::string_view text(
        buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number).ptr);
    if constexpr (std::floating_point<Number>) {
      if (!std::isfinite(number)) return raw("null");
      if (text.find_first_of(".e") == std::string_view::npos) return raw(std::string(text) + ".0");
    }
    return raw(text);
  }

  JsonText& set(std::string_view name, const auto& item) { return key(name).value(item); }

  /// A member that is an array, each of whose items `write(index)` adds.
  JsonText& set_array(std::string_view name, std::size_t count, const auto& write) {
    key(name).open('[');
    for (std::size_t i = 0; i < count; ++i) {
      write(i);
      if (out_.size() > much && drain_) drain_(out_);
    }
    return close(']');
  }

 private:
  static constexpr std::size_t much = std::size_t{1} << 20U;

  std::string& next() {
    if (needs_comma_) out_ += ',';
    needs_comma_ = true;
    return out_;
  }

  std::string& out_;
  std::function<void(std::string&)> drain_;
  bool needs_comma_ = false;
};

}  // namespace suitei::cli
