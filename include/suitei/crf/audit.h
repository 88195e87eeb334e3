#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/document.h"
#include "suitei/option.h"

namespace suitei::crf {

/// A label, or a run of labels that mark entities, with which a model that never saw it disagrees.
struct Doubt {
  std::string file;
  std::uint64_t line = 0;
  /// The position of the sequence in the input, and its tokens from `begin` up to `end`.
  std::size_t sequence = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
  /// A label for each of those tokens.
  std::vector<std::string> given = {};
  std::vector<std::string> suggested = {};
  /// That the tokens have all those labels.
  double given_probability = 0;
  double suggested_probability = 0;
  /// The text around the tokens, and their part of it.
  std::string context = {};
  Extent bytes = {};
};

struct AuditOptions {
  int folds = 5;
  int top = 100;

  [[nodiscard]] Options list() {
    return {
        {"folds", &folds, "Parts of the data, each judged by a model of the others", at_least(2)},
        {"top", &top, "How many doubts to list; 0 lists all", at_least(0)},
    };
  }
};

/// What TrainingJob::audit() finds.
struct Audit {
  /// By how much likelier the suggestion is than what was given, most first.
  std::vector<Doubt> doubts;
  /// All that were found, which may be more than are listed.
  std::size_t found = 0;
  std::size_t tokens = 0;
};

/// One self-contained HTML page.
[[nodiscard]] std::string html_report(const Audit& audit, std::string_view title = "Audit");

}  // namespace suitei::crf
