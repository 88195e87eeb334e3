// ifelse(test, "yes", "no"): categories. With numbers as its results, it is plain arithmetic.

#include <algorithm>

#include "regression/bases/binder.h"

namespace suitei::regression::detail {
namespace {

// Replaces each word among the results by its index. Returns whether all are words.
bool number_results(Syntax& node, std::vector<std::string>& words) {
  if (node.kind == Syntax::Kind::string) {
    words.push_back(node.text);
    node = number_syntax(static_cast<double>(words.size() - 1));
    return true;
  }
  if (!node.is_call("ifelse") || node.operands.size() != 3) return false;
  const bool is_first_all_words = number_results(node.operands[1], words);
  return number_results(node.operands[2], words) && is_first_all_words;
}

}  // namespace

Variable bind_ifelse(const Syntax& call, Binder& binder) {
  Syntax numbered = call;
  std::vector<std::string> words;
  if (!number_results(numbered, words)) {
    if (words.empty()) return binder.value(call);
    refuse_formula("ifelse() mixes quoted words with other results",
                   "make every result a quoted word, or every one a number");
  }
  std::vector<std::string> levels = words;
  std::ranges::sort(levels);
  return binder.classify(numbered, levels, [=](double index) {
    return std::ranges::find(levels, words[static_cast<std::size_t>(index)]) - levels.begin();
  });
}

}  // namespace suitei::regression::detail
