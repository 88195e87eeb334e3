#include "regression/data/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <unordered_map>
#include <utility>

#include "base/team.h"
#include "base/text.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

int threads_for(const Scan& scan, const RunOptions& run) {
  return std::min(resolve_threads(run.threads), static_cast<int>(scan.slots));
}

class TableSource final : public Source {
 public:
  explicit TableSource(const Table& table) : table_(table) {
    for (const Table::Column& column : table.columns()) names_.push_back(io::compose(column.name));
  }

  [[nodiscard]] const std::vector<std::string>& names() const override { return names_; }

  [[nodiscard]] io::ColumnType type_of(std::size_t column) const override {
    const auto& values = table_.columns()[column].values;
    if (std::holds_alternative<Table::Text>(values) ||
        std::holds_alternative<Table::Categories>(values)) {
      return io::ColumnType::text;
    }
    // Readers of data frames make numbers of a column that has no values.
    std::vector<std::string_view> unused;
    const ColumnView numbers = view(table_.columns()[column], {0, table_.rows()}, unused);
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      if (!std::isnan(numbers.number(row))) return io::ColumnType::number;
    }
    return io::ColumnType::unknown;
  }

  void scan(const Scan& scan, const RunOptions& run) override {
    const auto columns = locate(scan.inputs);
    for (std::size_t input = 0; input < columns.size(); ++input) {
      if (scan.inputs[input].numeric && type_of(columns[input]) == io::ColumnType::text) {
        throw InputError(fmt::format("column '{}' holds text, where numbers are needed",
                                     printable(scan.inputs[input].name)));
      }
    }
    const std::size_t size = round_up((std::size_t{1} << 18U) / (columns.size() + 8) + 1, 512);
    const std::size_t chunks = (table_.rows() + size - 1) / size;
    Team team(chunks < 2 ? 1 : threads_for(scan, run));
    for (std::size_t first = 0; first < chunks; first += scan.slots) {
      const std::size_t count = std::min(scan.slots, chunks - first);
      team.for_each(count, [&](std::size_t slot, int /*member*/) {
        const std::size_t begin = (first + slot) * size;
        visit(scan, slot, columns, {begin, std::min(begin + size, table_.rows())});
      });
      for (std::size_t slot = 0; scan.collect && slot < count; ++slot) scan.collect(slot);
      if (run.on_progress) run.on_progress(std::min((first + count) * size, table_.rows()));
    }
  }

 private:
  static ColumnView view(const Table::Column& column, Range rows,
                         std::vector<std::string_view>& text) {
    const std::ptrdiff_t offset = static_cast<std::ptrdiff_t>(rows.begin) * column.stride;
    if (const auto* doubles = std::get_if<const double*>(&column.values)) {
      return {.doubles = *doubles + offset, .stride = column.stride};
    }
    if (const auto* floats = std::get_if<const float*>(&column.values)) {
      return {.floats = *floats + offset, .stride = column.stride};
    }
    text.resize(rows.size());
    const auto* categories = std::get_if<Table::Categories>(&column.values);
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      if (categories == nullptr) {
        text[row - rows.begin] = std::get<Table::Text>(column.values)[row];
      } else if (categories->codes[row] >= 0) {
        text[row - rows.begin] = categories->levels[categories->codes[row]];
      }
    }
    return {.text = text.data()};
  }

  void visit(const Scan& scan, std::size_t slot, const std::vector<std::size_t>& columns,
             Range rows) const {
    std::vector<std::vector<std::string_view>> text(columns.size());
    Chunk chunk;
    chunk.rows = rows.size();
    chunk.first_row = rows.begin;
    for (std::size_t input = 0; input < columns.size(); ++input) {
      chunk.columns.push_back(view(table_.columns()[columns[input]], rows, text[input]));
    }
    scan.visit(slot, chunk);
  }

  const Table& table_;
  std::vector<std::string> names_;
};

class FileSource final : public Source {
 public:
  FileSource(CsvFile file, io::TableOptions options)
      : file_(std::move(file)), options_(std::move(options)), reader_(reopen()) {}

  [[nodiscard]] const std::vector<std::string>& names() const override { return reader_->names(); }
  [[nodiscard]] io::ColumnType type_of(std::size_t column) const override {
    return reader_->type_of(column);
  }
  [[nodiscard]] const io::TableReader* reader() const override { return reader_.get(); }

  [[nodiscard]] std::vector<Warning> warnings() const override {
    std::vector<Warning> warnings;
    for (const std::string& note : reader_->notes()) warnings.push_back({"table_format", note});
    return warnings;
  }

  // While the workers parse one batch of blocks, one of them reads the next.
  void scan(const Scan& scan, const RunOptions& run) override {
    if (std::exchange(scanned_, true)) reader_ = reopen();
    plan_requests(scan.inputs);
    Batch current(scan.slots);
    Batch next(scan.slots);
    std::vector<io::TableBlock> parsed(scan.slots);
    std::uint64_t rows = 0;
    fill(current);
    Team team(current.count < 2 ? 1 : threads_for(scan, run));
    for (; current.count > 0 || current.failure; std::swap(current, next)) {
      team.for_each(current.count + 1, [&](std::size_t item, int /*member*/) {
        if (item > 0) {
          scan.visit(item - 1, parse(current.blocks[item - 1], parsed[item - 1]));
        } else if (!current.failure) {
          fill(next);
        }
      });
      for (std::size_t slot = 0; slot < current.count; ++slot) {
        rows += parsed[slot].lines.size();
        if (scan.collect) scan.collect(slot);
      }
      if (current.failure) std::rethrow_exception(current.failure);
      if (run.on_progress) run.on_progress(rows);
    }
  }

 private:
  struct Batch {
    explicit Batch(std::size_t slots) : blocks(slots) {}
    std::vector<io::TextBlock> blocks;
    std::size_t count = 0;
    // Held back so that a fault on an earlier line is reported first.
    std::exception_ptr failure;
  };

  [[nodiscard]] std::unique_ptr<io::TableReader> reopen() const {
    return std::make_unique<io::TableReader>(io::TextReader(file_.path, file_.encoding), options_);
  }

  // Two spellings of a name may lead to one column.
  void plan_requests(std::span<const Input> inputs) {
    requests_.clear();
    request_of_.clear();
    std::unordered_map<std::size_t, std::size_t> by_column;
    for (const std::size_t column : locate(inputs)) {
      const auto [entry, is_new] = by_column.emplace(column, requests_.size());
      if (is_new) requests_.push_back({column, true});
      if (inputs[request_of_.size()].numeric) requests_[entry->second].as_text = false;
      request_of_.push_back(entry->second);
    }
  }

  void fill(Batch& batch) {
    try {
      for (batch.count = 0;
           batch.count < batch.blocks.size() && reader_->read(batch.blocks[batch.count]);) {
        ++batch.count;
      }
    } catch (const Error&) {
      batch.failure = std::current_exception();
    }
  }

  Chunk parse(const io::TextBlock& block, io::TableBlock& rows) const {
    reader_->parse(block, requests_, rows);
    Chunk chunk{rows.lines.size(), {}, reader_->name(), rows.lines, rows.records};
    for (const std::size_t request : request_of_) {
      ColumnView& view = chunk.columns.emplace_back();
      if (requests_[request].as_text) {
        view.text = rows.text[request].data();
      } else {
        view.doubles = rows.numbers[request].data();
      }
    }
    return chunk;
  }

  CsvFile file_;
  io::TableOptions options_;
  std::unique_ptr<io::TableReader> reader_;
  bool scanned_ = false;
  std::vector<io::ColumnRequest> requests_;
  std::vector<std::size_t> request_of_;
};

}  // namespace

void Chunk::refuse(std::size_t row, std::string_view message, std::string_view hint) const {
  if (!lines.empty()) throw InputError({file, lines[row]}, message, hint);
  throw InputError(fmt::format("row {} (counting from 0): {}", first_row + row, message), hint);
}

std::size_t choose_slots(const RunOptions& run, double bytes_each) {
  const auto threads = static_cast<std::size_t>(resolve_threads(run.threads));
  // Spare slots let the threads share out reading and parsing evenly.
  if (threads > 1 && bytes_each < 1e6) return std::max<std::size_t>(threads, 8);
  const double affordable = memory_limit() / 4 / std::max(bytes_each, 1.0);
  return static_cast<std::size_t>(std::clamp(affordable, 1.0, static_cast<double>(threads)));
}

std::unique_ptr<Source> Source::open(const Data& data, std::vector<std::string> expected,
                                     bool keep_empty_rows) {
  const auto* file = std::get_if<CsvFile>(&data);
  if (file == nullptr) return std::make_unique<TableSource>(std::get<0>(data).get());
  return std::make_unique<FileSource>(
      *file, io::TableOptions{file->separator, file->decimal, file->missing, std::move(expected),
                              keep_empty_rows});
}

std::size_t Source::index_of(const std::string& name) const {
  const std::vector<std::string>& all = names();
  const Location where{reader() != nullptr ? std::string_view(reader()->name()) : "the table"};
  const std::optional<std::size_t> found = io::find_name(all, name);
  if (!found) {
    std::string listed;
    for (std::size_t column = 0; column < std::min<std::size_t>(all.size(), 20); ++column) {
      listed += (column > 0 ? ", " : "") + printable(quote_name(all[column]), 40);
    }
    throw InputError(where, fmt::format("there is no column '{}'", printable(name)),
                     fmt::format("the header names {}{}", listed, all.size() > 20 ? ", ..." : ""));
  }
  if (std::ranges::count(all, all[*found]) > 1) {
    throw InputError(where, fmt::format("more than one column is named '{}'", printable(name)),
                     "give each column a name of its own");
  }
  return *found;
}

std::vector<std::size_t> Source::locate(std::span<const Input> inputs) const {
  std::unordered_map<std::string_view, std::optional<std::size_t>> unique;
  for (std::size_t column = 0; column < names().size(); ++column) {
    const auto [entry, is_new] = unique.emplace(names()[column], column);
    if (!is_new) entry->second.reset();
  }
  std::vector<std::size_t> columns;
  for (const Input& input : inputs) {
    const std::optional<std::size_t> column = unique[input.name];
    columns.push_back(column ? *column : index_of(input.name));
  }
  return columns;
}

bool is_repeatable(const Data& data) {
  const auto* file = std::get_if<CsvFile>(&data);
  std::error_code absent;
  // An absent file is left for opening to report.
  return file == nullptr || (file->path != "-" && !std::filesystem::is_other(file->path, absent));
}

std::vector<std::string> names_of(std::span<const Input> inputs) {
  std::vector<std::string> names;
  for (const Input& input : inputs) names.push_back(input.name);
  return names;
}

}  // namespace suitei::regression::detail
