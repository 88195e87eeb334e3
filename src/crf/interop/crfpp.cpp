#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/double_array.h"
#include "base/memory.h"
#include "crf/interop/cqdb_writer.h"
#include "crf/interop/formats.h"
#include "crf/interop/model_cursor.h"
#include "crf/interop/observations.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::interop {
namespace {

using Strings = std::vector<std::string>;

crf::FeatureTemplate crfpp_template(const Strings& lines, const std::string& source) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return {crf::FeatureTemplate::Syntax::crfpp, text, source + " (template)"};
}

/// Hands each observation its run of the file's weights.
template <class Weight>
class WeightRuns {
 public:
  WeightRuns(const ModelCursor& file, std::vector<Weight> weights, ObservationWeights model)
      : file_(file), weights_(std::move(weights)), model_(std::move(model)) {}

  void add(std::string_view observation, std::uint64_t first) {
    // CRF++ takes the CR of a template's CRLF for part of the rule. suitei's rules have none.
    if (observation.ends_with('\r')) observation.remove_suffix(1);
    const std::uint64_t count = model_.owned_by(observation);
    claimed_ += count;
    file_.require(count > 0 && claimed_ <= weights_.size() && first <= weights_.size() - count,
                  "its observations do not match its weights");
    for (std::uint64_t i = 0; i < count; ++i) model_.add(observation, i, weights_[first + i]);
  }

  [[nodiscard]] crf::Model build() && {
    file_.require(claimed_ == weights_.size(), "some weights belong to no observation");
    return std::move(model_).build();
  }

 private:
  ModelCursor file_;
  std::vector<Weight> weights_;
  ObservationWeights model_;
  std::uint64_t claimed_ = 0;
};

Strings read_section(ModelCursor& file) {
  Strings lines;
  for (std::string_view line; !(line = file.line()).empty();) lines.emplace_back(line);
  return lines;
}

Strings read_terminated_strings(ModelCursor& file) {
  Strings strings;
  for (std::string_view block = file.bytes(file.u32()); !block.empty();) {
    const std::string_view text = take_until(block, '\0');
    if (!text.empty()) strings.emplace_back(text);
  }
  return strings;
}

template <class T>
std::vector<T> read_array(ModelCursor& file, std::uint64_t count) {
  const std::string_view bytes = file.bytes(count * sizeof(T));
  std::vector<T> values(count);
  std::ranges::copy(bytes, reinterpret_cast<char*>(values.data()));
  return values;
}

/// Spells each key from its end up to the root, which is far quicker than trying 256 bytes at every
/// node on the way down.
void read_trie(const ModelCursor& file, const std::vector<TrieUnit>& units,
               WeightRuns<float>& runs) {
  constexpr std::string_view fault = "its dictionary is broken";
  constexpr std::uint32_t none = UINT32_MAX;
  std::vector<std::uint32_t> unit_with_base(units.size(), none);
  for (std::size_t u = 0; u < units.size(); ++u) {
    if (units[u].base > 0 && std::cmp_less(units[u].base, units.size())) {
      unit_with_base[units[u].base] = u;
    }
  }
  std::uint64_t budget = limits::expansion_ratio * units.size() * sizeof(TrieUnit);
  std::string key;
  for (std::size_t last = 1; last < units.size(); ++last) {
    if (units[last].check != last || units[last].base >= 0) continue;
    key.clear();
    for (std::uint32_t u = unit_with_base[last]; u != 0; u = unit_with_base[units[u].check]) {
      file.require(u != none && units[u].check < u && u - units[u].check <= 256, fault);
      file.require(key.size() < units.size() && budget-- > 0, fault);
      key += static_cast<char>(u - units[u].check - 1);
    }
    std::ranges::reverse(key);
    runs.add(key, -(units[last].base + 1));
  }
}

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

bool is_crfpp_text(std::string_view bytes) { return bytes.starts_with("version: 1"); }

crf::Model read_crfpp_text(std::string_view bytes, const std::string& source) {
  ModelCursor file(bytes, source, "CRF++");
  std::optional<std::size_t> count;
  for (const std::string& fact : read_section(file)) {
    if (std::string_view value = fact; take(value, "maxid: ")) count = take_count(value);
  }
  file.require(count.has_value(), "its header has no maxid");
  Strings labels = read_section(file);
  const crf::FeatureTemplate features = crfpp_template(read_section(file), source);
  std::vector<std::pair<std::uint64_t, std::string_view>> observations;
  while (!file.skip("\n") && !file.skip("\r\n")) {
    const std::uint64_t first = file.count();
    file.expect(" ");
    observations.emplace_back(first, file.line());
  }
  std::vector<double> weights;
  while (weights.size() < count) weights.push_back(file.number_line());
  while (!file.rest().empty())
    file.require(file.line().empty(), "it has more weights than it says");
  WeightRuns<double> runs(file, std::move(weights), {std::move(labels), features, source});
  for (const auto& [first, observation] : observations) runs.add(observation, first);
  return std::move(runs).build();
}

bool is_crfpp_binary(std::string_view bytes) {
  // Two 32-bit numbers: a version from 100 to 199, and 0.
  return bytes.size() >= 8 && static_cast<unsigned char>(bytes[0]) / 100 == 1 &&
         bytes.find_first_not_of('\0', 1) >= 8;
}

crf::Model read_crfpp_binary(std::string_view bytes, const std::string& source) {
  // The cost factor, at 8, is not used by CRF++'s own tagger either.
  ModelCursor file = ModelCursor(bytes, source, "CRF++").from(16);
  const std::uint64_t count = file.u32();
  file.u32();
  const std::uint64_t trie_bytes = file.u32();
  Strings labels = read_terminated_strings(file);
  const crf::FeatureTemplate features = crfpp_template(read_terminated_strings(file), source);
  const std::vector units = read_array<TrieUnit>(file, trie_bytes / sizeof(TrieUnit));
  std::vector weights = read_array<float>(file, count);
  file.require(file.rest().empty(), "it goes on past its weights");
  WeightRuns<float> runs(file, std::move(weights), {std::move(labels), features, source});
  read_trie(file, units, runs);
  return std::move(runs).build();
}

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
