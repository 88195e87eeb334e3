#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "crf/formats/document_source.h"

namespace suitei::crf {
namespace {
constexpr std::size_t shown_places = 10;
}

void AnnotationLog::add(WarningCode code, std::string_view what, std::string_view file,
                        std::uint64_t line, std::string_view excerpt) {
  auto entry = std::ranges::find(entries_, what, &Entry::what);
  if (entry == entries_.end()) entry = entries_.insert(entry, {code, what});
  if (++entry->count > shown_places) return;
  entry->places += fmt::format("\n  {}:{}", file, line);
  if (!excerpt.empty()) entry->places += fmt::format(": '{}'", printable(excerpt));
}

bool AnnotationLog::shows_next(WarningCode code) const {
  const auto entry = std::ranges::find(entries_, code, &Entry::code);
  return entry == entries_.end() || entry->count < shown_places;
}

std::vector<Warning> AnnotationLog::warnings() const {
  std::vector<Warning> warnings;
  for (const Entry& entry : entries_) {
    std::string message = fmt::format("{}: {}{}", entry.what, entry.count, entry.places);
    if (entry.count > shown_places) {
      message += fmt::format("\n  and {} more", entry.count - shown_places);
    }
    warnings.push_back(entry.code(std::move(message)));
  }
  return warnings;
}

}  // namespace suitei::crf
