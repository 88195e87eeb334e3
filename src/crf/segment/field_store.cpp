#include "crf/segment/field_store.h"

#include <algorithm>

#include "crf/text/dictionary_file.h"
#include "io/bytes/varint.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

using io::put_varint;

/// A damaged store gives zeros.
std::size_t take_field_number(std::string_view& bytes) {
  return io::take_varint(bytes).value_or(0);
}

std::string_view text_at(std::string_view store, std::size_t place) {
  store.remove_prefix(std::min(place, store.size()));
  const std::size_t size = take_field_number(store);
  return store.substr(0, size);
}

}  // namespace

std::uint32_t FieldWriter::add_entry(std::span<const std::string_view> fields) {
  const auto put_text = [&](std::string_view text) {
    const std::uint32_t id = texts_.intern(text);
    if (id == places_.size()) {
      places_.push_back(bytes_.size());
      put_varint(bytes_, text.size());
      bytes_ += text;
    }
    put_varint(entries_, places_[id]);
  };
  const std::size_t together = std::min<std::size_t>(fields.size(), 4);
  std::string grammar;
  for (std::size_t i = 0; i < together; ++i) grammar.append(i > 0 ? "," : "").append(fields[i]);
  put_varint(entries_, fields.size() - together);
  put_text(grammar);
  std::ranges::for_each(fields.subspan(together), put_text);
  entry_starts_.push_back(entries_.size());
  return entry_starts_.size() - 2;
}

std::uint32_t FieldWriter::add_word(std::span<const std::uint32_t> entries) {
  const std::size_t place = bytes_.size();
  if (place > UINT32_MAX) throw InputError("the dictionary is larger than 4 GiB");
  put_varint(bytes_, entries.size());
  for (const std::uint32_t entry : entries)
    bytes_.append(entries_, entry_starts_[entry], entry_starts_[entry + 1] - entry_starts_[entry]);
  return place;
}

bool append_fields(std::string_view store, std::size_t place, std::string_view label,
                   std::string& out) {
  std::string_view rest = store.substr(std::min(place, store.size()));
  for (std::size_t entries = take_field_number(rest); entries > 0 && !rest.empty(); --entries) {
    std::size_t more = take_field_number(rest);
    const std::string_view grammar = text_at(store, take_field_number(rest));
    const bool fits = has_label(grammar, label);
    if (fits) out += grammar;
    for (; more > 0 && !rest.empty(); --more) {
      const std::size_t text = take_field_number(rest);
      if (fits) out.append(1, ',').append(text_at(store, text));
    }
    if (fits) return true;
  }
  return false;
}

}  // namespace suitei::crf
