#include "regression/data/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/team.h"
#include "base/text.h"
#include "suitei/error.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {

int Scan::threads(const RunOptions& run) const {
  return std::min(resolve_threads(run.threads), static_cast<int>(slots));
}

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

std::shared_ptr<Source> Source::open(const Data& data, std::vector<std::string> expected,
                                     bool keep_empty_rows) {
  const auto* file = std::get_if<CsvFile>(&data);
  if (file == nullptr) return open_table(std::get<0>(data).get());
  if (file->spooled) return file->spooled;
  return open_file(*file, io::TableOptions{file->separator, file->decimal, file->missing,
                                           std::move(expected), keep_empty_rows});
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

void Source::warn(Warning warning) {
  if (std::ranges::count(warnings_, warning.message, &Warning::message) == 0) {
    warnings_.push_back(std::move(warning));
  }
}

io::ColumnType Source::reading_of(const Input& input, io::ColumnType found) {
  if (io::seconds_in_unit(input.type) > 0) {
    // An array can hold a time in no other way, but a file can.
    if (found == io::ColumnType::number && reader() != nullptr) {
      warn(warning::time_unit(fmt::format(
          "column '{}' holds numbers where the model has times; they were taken as {} since 1970",
          printable(input.name), input.type == io::ColumnType::days ? "days" : "seconds")));
    }
    return input.type;
  }
  if (io::seconds_in_unit(found) > 0) {
    warn(warning::time_unit(fmt::format(
        "column '{}' holds times, but the model records no unit for it; they were counted in {} "
        "since 1970",
        printable(input.name), found == io::ColumnType::days ? "days" : "seconds")));
  }
  const bool is_logical = input.type == io::ColumnType::logical || found == io::ColumnType::logical;
  return is_logical ? io::ColumnType::logical : io::ColumnType::number;
}

bool is_repeatable(const Data& data) {
  const auto* file = std::get_if<CsvFile>(&data);
  std::error_code absent;
  // An absent file is left for opening to report.
  return file == nullptr || file->spooled ||
         (file->path != "-" && !std::filesystem::is_other(file->path, absent));
}

Data repeatable(const Data& data, const std::shared_ptr<Source>& source) {
  if (is_repeatable(data)) return data;
  source->spool();
  CsvFile file = std::get<CsvFile>(data);
  file.spooled = source;
  return file;
}

std::vector<std::string> names_of(std::span<const Input> inputs) {
  std::vector<std::string> names;
  for (const Input& input : inputs) names.push_back(input.name);
  return names;
}

}  // namespace suitei::regression::detail
