#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/reader.h"
#include "suitei/crf/warnings.h"
#include "suitei/error.h"

namespace suitei::crf {

/// Where a record starts. Its number, from 1, tells apart the records that share a line.
struct RecordPlace {
  std::string file;
  std::uint64_t line = 0;
  std::uint64_t number = 0;
};

/// What went wrong in a labelled file: faults, which stop training, and what was mended or skipped.
class AnnotationLog {
 public:
  /// Counts something for a warning, which shows the first few places. `what` names the kind, such
  /// as "spans that cut a token", and must outlive this.
  void add(WarningCode code, std::string_view what, std::string_view file, std::uint64_t line,
           std::string_view excerpt = {});
  /// Whether add() would still show the place, so that it is worth finding.
  [[nodiscard]] bool shows_next(WarningCode code) const;

  /// Notes a record that cannot be learnt. `fault` names its place; the list is sorted by `order`.
  void add_fault(const InputError& fault, std::uint64_t order);
  /// The same for a fault that names no place.
  void add_fault(const InputError& fault, const RecordPlace& place);
  [[nodiscard]] bool has_faults() const { return !faults_.empty(); }

  /// Gives the warnings. Throws an InputError that lists the faults, unless the options say to keep
  /// going and the file `has_data` without them.
  void report(std::string_view file, const ReadOptions& options, bool has_data);

 private:
  struct Entry {
    WarningCode code;
    std::string_view what;
    std::size_t count = 0;
    std::string places = {};
  };
  struct Fault {
    std::uint64_t order;
    std::string message;
  };

  [[nodiscard]] std::string list_faults();

  std::vector<Entry> entries_;
  std::vector<Fault> faults_;
  /// The first few different hints of the faults.
  std::vector<std::string> hints_;
};

}  // namespace suitei::crf
