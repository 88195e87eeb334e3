#pragma once

#include <bitset>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_table.h"
#include "suitei/crf/document.h"

namespace suitei::crf {

/// Where to cut inside a word, learnt from the spans that start or end in one.
///
/// A rule names what stands on the two sides of a cut. From general to particular, that is two
/// kinds of character, as in 200|g; an ending; a beginning; or the letters of both sides.
class WordCuts {
 public:
  WordCuts() = default;
  /// From what rules() gave. Saved models depend on what these mean.
  explicit WordCuts(std::span<const std::string> rules);

  [[nodiscard]] std::vector<std::string> rules() const { return rules_.to_strings(); }

  /// Adds, for each cut that the spans need, the most general rule that is needed often enough
  /// where it applies. A needless cut costs little, as labels can join the parts again.
  void learn(std::span<const Document> documents);

  /// The first cut after byte `from` of a token, or else its size.
  [[nodiscard]] std::size_t next(std::string_view word, std::size_t from) const;

 private:
  void add(std::string_view rule);
  /// Calls `visit(rule)` for each of its rules that cuts `word` at byte `at`.
  template <class Visit>
  void for_each_rule(std::string_view word, std::size_t at, Visit visit) const;

  StringTable rules_;
  /// By the bytes on the two sides of a place: whether any rule might cut there.
  std::bitset<1U << 16U> may_cut_;
};

}  // namespace suitei::crf
