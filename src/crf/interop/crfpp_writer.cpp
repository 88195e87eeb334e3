#include <fmt/format.h>

#include <algorithm>

#include "base/double_array.h"
#include "base/memory.h"
#include "crf/interop/cqdb_writer.h"
#include "crf/interop/formats.h"
#include "crf/interop/observation_table.h"
#include "suitei/error.h"

namespace suitei::interop {
namespace {

/// CRF++ keeps every weight of an observation, zero or not.
struct DenseWeights {
  explicit DenseWeights(const ObservationTable& table) {
    std::size_t count = 0;
    for (const auto& [name, own] : table.weights) {
      if (count + table.owned_by(name) > INT32_MAX) {
        throw InputError("CRF++ cannot express more than 2^31 weights",
                         "train with --c1, which leaves fewer");
      }
      firsts.push_back({name, static_cast<std::uint32_t>(count)});
      count += table.owned_by(name);
    }
    require_memory(16 * static_cast<double>(count), "a CRF++ model");
    values.resize(count);
    for (auto first = firsts.begin(); const auto& [name, own] : table.weights) {
      for (const auto& [index, weight] : own) values[first->value + index] = weight;
      ++first;
    }
  }

  std::vector<TrieKey> firsts;
  std::vector<double> values;
};

std::string terminated(const std::vector<std::string>& strings, char end) {
  std::string text;
  for (const std::string& string : strings) text.append(string) += end;
  return text;
}

}  // namespace

std::string write_crfpp_text(const crf::Model& model) {
  const ObservationTable table(model, crf::FeatureTemplate::Syntax::crfpp);
  const DenseWeights dense(table);
  std::string file = fmt::format("version: 100\ncost-factor: 1\nmaxid: {}\nxsize: {}\n\n{}\n{}\n",
                                 dense.values.size(), table.columns, terminated(table.labels, '\n'),
                                 terminated(table.rules, '\n'));
  const auto out = std::back_inserter(file);
  for (const auto& [name, first] : dense.firsts) fmt::format_to(out, "{} {}\n", first, name);
  file += '\n';
  for (const double weight : dense.values) fmt::format_to(out, "{}\n", weight);
  return file;
}

std::string write_crfpp_binary(const crf::Model& model) {
  const ObservationTable table(model, crf::FeatureTemplate::Syntax::crfpp);
  const DenseWeights dense(table);
  const std::vector<TrieUnit> trie = build_trie(dense.firsts);
  const std::string labels = terminated(table.labels, '\0');
  std::string rules = terminated(table.rules, '\0');
  rules.resize(round_up(labels.size() + rules.size(), 4) - labels.size());
  std::string file;
  for (const int number : {100, 0}) append_u32(file, number);
  append_binary(file, 1.0);
  for (const std::size_t number :
       {dense.values.size(), table.columns, trie.size() * sizeof(TrieUnit), labels.size()})
    append_u32(file, number);
  file += labels;
  append_u32(file, rules.size());
  file += rules;
  for (const TrieUnit& unit : trie) append_binary(file, unit);
  for (const double weight : dense.values) append_binary(file, static_cast<float>(weight));
  return file;
}

}  // namespace suitei::interop
