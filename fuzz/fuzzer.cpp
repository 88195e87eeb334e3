// libFuzzer's entry points. SUITEI_FUZZ names the target, and its seeds are written to the
// directory SUITEI_FUZZ_SEEDS if that is set. With no target, prints their names.

#include <sys/resource.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "targets.h"

namespace {

suitei::fuzz::Target chosen;

void write_seeds(const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory);
  int count = 0;
  for (const std::string& seed : chosen.seeds()) {
    std::ofstream(directory / ("seed-" + std::to_string(++count)), std::ios::binary) << seed;
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the linker's --wrap chooses these names.
extern "C" int __real_getrlimit(int resource, rlimit* limit);

/// Poses as a machine with little memory, so that large valid input is refused instead of taking
/// minutes. A real limit would leave no room for the sanitizer's shadow memory.
extern "C" int __wrap_getrlimit(int resource, rlimit* limit) {
  const int result = __real_getrlimit(resource, limit);
  if (resource == RLIMIT_DATA) limit->rlim_cur = rlim_t{16} << 20U;
  return result;
}
// NOLINTEND(readability-identifier-naming)

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("SUITEI_FUZZ");
  for (const suitei::fuzz::Target& target : suitei::fuzz::all_targets()) {
    if (name == nullptr) {
      std::cout << target.name << '\n';
    } else if (target.name == name) {
      chosen = target;
      if (const char* directory = std::getenv("SUITEI_FUZZ_SEEDS")) write_seeds(directory);
      return 0;
    }
  }
  if (name != nullptr) std::cerr << "there is no target called " << name << '\n';
  std::exit(name == nullptr ? 0 : 2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  suitei::fuzz::attempt([&] { chosen.run({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
