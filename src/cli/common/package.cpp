#include "cli/common/package.h"

#include <unistd.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "base/platform.h"
#include "base/text.h"
#include "cli/common/console.h"
#include "io/bytes/file_guard.h"
#include "suitei/missing_package.h"

namespace suitei::cli {
namespace {

TableConverter table_converter;

bool has_ending(const std::filesystem::path& path,
                std::initializer_list<std::string_view> endings) {
  return std::ranges::count(endings, ascii_lower(path.extension().string())) > 0;
}

bool is_parquet(const std::filesystem::path& path) {
  const auto is_part = [](const std::filesystem::path& file) {
    return has_ending(file, {".parquet", ".parq", ".pq"});
  };
  std::error_code ignored;
  const std::filesystem::recursive_directory_iterator files(path, ignored);
  return is_part(path) || std::any_of(begin(files), end(files), is_part);
}

}  // namespace

void hand_over(int argc, char** argv) {
  const std::filesystem::path program = platform::own_program();
  if (program.empty()) return;
  std::string script = program.parent_path() / "suitei-python";
  std::vector<char*> arguments(argv, argv + argc);
  arguments.front() = script.data();
  arguments.push_back(nullptr);
  flush_output();
  execv(script.c_str(), arguments.data());
}

void set_table_converter(TableConverter converter) { table_converter = std::move(converter); }

std::optional<std::string> converted_table(const std::filesystem::path& path, char decimal) {
  const bool is_workbook = has_ending(path, {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"});
  if (!std::filesystem::exists(path) || !(is_workbook || is_parquet(path))) return std::nullopt;
  if (!table_converter) {
    throw MissingPackage(path.string() + (is_workbook ? ": a workbook" : ": Parquet"),
                         is_workbook ? "excel" : "parquet");
  }
  io::FileGuard::note_input(path);
  return table_converter(path, decimal);
}

}  // namespace suitei::cli
