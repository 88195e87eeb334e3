#pragma once

#include "cli/common/command.h"

/// The command lines of CRFsuite, CRF++ and Wapiti, each a translation onto the core.
namespace suitei::cli {

void add_crfsuite_learn(Command crfsuite);
void add_crfsuite_tag(Command crfsuite);
void add_crfsuite_dump(Command crfsuite);
void add_crf_learn(Command program);
void add_crf_test(Command program);
void add_wapiti_train(Command wapiti);
void add_wapiti_label(Command wapiti);
void add_wapiti_dump(Command wapiti);

void add_peers(Command program);

/// Whether a link of this name stands for the command of that name.
[[nodiscard]] bool is_peer(std::string_view name);

}  // namespace suitei::cli
