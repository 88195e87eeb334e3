#include <fmt/format.h>

#include <string>
#include <vector>

#include "crf/interop/formats.h"
#include "crf/interop/model_cursor.h"
#include "crf/interop/observations.h"

namespace suitei::interop {
namespace {

/// Each is written as "3:fox," on a line.
std::vector<std::string_view> read_netstrings(ModelCursor& file, std::uint64_t count) {
  std::vector<std::string_view> strings;
  while (strings.size() < count) {
    const std::uint64_t size = file.count();
    file.expect(":");
    strings.push_back(file.bytes(size));
    file.expect(",");
    file.end_line();
  }
  return strings;
}

std::vector<std::string_view> read_quark(ModelCursor& file) {
  file.expect("#qrk#");
  const std::uint64_t count = file.count();
  file.end_line();
  return read_netstrings(file, count);
}

/// Returns the number of weight lines. Older files have no model type.
std::uint64_t read_wapiti_header(ModelCursor& file, const std::string& source) {
  constexpr std::uint64_t memm = 1;
  constexpr std::uint64_t crf = 2;
  file.expect("#mdl#");
  std::uint64_t number = file.count();
  if (file.skip("#")) {
    if (number == memm) {
      throw InputError({source}, "this Wapiti model is an MEMM, not a CRF",
                       "train it again with the same patterns");
    }
    file.require(number <= crf, "its type is unknown");
    number = file.count();
  }
  file.end_line();
  return number;
}

crf::FeatureTemplate read_patterns(ModelCursor& file, const std::string& source) {
  file.expect("#rdr#");
  const std::uint64_t count = file.count();
  file.expect("/");
  file.count();
  if (file.skip("/") && file.count() != 0) {
    throw InputError({source},
                     "this Wapiti model was trained with --me: it labels single lines, "
                     "not sequences");
  }
  file.end_line();
  std::string text;
  for (const std::string_view pattern : read_netstrings(file, count)) text.append(pattern) += '\n';
  return {crf::FeatureTemplate::Syntax::wapiti, text, source + " (patterns)"};
}

}  // namespace

bool is_wapiti(std::string_view bytes) { return bytes.starts_with("#mdl#"); }

crf::Model read_wapiti(std::string_view bytes, const std::string& source) {
  ModelCursor file(bytes, source, "Wapiti");
  const std::uint64_t weight_lines = read_wapiti_header(file, source);
  const crf::FeatureTemplate features = read_patterns(file, source);
  const std::vector<std::string_view> labels = read_quark(file);
  const std::vector<std::string_view> observations = read_quark(file);
  ObservationWeights weights({labels.begin(), labels.end()}, features, source);
  auto owner = observations.begin();
  std::uint64_t first_owned = 0;
  std::uint64_t lowest = 0;
  for (std::uint64_t line = 0; line < weight_lines; ++line) {
    const std::uint64_t index = file.count();
    file.require(index >= lowest, "its weights are out of order");
    lowest = index + 1;
    while (owner != observations.end() && index - first_owned >= weights.owned_by(*owner)) {
      first_owned += weights.owned_by(*owner++);
    }
    file.require(owner != observations.end(), "a weight belongs to no observation");
    file.expect("=");
    weights.add(*owner, index - first_owned, file.number_line());
  }
  while (!file.rest().empty())
    file.require(file.line().empty(), "it has more weights than it says");
  return std::move(weights).build();
}

std::string write_wapiti(const crf::Model& model) {
  const ObservationTable table(model, crf::FeatureTemplate::Syntax::wapiti);
  std::size_t count = 0;
  for (const auto& [name, own] : table.weights) count += own.size();
  std::string file = fmt::format("#mdl#2#{}\n#rdr#{}/{}/0\n", count, table.rules.size(),
                                 std::max<std::size_t>(table.columns, 1) - 1);
  const auto out = std::back_inserter(file);
  const auto put = [&](const std::string& text) {
    fmt::format_to(out, "{}:{},\n", text.size(), text);
  };
  for (const std::string& rule : table.rules) put(rule);
  fmt::format_to(out, "#qrk#{}\n", table.labels.size());
  for (const std::string& label : table.labels) put(label);
  fmt::format_to(out, "#qrk#{}\n", table.weights.size());
  for (const auto& [name, own] : table.weights) put(name);
  std::size_t first = 0;
  for (const auto& [name, own] : table.weights) {
    for (const auto& [index, weight] : own) fmt::format_to(out, "{}={:a}\n", first + index, weight);
    first += table.owned_by(name);
  }
  return file;
}

}  // namespace suitei::interop
