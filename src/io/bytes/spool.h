#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <type_traits>

namespace suitei::io {

/// Keeps objects in a file in the temporary folder. The file has no name, so nothing outlives the
/// process. Threads may write and read at once. Throws IoError.
///
/// An object is a number, a vector of numbers, or has `each_part(visit)` to list its parts.
class Spool {
 public:
  Spool();
  ~Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  /// Returns the object's place.
  template <class Object>
  [[nodiscard]] std::uint64_t write(Object& object) {
    std::size_t size = 0;
    walk(object, [&](std::span<std::byte> bytes) { size += bytes.size(); });
    const std::uint64_t place = end_.fetch_add(size);
    walk(object, [this, at = place](std::span<std::byte> bytes) mutable { put(bytes, at); });
    return place;
  }

  /// Reuses the object's memory.
  template <class Object>
  void read(std::uint64_t place, Object& object) const {
    walk(object, [&](std::span<std::byte> bytes) { get(bytes, place); });
  }

 private:
  template <class Object, class Visit>
  static void walk(Object& object, Visit&& visit) {
    if constexpr (std::is_trivially_copyable_v<Object>) {
      visit(std::as_writable_bytes(std::span(&object, 1)));
    } else if constexpr (requires { object.resize(0); }) {
      std::size_t size = object.size();
      walk(size, visit);
      // Growing would copy what is about to be overwritten, and double the room.
      if (size > object.capacity()) (object = Object()).reserve(size + size / 8);
      object.resize(size);
      visit(std::as_writable_bytes(std::span(object)));
    } else {
      object.each_part([&](auto&... parts) { (walk(parts, visit), ...); });
    }
  }

  /// Both advance `place`.
  void put(std::span<const std::byte> bytes, std::uint64_t& place) const;
  void get(std::span<std::byte> bytes, std::uint64_t& place) const;
  void check(bool succeeded, const char* action) const;

  std::filesystem::path folder_;
  int descriptor_;
  std::atomic<std::uint64_t> end_ = 0;
};

}  // namespace suitei::io
