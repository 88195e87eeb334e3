#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace suitei {

/// The most that this process may use: physical memory, less under a cgroup or ulimit.
[[nodiscard]] double memory_limit();

/// Throws MemoryError, "`what` needs about ...", if `bytes` is more than memory_limit().
void require_memory(double bytes, std::string_view what, std::string_view hint = {});

/// A size for people, such as "1.5 GB".
[[nodiscard]] std::string format_bytes(double bytes);

/// The bytes in a size such as "2MB" or "1.5 GiB". Throws InvalidArgument, naming `what`.
[[nodiscard]] double parse_bytes(std::string_view what, std::string_view size);

/// Returns the heap's free pages to the system, before a stage that needs large arrays instead.
void release_free_memory();

[[nodiscard]] void* allocate_aligned(std::size_t bytes);
void free_aligned(void* memory, std::size_t bytes) noexcept;

/// Aligns to any vector width. Large arrays get huge pages and go back to the system when freed.
template <class T>
struct AlignedAllocator {
  using value_type = T;
  AlignedAllocator() = default;
  template <class U>
  explicit AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) { free_aligned(memory, count * sizeof(T)); }
  bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

/// An aligned array that starts uninitialised, so pages cost nothing until a thread writes them.
template <class T>
class Buffer {
 public:
  explicit Buffer(std::size_t count)
      : count_(count), data_(AlignedAllocator<T>().allocate(count)) {}
  ~Buffer() { AlignedAllocator<T>().deallocate(data_, count_); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  [[nodiscard]] T* data() { return data_; }

 private:
  std::size_t count_;
  T* data_;
};

[[nodiscard]] constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

}  // namespace suitei
