#include "io/container/container.h"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/memory.h"
#include "base/parse_double.h"
#include "base/text.h"
#include "io/bytes/atomic_file.h"
#include "suitei/error.h"

namespace suitei::io {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are stored as they lie");

constexpr std::size_t word = sizeof(std::uint64_t);

std::string_view word_bytes(const std::uint64_t& value) {
  return {reinterpret_cast<const char*>(&value), word};
}

std::uint64_t read_word(std::string_view bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data(), word);
  return value;
}

}  // namespace

ContainerWriter::ContainerWriter(std::string_view kind) {
  set("format", "suitei");
  set("kind", kind);
  set("format_version", format_version);
}

void ContainerWriter::set(const std::string& key, double number) {
  metadata_[key] = fmt::format("{}", number);
}

void ContainerWriter::add_strings(const std::string& name, std::span<const std::string> strings) {
  auto& [bytes, ends] = string_lists_[name];
  for (const std::string& text : strings) {
    bytes += text;
    ends.push_back(bytes.size());
  }
  add(name + ".bytes", bytes);
  add(name + ".ends", ends);
}

void ContainerWriter::add_file(const std::string& name, std::string_view bytes) {
  std::vector<std::uint64_t>& words = string_lists_[name].second;
  words.resize(round_up(bytes.size(), word) / word);
  bytes.copy(reinterpret_cast<char*>(words.data()), bytes.size());
  add(name, words);
  set(name + ".size", static_cast<double>(bytes.size()));
}

void ContainerWriter::emit(const std::function<void(std::string_view)>& sink) const {
  // The layout allows no gaps, so wider elements go first to stay aligned.
  std::vector<Array> arrays = arrays_;
  std::ranges::stable_sort(arrays, std::greater{}, &Array::element_size);
  nlohmann::json header{{"__metadata__", metadata_}};
  std::size_t offset = 0;
  const auto describe = [&](const Array& array) {
    header[array.name] = {{"dtype", array.type},
                          {"shape", {array.bytes.size() / array.element_size}},
                          {"data_offsets", {offset, offset + array.bytes.size()}}};
    offset += array.bytes.size();
  };
  std::uint64_t checksum = 0;
  std::ranges::for_each(arrays, describe);
  describe({"checksum", "U8", 1, word_bytes(checksum)});
  std::string text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.resize(round_up(text.size(), word), ' ');

  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  const auto put = [&](std::string_view bytes) {
    if (bytes.empty()) return;
    XXH3_64bits_update(&state, bytes.data(), bytes.size());
    sink(bytes);
  };
  put(word_bytes(text.size()));
  put(text);
  for (const Array& array : arrays) put(array.bytes);
  checksum = XXH3_64bits_digest(&state);
  sink(word_bytes(checksum));
}

void ContainerWriter::save(const std::filesystem::path& path) const {
  AtomicFile file(path);
  emit([&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

std::string ContainerWriter::to_bytes() const {
  std::string result;
  emit([&](std::string_view bytes) { result += bytes; });
  return result;
}

bool Container::recognises(std::string_view bytes) {
  return bytes.size() > word && bytes.substr(word).starts_with(R"({"__metadata__":)");
}

Container::Container(Blob blob) : blob_(std::move(blob)) {
  const std::string_view bytes = blob_.bytes();
  if (!recognises(bytes)) throw InputError({blob_.name()}, "this is not a suitei model file");
  const std::size_t checked = bytes.size() - word;
  require(XXH3_64bits(bytes.data(), checked) == read_word(bytes.substr(checked)), "checksum");
  const std::uint64_t header_size = read_word(bytes);
  require(header_size <= checked && header_size % word == 0, "header");
  read_header(bytes.substr(word, header_size), bytes.substr(word + header_size));
  if (const std::uint64_t found = count("format_version"); found > format_version) {
    throw InputError({blob_.name()},
                     fmt::format("the file has format version {}, but this suitei reads up to {}",
                                 found, format_version),
                     "upgrade suitei");
  }
}

void Container::read_header(std::string_view header, std::string_view data) {
  try {
    const nlohmann::json entries = nlohmann::json::parse(header);
    for (const auto& [name, entry] : entries.items()) {
      if (name == "__metadata__") {
        entry.get_to(metadata_);
        continue;
      }
      const auto& offsets = entry.at("data_offsets");
      require(offsets.at(0).is_number_unsigned() && offsets.at(1).is_number_unsigned(), "header");
      const auto begin = offsets.at(0).get<std::uint64_t>();
      const auto end = offsets.at(1).get<std::uint64_t>();
      require(begin <= end && end <= data.size(), "header");
      arrays_[name] = {entry.at("dtype").get<std::string>(), data.substr(begin, end - begin)};
    }
  } catch (const nlohmann::json::exception&) {
    require(false, "header");
  }
}

Blob Container::file(const std::string& name) const {
  const std::string_view padded = raw(name, element_type<std::uint64_t>(), word);
  return blob_.part(padded.substr(0, count(name + ".size", padded.size())));
}

void Container::require(bool holds, std::string_view part) const {
  if (holds) return;
  throw InputError({blob_.name()}, fmt::format("the file is damaged or cut short (bad {})", part),
                   "copy it again, or fit the model again");
}

void Container::require_kind(std::string_view expected) const {
  if (kind() == expected) return;
  throw InputError({blob_.name()},
                   fmt::format("this is a {} file, not a {} file", printable(kind()), expected));
}

bool Container::has(const std::string& name) const {
  return metadata_.contains(name) || arrays_.contains(name) || arrays_.contains(name + ".ends");
}

const std::string& Container::text(const std::string& key) const {
  const auto found = metadata_.find(key);
  require(found != metadata_.end(), key);
  return found->second;
}

double Container::number(const std::string& key) const {
  const std::string& digits = text(key);
  double value = 0;
  const auto [end, error] = parse_double(digits.data(), digits.data() + digits.size(), value);
  require(error == std::errc() && end == digits.data() + digits.size(), key);
  return value;
}

std::uint64_t Container::count(const std::string& key, std::uint64_t maximum) const {
  const double value = number(key);
  require(value >= 0 && value <= static_cast<double>(maximum) && value == std::floor(value), key);
  return static_cast<std::uint64_t>(value);
}

std::string_view Container::raw(const std::string& name, const std::string& type,
                                std::size_t element_size) const {
  const auto found = arrays_.find(name);
  require(found != arrays_.end() && found->second.first == type, name);
  const std::string_view bytes = found->second.second;
  require(bytes.size() % element_size == 0 &&
              reinterpret_cast<std::uintptr_t>(bytes.data()) % element_size == 0,
          name);
  return bytes;
}

std::vector<std::string> Container::strings(const std::string& name) const {
  const std::span<const char> bytes = array<char>(name + ".bytes");
  std::vector<std::string> result;
  std::uint64_t begin = 0;
  for (const std::uint64_t end : array<std::uint64_t>(name + ".ends")) {
    require(begin <= end && end <= bytes.size(), name);
    result.emplace_back(bytes.data() + begin, end - begin);
    begin = end;
  }
  return result;
}

}  // namespace suitei::io
