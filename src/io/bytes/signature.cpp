#include "io/bytes/signature.h"

#include <algorithm>
#include <array>
#include <string>

#include "suitei/error.h"

namespace suitei::io {
namespace {

struct Signature {
  std::string_view magic;
  std::string_view name;
  std::string_view remedy;
  /// Tells apart the formats that are zip archives.
  std::string_view member = {};
};

constexpr std::string_view as_csv = "save it as CSV, or read it with the Python package";
constexpr std::string_view by_pandas = "save it as CSV, or read it with pandas and fit the frame";

constexpr std::array<Signature, 16> signatures{{
    {"PK\3\4", "an Excel workbook (xlsx)", as_csv, "xl/"},
    {"PK\3\4", "an OpenDocument spreadsheet", by_pandas, "opendocument.spreadsheet"},
    {"PK\3\4", "a zip archive", "unzip it, or pipe `unzip -p FILE` to -"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook (xls) or another Office file", as_csv},
    {"BZh", "compressed with bzip2", "decompress it, or pipe `bzcat FILE` to -"},
    {"\xFD"
     "7zXZ",
     "compressed with xz", "decompress it, or pipe `xzcat FILE` to -"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd", "decompress it, or pipe `zstdcat FILE` to -"},
    {"\x78\x9C", "spaCy's DocBin (.spacy), or other data compressed with zlib",
     "for a DocBin, write each Doc's to_json() as a line of a .jsonl file"},
    {"PAR1", "a Parquet file", as_csv},
    {"ARROW1", "an Arrow (Feather) file", by_pandas},
    {"<stata_dta>", "a Stata file", by_pandas},
    {"q\2\1", "a Stata file", by_pandas},
    {"r\2\1", "a Stata file", by_pandas},
    {"s\2\1", "a Stata file", by_pandas},
    {"$FL2", "an SPSS file", by_pandas},
    {"SQLite format", "an SQLite database", by_pandas},
}};

}  // namespace

void refuse_known_binary(std::string_view start, std::string_view file) {
  const auto* const found = std::ranges::find_if(signatures, [&](const Signature& signature) {
    return start.starts_with(signature.magic) &&
           start.find(signature.member) != std::string_view::npos;
  });
  if (found == signatures.end()) return;
  throw InputError({file}, "this is " + std::string(found->name) + ", not text", found->remedy);
}

}  // namespace suitei::io
