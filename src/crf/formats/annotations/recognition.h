#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "crf/formats/annotations/tool.h"

namespace suitei::crf {

/// The tool that wrote a file, and the keys that hold its labels.
struct Dialect {
  const Tool* tool = nullptr;
  std::vector<std::string> keys;

  /// Throws InputError, without a place, if the record comes from another tool or has labels that
  /// would go unread.
  void check(const Record& record) const;

  /// Such as "doccano's export, with the labels under 'label'".
  [[nodiscard]] std::string description() const;
};

/// Tells the dialect of a file from its first records.
class Recognizer {
 public:
  /// `chosen_keys` are the user's, if any, and must outlive this.
  explicit Recognizer(const std::vector<std::string>& chosen_keys) : chosen_keys_(chosen_keys) {}

  void add(const Record& record);

  /// Whether labels have been seen, and under every chosen key.
  [[nodiscard]] bool has_seen_labels() const;

  /// Throws InputError if there are no labels, or if it is unclear which to read.
  [[nodiscard]] Dialect dialect(std::string_view file) const;

 private:
  /// A key that a tool has claimed in some record.
  struct Candidate {
    const Tool* tool;
    LabelKey key;
    bool has_marks;
  };

  void add_candidate(const Tool* tool, const LabelKey& key, bool has_marks);
  void add_chosen_keys(const Record& record);
  [[nodiscard]] Dialect without_labels(std::string_view file) const;

  const std::vector<std::string>& chosen_keys_;
  std::vector<Candidate> candidates_;
  /// The first tool whose marks were seen, with or without labels.
  const Tool* marked_ = nullptr;
  /// A key with spans that some record had beside a tool's marks.
  std::string imported_key_;
  std::vector<std::string> first_record_keys_;
};

}  // namespace suitei::crf
