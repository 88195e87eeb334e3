#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "suitei/error.h"

namespace suitei::test {

/// A path below the root of the checkout.
std::filesystem::path source_path(const std::filesystem::path& relative);

/// A path below the public data: $SUITEI_SHARED/data, or shared/data beside the checkout.
std::filesystem::path shared_data(const std::filesystem::path& relative = {});

#define SKIP_WITHOUT_SHARED_DATA()                             \
  if (!std::filesystem::exists(::suitei::test::shared_data())) \
  GTEST_SKIP() << "the shared data is absent"

/// The bytes of a file, decompressed if it is gzip.
std::string read_file(const std::filesystem::path& path);

/// A directory that is removed at the end of the test.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ~ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path write(const std::string& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

/// The message of the exception that `action` throws, or "no error".
template <class Exception = Error, class Action>
std::string error_from(Action action) {
  try {
    static_cast<void>(action());
  } catch (const Exception& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace suitei::test
