#include <filesystem>
#include <string>

#include "base/random.h"
#include "base/text.h"
#include "support/files.h"
#include "targets.h"

namespace suitei::fuzz {
namespace {

TEST(Fuzz, EverySeedIsAccepted) {
  for (const Target& target : all_targets()) {
    for (const std::string& seed : target.seeds()) {
      EXPECT_EQ(test::error_from([&] { target.run(seed); }), "no error") << target.name << seed;
    }
  }
}

/// Each seed cut short, and with a byte changed, at a few places; and all that fuzzers have found.
std::vector<std::string> damaged_inputs(const Target& target) {
  std::vector<std::string> inputs;
  Random random(1, 0);
  for (const std::string& seed : target.seeds()) {
    for (int round = 0; round < 8; ++round) {
      const std::size_t at = random.bits() % seed.size();
      inputs.push_back(seed.substr(0, at));
      inputs.emplace_back(seed)[at] = static_cast<char>(random.bits() | 0x80U);
    }
  }
  std::error_code none;
  for (const auto& find :
       std::filesystem::directory_iterator(test::source_path("fuzz/finds") / target.name, none)) {
    inputs.push_back(read_file(find));
  }
  return inputs;
}

TEST(Fuzz, DamageIsRefusedWithAnErrorAndBreaksNoClaim) {
  for (const Target& target : all_targets()) {
    int refused = 0;
    for (const std::string& input : damaged_inputs(target)) {
      EXPECT_NO_THROW(refused += attempt([&] { target.run(input); }) ? 0 : 1)
          << target.name << ": " << printable(input);
    }
    // Any bytes are a text.
    EXPECT_EQ(refused > 0, target.name != "raw_text") << target.name;
  }
}

}  // namespace
}  // namespace suitei::fuzz
