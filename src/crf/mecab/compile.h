#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "crf/mecab/tables.h"
#include "io/bytes/blob.h"

/// From a dictionary's sources to the bytes of its compiled files, which tables.h then reads.
namespace suitei::crf::mecab {

/// matrix.bin, from the costs into each left id in turn.
[[nodiscard]] io::Blob connections_file(std::uint16_t right_ids, std::uint16_t left_ids,
                                        std::span<const std::int16_t> costs, std::string name);

struct WordRow {
  std::string word;
  Entry entry;
};

/// sys.dic or unk.dic, from rows whose entries point into `fields`.
[[nodiscard]] io::Blob words_file(std::vector<WordRow> rows, std::string_view fields,
                                  const Connections& connections, std::string name);

/// matrix.def: the two counts of ids, then a right id, a left id and a cost on each line.
[[nodiscard]] io::Blob compile_connections(const std::filesystem::path& path);

/// char.def: lines `NAME invoke group length`, and lines `0xFIRST[..0xLAST] NAME...`.
[[nodiscard]] io::Blob compile_characters(const std::filesystem::path& path);

/// A CSV file or a folder of them, or unk.def, with the rows `word,left id,right id,cost,fields`.
[[nodiscard]] io::Blob compile_words(const std::filesystem::path& path,
                                     const Connections& connections);

}  // namespace suitei::crf::mecab
