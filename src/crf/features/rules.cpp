#include "crf/features/rules.h"

#include <algorithm>
#include <utility>

#include "crf/features/attribute_list.h"

namespace suitei::crf {

void TemplateRules::begin_rule(std::uint8_t pairing, std::string description) {
  const auto next = static_cast<std::uint32_t>(pieces.size());
  rules.push_back({next, next, pairing});
  descriptions.push_back(std::move(description));
}

void TemplateRules::add_literal(std::string_view literal) {
  const auto begin = static_cast<std::uint32_t>(literals.size() - padding);
  literals.insert(begin, literal);
  pieces.push_back({begin, static_cast<std::uint32_t>(literal.size())});
  ++rules.back().last_piece;
}

void TemplateRules::add_piece(std::string_view literal, const View& view, int offset) {
  const auto [entry, is_new] = view_numbers_.try_emplace(view, views.size());
  if (is_new) {
    views.push_back(view);
    reaches.push_back({offset, offset});
  }
  Reach& reach = reaches[entry->second];
  reach = {std::min(reach.first, offset), std::max(reach.last, offset)};
  columns = std::max(columns, view.column + 1);
  add_literal(literal);
  pieces.back().view = entry->second;
  pieces.back().offset = offset;
}

std::uint8_t pairing_of(std::string_view line) {
  if (line.starts_with('U') || line.starts_with('u')) return pairs_with_label;
  if (line.starts_with('B') || line.starts_with('b')) return pairs_with_transition;
  return line.starts_with('*') ? pairs_with_label | pairs_with_transition : 0;
}

}  // namespace suitei::crf
