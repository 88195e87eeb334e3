#include <fmt/format.h>

#include "crf/interop/formats.h"
#include "crf/interop/observation_table.h"

namespace suitei::interop {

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
