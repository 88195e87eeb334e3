#include "suitei/regression/data.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "suitei/error.h"

namespace suitei::regression {
namespace {

void check_column_length(const std::string& name, std::size_t length, std::size_t rows) {
  if (length != rows) {
    throw InvalidArgument(fmt::format("column '{}' has {} rows, but the table has {}",
                                      printable(name), length, rows));
  }
}

}  // namespace

Table& Table::add(std::string name, std::span<const double> values) {
  check_column_length(name, values.size(), rows_);
  return add(std::move(name), values.data(), 1);
}

Table& Table::add(std::string name, const double* first, std::ptrdiff_t stride) {
  columns_.push_back({std::move(name), first, stride});
  return *this;
}

Table& Table::add(std::string name, const float* first, std::ptrdiff_t stride) {
  columns_.push_back({std::move(name), first, stride});
  return *this;
}

Table& Table::add(std::string name, Categories values) {
  check_column_length(name, values.codes.size(), rows_);
  if (rows_ > 0 && std::ranges::max(values.codes) >= std::ssize(values.levels)) {
    throw InvalidArgument(fmt::format("column '{}' has a code with no level", printable(name)));
  }
  columns_.push_back({std::move(name), std::move(values)});
  return *this;
}

Table& Table::add(std::string name, Text values) {
  check_column_length(name, values.size(), rows_);
  columns_.push_back({std::move(name), std::move(values)});
  return *this;
}

Table& Table::as(Meaning meaning) {
  if (columns_.empty()) throw InvalidArgument("the table has no column to give a meaning");
  columns_.back().meaning = meaning;
  return *this;
}

}  // namespace suitei::regression
