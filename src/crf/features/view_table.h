#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "crf/features/rules.h"
#include "suitei/crf/sequence.h"

namespace suitei::crf {

/// The text of every view at every position that some tokens reach, those outside the sequence
/// included, so that making an attribute is only copying.
class ViewTable {
 public:
  /// What views look words up in. It must outlive the calls that follow.
  void use(const Resources& resources) { resources_ = &resources; }

  void fill(const TemplateRules& rules, const Sequence& sequence, Range tokens);

  /// Valid until the next fill().
  struct Texts {
    const char* bytes;
    const std::size_t* starts;
    const std::ptrdiff_t* origins;

    /// `position` counts from the first of the tokens. TemplateRules::padding bytes may be read
    /// from the start of the result.
    [[nodiscard]] std::string_view at(std::uint32_t view, std::ptrdiff_t position) const {
      const std::size_t* start = starts + (origins[view] + position);
      return {bytes + start[0], start[1] - start[0]};
    }
  };

  [[nodiscard]] Texts texts() const { return {bytes_.data(), starts_.data(), origins_.data()}; }
  [[nodiscard]] std::size_t longest() const { return longest_; }

  /// One view at one position. It replaces the table, and lasts as long.
  [[nodiscard]] std::string_view text(const TemplateRules& rules, std::size_t view,
                                      const Sequence& sequence, std::ptrdiff_t position);

 private:
  void append_at(const TemplateRules& rules, const View& view, const Sequence& sequence,
                 std::ptrdiff_t t, bool compose);
  void append(const View& view, std::string_view text, bool transformed);

  const Resources* resources_ = nullptr;
  std::string bytes_;
  std::vector<std::size_t> starts_;
  /// By view: where position 0 is, or would be, in `starts_`.
  std::vector<std::ptrdiff_t> origins_;
  std::size_t longest_ = 0;
};

void grow_bytes(std::string& bytes, std::size_t size);

/// Grows `bytes`, if need be, to at least `size`. Throws MemoryError.
inline void make_room(std::string& bytes, std::size_t size) {
  if (size > bytes.size()) grow_bytes(bytes, size);
}

}  // namespace suitei::crf
