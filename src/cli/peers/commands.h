#pragma once

#include <string_view>

#include "cli/common/command.h"

/// Commands that take the arguments of other toolkits' programs, and print what those print.
namespace suitei::cli {

void add_crfsuite(Command program);
void add_crfpp(Command program);
void add_wapiti(Command program);
void add_mecab(Command program);

/// Whether a link to suitei under this name runs the command of that name.
[[nodiscard]] inline bool is_peer(std::string_view name) {
  return name == "crfsuite" || name == "crf_learn" || name == "crf_test" || name == "wapiti" ||
         name == "mecab";
}

}  // namespace suitei::cli
