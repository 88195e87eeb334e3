#include "crf/interop/cqdb_writer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "crf/interop/crfsuite_layout.h"

namespace suitei::interop {
namespace {

using HashState = std::array<std::uint32_t, 3>;

void mix_block(HashState& state) {
  constexpr std::array rotations = {4, 6, 8, 16, 19, 4};
  for (std::size_t round = 0; round < rotations.size(); ++round) {
    std::uint32_t& x = state[round % 3];
    std::uint32_t& z = state[(round + 2) % 3];
    x = (x - z) ^ std::rotl(z, rotations[round]);
    z += state[(round + 1) % 3];
  }
}

void mix_last_block(HashState& state) {
  constexpr std::array rotations = {14, 11, 25, 16, 4, 14, 24};
  for (std::size_t round = 0; round < rotations.size(); ++round) {
    std::uint32_t& x = state[(round + 2) % 3];
    const std::uint32_t z = state[(round + 1) % 3];
    x = (x ^ z) - std::rotl(z, rotations[round]);
  }
}

struct CqdbSlot {
  std::uint32_t hash = 0;
  std::uint32_t record_at = 0;
};

/// CRFsuite counts the strings by halving the slots, so there are exactly two for each.
void append_hash_table(std::string& out, const std::vector<CqdbSlot>& entries) {
  std::vector<CqdbSlot> slots(2 * entries.size());
  for (const CqdbSlot& entry : entries) {
    std::size_t at = (entry.hash >> 8U) % slots.size();
    while (slots[at].record_at != 0) at = (at + 1) % slots.size();
    slots[at] = entry;
  }
  for (const CqdbSlot& slot : slots) append_binary(out, slot);
}

}  // namespace

std::uint32_t cqdb_hash(std::string_view key) {
  HashState state;
  state.fill(0xDEADBEEF + static_cast<std::uint32_t>(key.size() + 1));
  for (;; key.remove_prefix(sizeof state)) {
    HashState block{};
    key.copy(reinterpret_cast<char*>(block.data()), sizeof block);
    for (std::size_t i = 0; i < state.size(); ++i) state[i] += block[i];
    if (key.size() < sizeof state) break;
    mix_block(state);
  }
  mix_last_block(state);
  return state[2];
}

std::string cqdb_chunk(std::span<const std::string_view> keys) {
  constexpr std::size_t table_count = 256;
  std::string chunk(sizeof(CqdbHeader) + table_count * 2 * sizeof(std::uint32_t), '\0');
  std::vector<std::vector<CqdbSlot>> tables(table_count);
  std::string id_table;
  for (std::size_t id = 0; id < keys.size(); ++id) {
    const std::uint32_t hash = cqdb_hash(keys[id]);
    tables[hash % table_count].push_back({hash, static_cast<std::uint32_t>(chunk.size())});
    append_u32(id_table, chunk.size());
    append_u32(chunk, id);
    append_u32(chunk, keys[id].size() + 1);
    chunk.append(keys[id]) += '\0';
  }
  std::string directory;
  for (const std::vector<CqdbSlot>& table : tables) {
    append_u32(directory, table.empty() ? 0 : chunk.size());
    append_u32(directory, 2 * table.size());
    append_hash_table(chunk, table);
  }
  CqdbHeader header;
  header.strings = keys.size();
  header.id_table_at = keys.empty() ? 0 : chunk.size();
  chunk += id_table;
  header.chunk_size = chunk.size();
  std::string start;
  append_binary(start, header);
  std::ranges::copy(start + directory, chunk.begin());
  return chunk;
}

}  // namespace suitei::interop
