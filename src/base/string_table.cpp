#include "base/string_table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "suitei/error.h"

namespace suitei {

std::uint32_t hash_string(std::string_view text) {
  return XXH3_64bits(text.data(), text.size()) >> 32U;
}

bool StringIndex::is_valid() const {
  if (starts.empty() || starts.back() != bytes.size() || size() >= absent ||
      slots.size() >= std::uint64_t{1} << 32U) {
    return false;
  }
  // A model is checked whole when it is opened, so these loops are written to vectorise. While
  // starts are below 2^63, a descent sets the top bit of their difference.
  std::uint64_t signs = starts.front();
  for (std::size_t i = 1; i < starts.size(); ++i) signs |= starts[i] | (starts[i] - starts[i - 1]);
  const auto count = static_cast<std::uint32_t>(size());
  std::uint32_t used = 0;
  std::uint32_t in_range = 0;
  for (const std::uint64_t slot : slots) {
    used += static_cast<std::uint32_t>(slot | slot >> 32U) != 0 ? 1 : 0;
    in_range += id_in(slot) < count ? 1 : 0;
  }
  return signs >> 63U == 0 && used == in_range && used < slots.size();
}

StringTable::StringTable(const StringIndex& index)
    : bytes_(index.bytes.begin(), index.bytes.end()),
      starts_(index.starts.begin(), index.starts.end()),
      slots_(index.slots.begin(), index.slots.end()) {}

std::uint32_t StringTable::intern(std::string_view text, std::uint32_t hash) {
  const std::size_t at = index().probe(text, hash);
  if (slots_[at] != 0) return StringIndex::id_in(slots_[at]);
  const auto id = static_cast<std::uint32_t>(size());
  bytes_.insert(bytes_.end(), text.begin(), text.end());
  starts_.push_back(bytes_.size());
  slots_[at] = std::uint64_t{hash} << 32U | (id + 1);
  if (3 * size() > 2 * slots_.size()) grow();
  return id;
}

std::vector<std::string> StringTable::to_strings() const {
  std::vector<std::string> strings(size());
  for (std::size_t id = 0; id < size(); ++id) strings[id] = (*this)[id];
  return strings;
}

void StringTable::grow() {
  if (slots_.size() > std::uint64_t{1} << 31U) {
    throw InputError("the input has more than 2.8 billion distinct strings");
  }
  AlignedVector<std::uint64_t> old_slots(2 * slots_.size());
  old_slots.swap(slots_);
  for (const std::uint64_t slot : old_slots) {
    if (slot == 0) continue;
    std::size_t at = index().home(slot >> 32U);
    while (slots_[at] != 0) at = (at + 1) % slots_.size();
    slots_[at] = slot;
  }
}

}  // namespace suitei
