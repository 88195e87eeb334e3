#include "base/platform.h"

#if defined(__linux__) && !defined(SUITEI_ONLY_POSIX)

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>

namespace suitei::platform {
namespace {

std::string link_to(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

}  // namespace

int allowed_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::filesystem::path own_program() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

void prefer_huge_pages(void* memory, std::size_t bytes) { madvise(memory, bytes, MADV_HUGEPAGE); }

int open_nameless(const std::filesystem::path& folder) {
  const int descriptor = open((folder / ".").c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
  // Without /proc it could never be named.
  if (descriptor < 0 || access(link_to(descriptor).c_str(), F_OK) == 0) return descriptor;
  close(descriptor);
  return -1;
}

bool give_name(int nameless, const std::filesystem::path& path) {
  return linkat(AT_FDCWD, link_to(nameless).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) ==
         0;
}

}  // namespace suitei::platform

#else

#include <algorithm>
#include <thread>

namespace suitei::platform {

int allowed_cores() { return static_cast<int>(std::max(1U, std::thread::hardware_concurrency())); }
void trim_heap() {}
std::filesystem::path own_program() { return {}; }
void prefer_huge_pages(void* /*memory*/, std::size_t /*bytes*/) {}
int open_nameless(const std::filesystem::path& /*folder*/) { return -1; }
bool give_name(int /*nameless*/, const std::filesystem::path& /*path*/) { return false; }

}  // namespace suitei::platform

#endif
