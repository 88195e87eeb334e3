#pragma once

#include <cerrno>
#include <cstddef>
#include <filesystem>

/// Every call that is not POSIX's. Each has a fallback for systems other than Linux.
namespace suitei::platform {

/// The cores that this process may be scheduled on.
[[nodiscard]] int allowed_cores();

/// Returns the heap's free pages to the system, if the C library can.
void trim_heap();

/// The file of the running program, past any links; empty if it is unknown.
[[nodiscard]] std::filesystem::path own_program();

void prefer_huge_pages(void* memory, std::size_t bytes);

/// A descriptor for a new file in `folder` that has no name, so that not even a kill leaves it
/// behind. Negative where the system or the file system has no such files.
[[nodiscard]] int open_nameless(const std::filesystem::path& folder);
[[nodiscard]] bool give_name(int nameless, const std::filesystem::path& path);

/// The result of a system call, made again as long as a signal interrupts it.
template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace suitei::platform
