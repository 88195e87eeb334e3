#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace suitei::crf::mecab {

/// The lines `key = value` of a mecabrc or a dicrc. The first value given for a key stays.
class Settings {
 public:
  void read(const std::filesystem::path& path);
  void add(std::string_view key, std::string_view value) { values_.emplace(key, value); }

  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  [[nodiscard]] std::string text(const std::string& key, std::string_view otherwise = {}) const;
  /// Throws InvalidArgument unless the value is a whole number above 0.
  [[nodiscard]] std::size_t count(const std::string& key, std::size_t otherwise) const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace suitei::crf::mecab
