#include "crf/mecab/dictionary.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "crf/mecab/compile.h"
#include "crf/mecab/settings.h"
#include "io/container/container.h"
#include "suitei/error.h"

namespace suitei::crf::mecab {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_cost_factor = 32767;

bool has_file(const fs::path& folder, const char* name) {
  std::error_code unreadable;
  return fs::exists(folder / name, unreadable);
}

Dictionary open_folder(const fs::path& folder) {
  if (!is_dictionary(folder)) {
    throw InputError({folder.string()}, "found neither sys.dic nor matrix.def in this folder",
                     "name a MeCab dictionary, such as /var/lib/mecab/dic/ipadic-utf8 from "
                     "Debian's mecab-ipadic-utf8");
  }
  Settings settings;
  if (has_file(folder, "dicrc")) settings.read(folder / "dicrc");
  const auto factor =
      static_cast<double>(std::min(settings.count("cost-factor", 800), largest_cost_factor));
  if (has_file(folder, "sys.dic")) {
    return {Connections(io::Blob::map(folder / "matrix.bin")), io::Blob::map(folder / "char.bin"),
            io::Blob::map(folder / "unk.dic"), io::Blob::map(folder / "sys.dic"), factor};
  }
  const Connections connections(compile_connections(folder / "matrix.def"));
  return {connections, compile_characters(folder / "char.def"),
          compile_words(folder / "unk.def", connections), compile_words(folder, connections),
          factor};
}

}  // namespace

bool is_dictionary(const fs::path& path) {
  return has_file(path, "sys.dic") || has_file(path, "matrix.def");
}

Dictionary Dictionary::open(const fs::path& folder, std::span<const fs::path> user_dictionaries) {
  Dictionary dictionary = open_folder(folder);
  dictionary.is_compiled_ = has_file(folder, "sys.dic");
  constexpr std::size_t most_tables = 255;
  if (user_dictionaries.size() >= most_tables) throw InvalidArgument("too many user dictionaries");
  const Connections& connections = dictionary.connections_;
  for (const fs::path& path : user_dictionaries) {
    const bool is_source = ascii_lower(path.extension().string()) == ".csv";
    dictionary.known_words_.emplace_back(
        is_source ? compile_words(path, connections) : io::Blob::map(path), connections);
  }
  return dictionary;
}

Dictionary::Dictionary(Connections connections, io::Blob characters, io::Blob unknown_words,
                       io::Blob words, double cost_factor)
    : cost_factor_(cost_factor),
      connections_(std::move(connections)),
      characters_(std::move(characters)),
      unknown_words_(std::move(unknown_words), connections_),
      known_words_{WordTable(std::move(words), connections_)} {
  for (std::size_t category = 0; category < characters_.categories(); ++category) {
    const std::string_view name = characters_.name(category);
    unknown_entries_[category] = unknown_words_.entries_of(name);
    if (unknown_entries_[category].empty()) {
      throw InputError({unknown_words_.file().name()},
                       fmt::format("the category {} has no entry", printable(name)));
    }
  }
}

Dictionary::Dictionary(const io::Container& file)
    : Dictionary(Connections(file.file("matrix.bin")), file.file("char.bin"), file.file("unk.dic"),
                 file.file("sys.dic"),
                 static_cast<double>(file.count("cost_factor", largest_cost_factor))) {
  file.require(cost_factor_ > 0, "cost_factor");
}

void Dictionary::save(io::ContainerWriter& writer) const {
  writer.add_file("matrix.bin", connections_.file().bytes());
  writer.add_file("char.bin", characters_.file().bytes());
  writer.add_file("unk.dic", unknown_words_.file().bytes());
  writer.add_file("sys.dic", words().file().bytes());
  writer.set("cost_factor", cost_factor_);
}

}  // namespace suitei::crf::mecab
