#include <filesystem>
#include <string>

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

TEST(Fuzz, EarlierFindsAreAcceptedOrRefused) {
  for (const Target& target : all_targets()) {
    const std::filesystem::path finds = test::source_path("fuzz/finds") / target.name;
    if (!std::filesystem::exists(finds)) continue;
    for (const std::filesystem::path& find : std::filesystem::directory_iterator(finds)) {
      EXPECT_NO_THROW(attempt([&] { target.run(read_file(find)); })) << find;
    }
  }
}

}  // namespace
}  // namespace suitei::fuzz
