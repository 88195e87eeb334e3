#pragma once

#include <string_view>

/// Results go to standard output; progress, notes, warnings and errors to standard error.
namespace suitei::cli {

/// Both throw IoError if standard output cannot take the bytes.
void print(std::string_view text);
void flush_output();
/// Call it before any print(), to write in larger blocks.
void expect_much_output();

/// Whether progress is shown: on a terminal, unless silenced.
[[nodiscard]] bool shows_progress();
/// Shows one line that the next replaces, at most ten times a second.
void show_progress(std::string_view line);

void print_note(std::string_view message);
void print_warning(std::string_view message);
void print_error(std::string_view message);

/// Turns off progress, notes and warnings.
void silence();

}  // namespace suitei::cli
