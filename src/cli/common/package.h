#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

/// Encoders, Parquet and workbooks need the Python package, which holds a second copy of the
/// command line. The native program finds that out before it has written anything, and then starts
/// the same command again in the package.
namespace suitei::cli {

/// Replaces this process by `suitei-python`, which pip installs beside the program. Returns if
/// there is none.
void hand_over(int argc, char** argv);

/// Gives a Parquet file or a workbook as CSV, with this decimal mark.
using TableConverter = std::function<std::string(const std::filesystem::path&, char decimal)>;
void set_table_converter(TableConverter converter);

/// Nothing if the name is not that of Parquet or a workbook. Throws MissingPackage.
[[nodiscard]] std::optional<std::string> converted_table(const std::filesystem::path& path,
                                                         char decimal);

}  // namespace suitei::cli
