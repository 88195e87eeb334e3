#pragma once

#include <fmt/core.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "io/text/scanning.h"
#include "suitei/error.h"

namespace suitei::interop {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

/// Reads part of a model file, and throws instead of going past its end.
class ModelCursor {
 public:
  ModelCursor(std::string_view bytes, std::string_view source, std::string_view toolkit)
      : rest_(bytes), source_(source), toolkit_(toolkit) {}

  void require(bool holds, std::string_view fault) const {
    if (holds) return;
    throw InputError({source_}, fmt::format("the {} model is damaged: {}", toolkit_, fault),
                     "copy or train it again");
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }

  /// A cursor over what is left from `offset` on.
  [[nodiscard]] ModelCursor from(std::uint64_t offset) const {
    ModelCursor result = *this;
    result.bytes(offset);
    return result;
  }

  std::string_view bytes(std::uint64_t count) {
    require(count <= rest_.size(), cut_short);
    const std::string_view result = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return result;
  }

  /// A cursor over the next `count` bytes.
  ModelCursor part(std::uint64_t count) { return {bytes(count), source_, toolkit_}; }

  template <class T>
  T binary() {
    T value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }
  std::uint64_t u32() { return binary<std::uint32_t>(); }

  bool skip(std::string_view text) { return suitei::take(rest_, text); }

  void expect(std::string_view text) {
    require(text.size() <= rest_.size(), cut_short);
    if (!skip(text)) require(false, fmt::format("expected '{}'", text));
  }

  /// A whole number in decimal.
  std::uint64_t count() {
    require(!rest_.empty(), cut_short);
    const std::optional<std::size_t> value = take_count(rest_);
    require(value.has_value(), "expected a whole number");
    return value.value_or(0);
  }

  /// The rest of the line, which must have its line end.
  std::string_view line() {
    require(contains(rest_, '\n'), cut_short);
    std::string_view text = take_line(rest_);
    if (text.ends_with('\r')) text.remove_suffix(1);
    return text;
  }

  void end_line() { require(line().empty(), "a line goes on past its end"); }

  /// The rest of the line, as a decimal or hexadecimal number.
  double number_line() {
    std::string_view text = line();
    const std::optional<double> value = take_number(text);
    require(value && text.empty(), "a weight is not a number");
    return value.value_or(0);
  }

 private:
  static constexpr std::string_view cut_short = "it ends too soon";

  std::string_view rest_;
  std::string_view source_;
  std::string_view toolkit_;
};

}  // namespace suitei::interop
