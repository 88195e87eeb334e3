#include "base/memory.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <new>

#include "base/control_group.h"
#include "base/parse_double.h"
#include "base/platform.h"
#include "base/text.h"
#include "suitei/error.h"

namespace suitei {
namespace {

constexpr std::size_t mapped_from_bytes = std::size_t{256} << 10;
constexpr std::align_val_t cache_line{64};

}  // namespace

double memory_limit() {
  double limit =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit cap{};
    if (getrlimit(resource, &cap) == 0) limit = std::min(limit, static_cast<double>(cap.rlim_cur));
  }
  return std::min(limit, container_limits().bytes);
}

void require_memory(double bytes, std::string_view what, std::string_view hint) {
  constexpr double always_fits = 16e6;
  if (bytes < always_fits) return;
  if (const double limit = memory_limit(); bytes > limit) {
    throw MemoryError(fmt::format("{} needs about {} of memory, but only {} is available", what,
                                  format_bytes(bytes), format_bytes(limit)),
                      hint);
  }
}

std::string format_bytes(double bytes) {
  for (const char* unit : {"bytes", "kB", "MB", "GB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.1f} TB", bytes);
}

double parse_bytes(std::string_view what, std::string_view size) {
  double number = 0;
  const char* end = size.data() + size.size();
  std::string unit = ascii_lower({parse_double(size.data(), end, number).ptr, end});
  std::erase(unit, ' ');
  if (unit.ends_with('b')) unit.pop_back();
  const bool is_binary = unit.size() == 2 && unit[1] == 'i';
  const std::size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit[0]) + 1;
  const double bytes = number * std::pow(is_binary ? 1024 : 1000, power);
  if (!(bytes >= 1 && bytes < 1e18) ||
      !(unit.empty() || (power > 0 && (unit.size() == 1 || is_binary)))) {
    throw InvalidArgument(
        fmt::format("{} must be a size such as 2MB or 4GB, not '{}'", what, printable(size)));
  }
  return bytes;
}

void release_free_memory() { platform::trim_heap(); }

void* allocate_aligned(std::size_t bytes) {
  if (bytes < mapped_from_bytes) return ::operator new(bytes, cache_line);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  platform::prefer_huge_pages(memory, bytes);
  return memory;
}

void free_aligned(void* memory, std::size_t bytes) noexcept {
  if (bytes < mapped_from_bytes) {
    ::operator delete(memory, cache_line);
  } else {
    munmap(memory, bytes);
  }
}

}  // namespace suitei
