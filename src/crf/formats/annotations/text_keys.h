#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "crf/formats/annotations/tool.h"

namespace suitei::crf {

/// The key of a record's text, where no span says which it is: the user's, or a usual one. In a
/// task's `data` it may also be the only string.
[[nodiscard]] std::optional<std::string> default_text_key(const JsonValue& fields, bool is_data,
                                                          const ReadOptions& options);

/// Which key holds the text of each StatedSpan::target. A tool's name for a text need not be its
/// key, so this takes the key that holds the stated text of the spans in the most records.
class TextKeys {
 public:
  explicit TextKeys(const ReadOptions& options) : options_(options) {}

  /// Decides for the targets that are new in these annotations, once for the rest of the file.
  void learn(std::span<const Annotation> annotations, bool is_data);

  /// Throws InputError, without a place, if no key was found.
  [[nodiscard]] const std::string& key_of(const std::string& target) const;
  /// Every key that holds annotated text.
  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }

 private:
  [[nodiscard]] std::optional<std::string> choose(std::span<const Annotation> annotations,
                                                  const std::string& target, bool is_data) const;

  const ReadOptions& options_;
  std::map<std::string, std::optional<std::string>> by_target_;
  std::vector<std::string> keys_;
};

/// The error, without a place, for a record in which no text was found.
[[nodiscard]] InputError no_text_error();

}  // namespace suitei::crf
