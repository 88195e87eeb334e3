#include "crf/features/dense_rows.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

namespace suitei::crf {
namespace {

template <class Floats>
void append_decoded(std::span<const std::int8_t> codes, Floats& out) {
  const std::size_t first = out.size();
  out.resize(first + codes.size());
  std::ranges::transform(codes, out.data() + first,
                         [](float code) { return DenseRows::step * code; });
}

}  // namespace

std::span<const std::byte> DenseRows::stored(std::size_t first, std::size_t count) const {
  if (codes.empty()) return std::as_bytes(std::span(values).subspan(first * width, count * width));
  return std::as_bytes(std::span(codes).subspan(first * width, count * width));
}

std::span<const float> DenseRows::row(std::size_t token) const {
  thread_local std::vector<float> decoded;
  decoded.clear();
  if (!codes.empty()) append_decoded(std::span(codes).subspan(token * width, width), decoded);
  const auto found = codes.empty() ? std::span(values).subspan(token * width, width) : decoded;
  return std::ranges::all_of(found, std::logical_not()) ? found.first(0) : found;
}

void DenseRows::append(const DenseRows& from, std::size_t first, std::size_t count) {
  width = from.width;
  if (!from.codes.empty()) {
    const auto more = std::span(from.codes).subspan(first * width, count * width);
    if (!values.empty()) return append_decoded(more, values);
    codes.insert(codes.end(), more.begin(), more.end());
    return;
  }
  const auto more = std::span(from.values).subspan(first * width, count * width);
  const auto code_of = [](float value) { return static_cast<std::int8_t>(value / step); };
  const auto has_code = [&](float value) {
    return std::abs(value) <= 127 * step && step * static_cast<float>(code_of(value)) == value;
  };
  if (values.empty() && std::ranges::all_of(more, has_code)) {
    codes.resize(codes.size() + more.size());
    std::ranges::transform(more, codes.data() + (codes.size() - more.size()), code_of);
    return;
  }
  append_decoded(codes, values);
  codes = AlignedVector<std::int8_t>();
  values.insert(values.end(), more.begin(), more.end());
}

void DenseRows::reserve(const DenseRows& from, std::size_t count) {
  from.codes.empty() ? values.reserve(count * from.width) : codes.reserve(count * from.width);
}

}  // namespace suitei::crf
