// The rows of a table in memory, converted where a column is not as the model reads it.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "base/team.h"
#include "base/text.h"
#include "io/table/times.h"
#include "regression/data/source.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

using io::ColumnType;

// What the views of one chunk point into.
struct Conversions {
  std::deque<std::vector<double>> numbers;
  std::deque<std::vector<std::string_view>> text;
  std::deque<std::string> words;
};

const std::vector<std::string>* strings_of(const Table::Column& column) {
  const auto* categories = std::get_if<Table::Categories>(&column.values);
  return categories != nullptr ? &categories->levels : std::get_if<Table::Text>(&column.values);
}

// The index of a row's entry among strings_of(), or -1.
std::ptrdiff_t string_index(const Table::Column& column, std::size_t row) {
  const auto* categories = std::get_if<Table::Categories>(&column.values);
  return categories != nullptr ? categories->codes[row] : static_cast<std::ptrdiff_t>(row);
}

ColumnView numbers_of(const Table::Column& column, std::size_t first) {
  const std::ptrdiff_t offset = static_cast<std::ptrdiff_t>(first) * column.stride;
  if (const auto* doubles = std::get_if<const double*>(&column.values)) {
    return {.doubles = *doubles + offset, .stride = column.stride};
  }
  return {.floats = std::get<const float*>(column.values) + offset, .stride = column.stride};
}

io::ColumnSketch sketch_numbers(const Table::Column& column, std::size_t rows) {
  constexpr std::size_t most_dates = 1000;
  const ColumnView numbers = numbers_of(column, 0);
  std::size_t dates = 0;
  for (std::size_t row = 0; row < rows && dates < most_dates; ++row) {
    if (std::isnan(numbers.number(row))) continue;
    if (!io::is_compact_date(numbers.number(row))) return {ColumnType::number};
    ++dates;
  }
  // Readers of data frames make numbers of a column that has no values.
  return {dates == 0 ? ColumnType::unknown : ColumnType::number, {}, dates > 0};
}

// How one input is taken from its column.
class ColumnReading {
 public:
  // `wanted` is a type of number or, for the names of categories, text.
  ColumnReading(const Table::Column& column, ColumnType found, ColumnType wanted)
      : column_(column), strings_(strings_of(column)), found_(found), wanted_(wanted) {
    if (strings_ == nullptr || wanted == ColumnType::text) return;
    for (const std::string& text : *strings_) {
      const std::optional<double> value = io::read_cell(io::trim_cell(text), wanted, {});
      if (!value) {
        throw InputError(fmt::format("column '{}' holds text, such as '{}', where {} are needed",
                                     printable(column.name), printable(text),
                                     io::content_of(wanted)));
      }
      values_.push_back(*value);
    }
  }

  ColumnView view(std::size_t first, std::size_t count, Conversions& room) const {
    if (strings_ != nullptr) return view_strings(first, count, room);
    const ColumnView numbers = numbers_of(column_, first);
    const double unit = io::seconds_in_unit(found_);
    if (unit == 0 || wanted_ == found_ ||
        (wanted_ != ColumnType::text && io::seconds_in_unit(wanted_) == 0))
      return numbers;
    if (wanted_ == ColumnType::text) {
      auto& text = room.text.emplace_back(count);
      for (std::size_t row = 0; row < count; ++row) {
        if (std::isnan(numbers.number(row))) continue;
        text[row] = room.words.emplace_back(io::format_time(numbers.number(row) * unit));
      }
      return {.text = text.data()};
    }
    auto& times = room.numbers.emplace_back(count);
    for (std::size_t row = 0; row < count; ++row) {
      times[row] = numbers.number(row) * unit / io::seconds_in_unit(wanted_);
    }
    return {.doubles = times.data()};
  }

 private:
  ColumnView view_strings(std::size_t first, std::size_t count, Conversions& room) const {
    const auto look_up = [&](const auto& entries, auto& values) {
      for (std::size_t row = 0; row < count; ++row) {
        if (const auto index = string_index(column_, first + row); index >= 0)
          values[row] = entries[index];
      }
      return values.data();
    };
    if (wanted_ == ColumnType::text)
      return {.text = look_up(*strings_, room.text.emplace_back(count))};
    return {.doubles = look_up(values_, room.numbers.emplace_back(
                                            count, std::numeric_limits<double>::quiet_NaN()))};
  }

  const Table::Column& column_;
  const std::vector<std::string>* strings_;
  ColumnType found_;
  ColumnType wanted_;
  std::vector<double> values_;
};

class TableSource final : public Source {
 public:
  explicit TableSource(const Table& table) : table_(table) {
    for (const Table::Column& column : table.columns()) names_.push_back(io::compose(column.name));
  }

  [[nodiscard]] const std::vector<std::string>& names() const override { return names_; }
  [[nodiscard]] std::size_t known_rows() const override { return table_.rows(); }

  [[nodiscard]] io::ColumnSketch sketch(std::size_t index) override {
    using Meaning = Table::Meaning;
    const Table::Column& column = table_.columns()[index];
    const std::vector<std::string>* strings = strings_of(column);
    if (strings == nullptr) {
      if (column.meaning == Meaning::logical) return {ColumnType::logical};
      if (column.meaning == Meaning::days) return {ColumnType::days};
      if (column.meaning == Meaning::seconds) return {ColumnType::seconds};
      return sketch_numbers(column, table_.rows());
    }
    if (column.meaning == Meaning::numbers) return {ColumnType::number};
    if (column.meaning == Meaning::ordered) return {ColumnType::text, *strings};
    if (column.meaning == Meaning::text || std::holds_alternative<Table::Text>(column.values)) {
      return io::sketch_strings(*strings);
    }
    return {ColumnType::text};
  }

  void scan(const Scan& scan, const RunOptions& run) override {
    std::vector<ColumnReading> readings;
    for (const std::size_t column : locate(scan.inputs)) {
      const ColumnType found = sketch(column).type;
      const bool has_strings = strings_of(table_.columns()[column]) != nullptr;
      const Input& input = scan.inputs[readings.size()];
      ColumnType wanted = input.numeric ? reading_of(input, found) : ColumnType::text;
      // A model that took times for numbers also named its categories by them.
      if (!input.numeric && !has_strings && input.type == ColumnType::number && !input.is_derived())
        wanted = input.type;
      readings.emplace_back(table_.columns()[column], found, wanted);
    }
    const std::size_t size = round_up((std::size_t{1} << 18U) / (readings.size() + 8) + 1, 512);
    const std::size_t chunks = (table_.rows() + size - 1) / size;
    Team team(chunks < 2 ? 1 : scan.threads(run));
    for (std::size_t first = 0; first < chunks; first += scan.slots) {
      const std::size_t count = std::min(scan.slots, chunks - first);
      team.for_each(count, [&](std::size_t slot, int /*member*/) {
        Chunk chunk;
        chunk.first_row = (first + slot) * size;
        chunk.rows = std::min(size, table_.rows() - chunk.first_row);
        Conversions room;
        for (const ColumnReading& reading : readings) {
          chunk.columns.push_back(reading.view(chunk.first_row, chunk.rows, room));
        }
        scan.visit(slot, chunk);
      });
      for (std::size_t slot = 0; scan.collect && slot < count; ++slot) scan.collect(slot);
      if (run.on_progress) run.on_progress(std::min((first + count) * size, table_.rows()));
    }
  }

 private:
  const Table& table_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<Source> open_table(const Table& table) {
  return std::make_unique<TableSource>(table);
}

}  // namespace suitei::regression::detail
