#include "crf/formats/annotation_log.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {
constexpr std::size_t shown_places = 10;
constexpr std::size_t shown_faults = 1000;
constexpr std::size_t shown_hints = 3;
}  // namespace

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

void AnnotationLog::add_fault(const InputError& fault, std::uint64_t order) {
  std::string_view hint = fault.what();
  std::string_view message = take_until(hint, std::string_view("\nhint: "));
  faults_.push_back({order, std::string(take_line(message))});
  if (!hint.empty() && hints_.size() < shown_hints && std::ranges::count(hints_, hint) == 0) {
    hints_.emplace_back(hint);
  }
}

void AnnotationLog::add_fault(const InputError& fault, const RecordPlace& place) {
  const std::string record =
      place.number == place.line ? "" : fmt::format("record {}: ", place.number);
  add_fault(InputError({place.file, place.line}, record + fault.what()), place.number);
}

std::string AnnotationLog::list_faults() {
  std::ranges::stable_sort(faults_, {}, &Fault::order);
  std::string list;
  for (const Fault& fault : std::span(faults_).first(std::min(faults_.size(), shown_faults))) {
    list += "\n  " + fault.message;
  }
  if (faults_.size() > shown_faults) {
    list += fmt::format("\n  and {} more", faults_.size() - shown_faults);
  }
  return list;
}

void AnnotationLog::report(std::string_view file, const ReadOptions& options, bool has_data) {
  const std::size_t count = faults_.size();
  if (count > 0 && !(options.keep_going && has_data)) {
    if (has_data) {
      hints_.push_back(fmt::format("--keep-going leaves {} out", count == 1 ? "it" : "them"));
    }
    throw InputError({file},
                     fmt::format("{} {} a fault{}", count,
                                 count == 1 ? "record has" : "records have", list_faults()),
                     fmt::format("{}", fmt::join(hints_, "\nhint: ")));
  }
  if (!options.on_warning) return;
  if (count > 0) {
    options.on_warning(warning::faulty_records(
        fmt::format("records left out because they have a fault: {}{}", count, list_faults())));
  }
  for (const Entry& entry : entries_) {
    std::string message = fmt::format("{}: {}{}", entry.what, entry.count, entry.places);
    if (entry.count > shown_places) {
      message += fmt::format("\n  and {} more", entry.count - shown_places);
    }
    options.on_warning(entry.code(std::move(message)));
  }
}

}  // namespace suitei::crf
