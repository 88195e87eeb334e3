#include "cli/common/console.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <optional>
#include <string>

#include "base/stopwatch.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

bool is_quiet = false;
/// Set while a progress line is on the screen.
std::optional<Stopwatch> since_progress;

void write_diagnostic(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void clear_progress() {
  if (since_progress) write_diagnostic("\r\033[K");
  since_progress.reset();
}

void print_diagnostic(std::string_view prefix, std::string_view message) {
  clear_progress();
  write_diagnostic(fmt::format("{}{}\n", prefix, message));
}

}  // namespace

void print(std::string_view text) {
  clear_progress();
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    throw IoError("write", "standard output", errno);
  }
}

void expect_much_output() {
  static std::array<char, std::size_t{1} << 18U> buffer;
  std::setvbuf(stdout, buffer.data(), _IOFBF, buffer.size());
}

void flush_output() {
  clear_progress();
  if (std::fflush(stdout) != 0) throw IoError("write", "standard output", errno);
}

bool shows_progress() {
  static const bool on_terminal = isatty(STDERR_FILENO) == 1;
  return on_terminal && !is_quiet;
}

void show_progress(std::string_view line) {
  if (!shows_progress() || (since_progress && since_progress->seconds() < 0.1)) return;
  // With wrapping off, a long line cannot push the cursor down a row.
  write_diagnostic(fmt::format("\r\033[?7l{}\033[K\033[?7h", line));
  since_progress.emplace();
}

void print_note(std::string_view message) {
  if (!is_quiet) print_diagnostic("", message);
}

void print_warning(std::string_view message) {
  if (!is_quiet) print_diagnostic("warning: ", message);
}

void print_error(std::string_view message) { print_diagnostic("error: ", message); }

void silence() { is_quiet = true; }

}  // namespace suitei::cli
