#pragma once

#include <concepts>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace suitei {

/// The base of every exception that suitei throws. `what()` says where and what, then, on a line
/// starting with "hint: ", what to do.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string_view message, std::string_view hint = {});
};

/// An option or argument is out of range.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A place in a file. Lines count from 1; 0 stands for the whole file.
struct Location {
  std::string_view file;
  std::uint64_t line = 0;
  /// The offending text, if it helps to show it.
  std::string_view excerpt = {};
};

/// Data, a template, a formula or a model is malformed or past a limit.
class InputError : public Error {
 public:
  InputError(const Location& where, std::string_view message, std::string_view hint = {});

  /// For input that is not in a file. A template, so that `{file}` can only be a Location.
  template <std::convertible_to<std::string_view> Text>
  explicit InputError(const Text& message, std::string_view hint = {}) : Error(message, hint) {}
};

/// The system refused to open, read or write a file.
class IoError : public Error {
 public:
  /// `action` completes "cannot ...", and `code` is an errno value.
  IoError(std::string_view action, std::string_view path, int code);
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

/// The work would need more memory than the process may use.
class MemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace suitei
