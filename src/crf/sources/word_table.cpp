#include "crf/sources/word_table.h"

#include <algorithm>

#include "crf/features/builtin.h"
#include "crf/features/word_forms.h"
#include "crf/text/unicode.h"
#include "io/container/container.h"
#include "io/text/scanning.h"
#include "io/text/text_reader.h"
#include "suitei/crf/warnings.h"
#include "suitei/error.h"

namespace suitei::crf {

WordTable::WordTable(const io::Container& container, const std::string& name) {
  for (const std::string& word : container.strings(name + ".words")) words_.intern(word);
  for (const std::string& value : container.strings(name + ".values")) values_.intern(value);
  const std::span ids = container.array<std::uint32_t>(name + ".value_ids");
  value_ids_.assign(ids.begin(), ids.end());
  container.require(
      ids.size() == words_.size() &&
          std::ranges::all_of(ids, [&](std::uint32_t id) { return id < values_.size(); }),
      name);
}

void WordTable::save(io::ContainerWriter& writer, const std::string& name) const {
  writer.add_strings(name + ".words", words_.to_strings());
  writer.add_strings(name + ".values", values_.to_strings());
  writer.add(name + ".value_ids", value_ids_);
}

void WordTable::add(std::string_view word, std::string_view value) {
  if (words_.intern(word) == value_ids_.size()) value_ids_.push_back(values_.intern(value));
}

void WordTable::add_missing(const WordTable& other) {
  for (std::size_t id = 0; id < other.size(); ++id) {
    add(other.words_[id], other.values_[other.value_ids_[id]]);
  }
}

std::optional<std::string_view> WordTable::find(std::string_view word) const {
  const std::uint32_t id = words_.find(word);
  if (id == StringIndex::absent) return std::nullopt;
  return values_[value_ids_[id]];
}

void review_known_words(const std::string& file, const TrainingText& text,
                        const std::function<bool(std::string_view)>& knows,
                        std::vector<Warning>& warnings) {
  const auto has_known_word = [&](const Sequence& words) {
    for (std::size_t t = 0; t < words.size(); ++t) {
      if (knows(words.word(t))) return true;
    }
    return false;
  };
  if (file.empty() || text.any_sequence(has_known_word)) return;
  warnings.push_back(warning::no_matches(
      file +
      ": none of its words is in the training data, so the model cannot use it; check its "
      "language and encoding"));
}

WordClusters::WordClusters(const std::filesystem::path& path, std::string_view encoding) {
  io::TextReader reader(path, encoding);
  file_name_ = reader.name();
  std::string buffer;
  for (io::TextBlock block; reader.read(block);) {
    Location line{reader.name(), block.first_line};
    for (std::string_view rest = block.text; !rest.empty(); ++line.line) {
      std::string_view fields = line.excerpt = trim_start(take_line(rest));
      if (fields.empty()) continue;
      const char separator = contains(fields, '\t') ? '\t' : ' ';
      const std::string_view bits = trim_end(take_until(fields, separator));
      if (separator == ' ') fields = trim_start(fields);
      if (fields.empty() || bits.find_first_not_of("01") != std::string_view::npos) {
        throw InputError(line, "expected a cluster's path of 0s and 1s, and then a word",
                         "write 0110⇥Paris⇥25, as Brown clustering does");
      }
      paths_.add(normalized(take_until(fields, separator), buffer), bits);
    }
  }
  if (paths_.size() == 0) throw InputError({reader.name()}, "the file has no clusters");
}

void WordClusters::add_rules(TemplateRules& rules, const BuiltinVariant& /*variant*/,
                             std::size_t source) const {
  for (const int bits : {4, 6, 10, 20})
    add_window(rules, looked_up("cluster" + std::to_string(bits), source, bits), 1);
}

std::string_view WordClusters::look_up(std::string_view word, int bits) const {
  std::optional<std::string_view> path = paths_.find(word);
  if (!path) path = paths_.find(folded(word));
  return path.value_or("?").substr(0, bits);
}

void WordClusters::review(const TrainingText& text, std::vector<Warning>& warnings) const {
  review_known_words(
      file_name_, text, [&](std::string_view word) { return look_up(word, 1) != "?"; }, warnings);
}

}  // namespace suitei::crf
