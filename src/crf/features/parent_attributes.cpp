#include "crf/features/parent_attributes.h"

#include <algorithm>

#include "crf/features/word_forms.h"

namespace suitei::crf {

Range tokens_around(Range parent, std::size_t overhang, std::size_t count) {
  return {parent.begin - std::min(parent.begin, overhang), std::min(parent.end + overhang, count)};
}

std::vector<std::string> parent_attributes(const Sequence& sequence, Range parent,
                                           std::string_view type, std::size_t t) {
  const auto word = [&](std::size_t at) { return folded(sequence.columns().at(at, 0)); };
  // Before or after the parent; or else its first, last, only or an inner token.
  char place = "IEBS"[(t == parent.begin ? 2 : 0) + (t + 1 == parent.end ? 1 : 0)];
  if (t < parent.begin || t >= parent.end) place = t < parent.begin ? '<' : '>';
  const auto named = [&](std::string name, std::string_view value) {
    return name.append({'=', place, '|'}).append(value);
  };
  constexpr std::size_t longest = 6;
  std::string shapes;
  for (std::size_t at = parent.begin; at < std::min(parent.end, parent.begin + longest); ++at)
    shapes.append(shape_of(sequence.columns().at(at, 0))) += ' ';
  return {named("parent", type),
          named("parent_shapes", shapes),
          named("parent_capitals",
                std::ranges::count(shapes, 'A') == std::ranges::count(shapes, ' ') ? "all" : "not"),
          named("parent_size", std::to_string(std::min(parent.size(), longest))),
          named("parent|lower", word(t)),
          named("parent|shape", std::string(type) + '|' + shape_of(sequence.columns().at(t, 0))),
          named("parent_first", word(parent.begin)),
          named("parent_last", word(parent.end - 1))};
}

}  // namespace suitei::crf
