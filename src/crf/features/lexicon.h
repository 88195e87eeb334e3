#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "io/container/container.h"
#include "suitei/crf/sequence.h"

namespace suitei::crf {

/// Names, each with a type. A name matches whole tokens, whatever their case, their width and the
/// spaces between them, so one list serves any way of splitting the text.
class Lexicon {
 public:
  /// Reads a name from each line, with a type after a tab; without one, it is the file's name.
  Lexicon(std::span<const std::string> paths, std::string_view encoding);
  /// The container's blob must outlive this.
  explicit Lexicon(const io::Container& container);
  Lexicon(const Lexicon&) = delete;
  Lexicon& operator=(const Lexicon&) = delete;
  ~Lexicon() = default;
  void save(io::ContainerWriter& writer) const;

  /// A name that has several types is several entries, side by side.
  [[nodiscard]] std::size_t size() const { return type_ids_.size(); }

  /// The form in which words are compared, appended to `key`.
  static void append_key(std::string_view words, std::string& key);
  /// The first entry with this key.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view key) const;

  /// `sequence`, or if it holds a name, a copy in `buffer` whose tokens have attributes that give
  /// their places in it. Names are passed over if `is_hidden` says so of their first entry.
  [[nodiscard]] const Sequence& mark(const Sequence& sequence, Sequence& buffer,
                                     const std::function<bool(std::size_t)>& is_hidden = {}) const;

 private:
  [[nodiscard]] std::string_view key(std::size_t entry) const {
    return {keys_.data() + starts_[entry], starts_[entry + 1] - starts_[entry]};
  }
  /// Those of `entries` that start with `prefix`.
  [[nodiscard]] Range narrow(Range entries, std::string_view prefix) const;

  std::vector<std::string> types_;
  /// Ascending keys, end to end.
  std::span<const char> keys_;
  std::span<const std::uint32_t> starts_;
  std::span<const std::uint16_t> type_ids_;

  // What those view, unless it is a file.
  std::string own_keys_;
  std::vector<std::uint32_t> own_starts_;
  std::vector<std::uint16_t> own_type_ids_;
};

}  // namespace suitei::crf
