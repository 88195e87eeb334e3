#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "io/bytes/blob.h"

/// The .suitei file: the safetensors layout, whose metadata gives the format version and the kind
/// of content, and whose last array is the XXH3 checksum of all the bytes before it.
namespace suitei::io {

/// The version of every file that is written. Each model family upgrades older files on opening.
inline constexpr int format_version = 3;

/// The safetensors name of an element type; `char` is a byte.
template <class T>
std::string element_type() {
  static_assert(std::is_arithmetic_v<T>);
  const bool is_signed = std::is_signed_v<T> && !std::is_same_v<T, char>;
  const char letter = std::is_floating_point_v<T> ? 'F' : (is_signed ? 'I' : 'U');
  return letter + std::to_string(8 * sizeof(T));
}

class ContainerWriter {
 public:
  /// `kind` names the content, such as "crf" or "regression".
  explicit ContainerWriter(std::string_view kind);

  /// Sets a metadata entry. Text that may not be UTF-8 belongs in an array.
  void set(const std::string& key, std::string_view text) { metadata_[key] = text; }
  /// Sets a number that reads back exactly.
  void set(const std::string& key, double number);

  /// Adds a contiguous range of numbers or chars, which must outlive the writer.
  template <class Values>
  void add(const std::string& name, const Values& values) {
    using T = std::remove_cvref_t<decltype(*std::data(values))>;
    arrays_.push_back(
        {name,
         element_type<T>(),
         sizeof(T),
         {reinterpret_cast<const char*>(std::data(values)), std::size(values) * sizeof(T)}});
  }
  /// Adds a copy of a list of byte strings.
  void add_strings(const std::string& name, std::span<const std::string> strings);
  /// Adds a copy of another format's file, aligned so that it can be read where it lies.
  void add_file(const std::string& name, std::string_view bytes);

  void save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string to_bytes() const;

 private:
  struct Array {
    std::string name;
    std::string type;
    std::size_t element_size;
    std::string_view bytes;
  };

  void emit(const std::function<void(std::string_view)>& sink) const;

  std::map<std::string, std::string> metadata_;
  std::vector<Array> arrays_;
  std::map<std::string, std::pair<std::string, std::vector<std::uint64_t>>> string_lists_;
};

/// A verified file. Every method throws InputError, naming the file, if it is not as asked.
class Container {
 public:
  /// Whether `bytes` start like a .suitei file.
  [[nodiscard]] static bool recognises(std::string_view bytes);

  explicit Container(Blob blob);

  [[nodiscard]] const std::string& kind() const { return text("kind"); }
  [[nodiscard]] int version() const { return static_cast<int>(count("format_version")); }
  void require_kind(std::string_view expected) const;

  /// Whether there is a metadata entry or an array of this name.
  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] const std::string& text(const std::string& key) const;
  [[nodiscard]] double number(const std::string& key) const;
  /// A whole number from 0 to `maximum`.
  [[nodiscard]] std::uint64_t count(const std::string& key,
                                    std::uint64_t maximum = std::uint64_t{1} << 53U) const;

  /// Valid while this container, a copy of it or its blob lives.
  template <class T>
  [[nodiscard]] std::span<const T> array(const std::string& name) const {
    const std::string_view bytes = raw(name, element_type<T>(), sizeof(T));
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  [[nodiscard]] std::vector<std::string> strings(const std::string& name) const;
  [[nodiscard]] Blob file(const std::string& name) const;

  /// Reports the file as damaged in `part` unless `holds`.
  void require(bool holds, std::string_view part) const;

  [[nodiscard]] const Blob& blob() const { return blob_; }

 private:
  void read_header(std::string_view header, std::string_view data);
  [[nodiscard]] std::string_view raw(const std::string& name, const std::string& type,
                                     std::size_t element_size) const;

  Blob blob_;
  std::map<std::string, std::string> metadata_;
  std::map<std::string, std::pair<std::string, std::string_view>> arrays_;
};

}  // namespace suitei::io
