#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_table.h"
#include "io/container/container.h"

namespace suitei::crf {

/// A short text for each of many words, such as its cluster.
class WordTable {
 public:
  WordTable() = default;
  WordTable(const io::Container& container, const std::string& name);
  void save(io::ContainerWriter& writer, const std::string& name) const;

  /// Does nothing for a word that is there already.
  void add(std::string_view word, std::string_view value);
  void add_missing(const WordTable& other);

  [[nodiscard]] std::optional<std::string_view> find(std::string_view word) const;
  [[nodiscard]] std::size_t size() const { return words_.size(); }

 private:
  StringTable words_;
  StringTable values_;
  std::vector<std::uint32_t> value_ids_;
};

/// Reads Brown clusters: a path of 0s and 1s, a word and perhaps a count on each line.
[[nodiscard]] WordTable read_clusters(const std::filesystem::path& path, std::string_view encoding);

}  // namespace suitei::crf
