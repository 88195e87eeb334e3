#include "crf/features/view_table.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/memory.h"
#include "crf/features/builtin.h"
#include "crf/features/resources.h"
#include "crf/features/word_forms.h"

namespace suitei::crf {
namespace {

using BoundaryBuffer = std::array<char, 32>;

/// The stand-in for a token `distance` before the first (negative) or after the last.
std::string_view boundary_text(std::ptrdiff_t distance, bool wapiti, BoundaryBuffer& buffer) {
  buffer = {'_', wapiti ? 'x' : 'B', distance < 0 ? '-' : '+', '#'};
  if (wapiti && std::abs(distance) > 4) return {buffer.data(), 4};
  return {buffer.data(), std::to_chars(&buffer[3], buffer.end(), std::abs(distance)).ptr};
}

char* write_transformed(const View& view, std::string_view text, char* out) {
  switch (view.transform) {
    case Transform::fold:
      return write_folded(text, out);
    case Transform::shape:
      return write_shape(text, out);
    case Transform::long_shape:
      return write_long_shape(text, out);
    case Transform::prefix:
      return write_folded(first_characters(text, view.length), out);
    case Transform::suffix:
      return write_folded(last_characters(text, view.length), out);
    case Transform::test:
      text = view.expression->matches(text) ? "true" : "false";
      break;
    case Transform::match:
      text = view.expression->find(text);
      break;
    case Transform::look_up:
    case Transform::none:
      break;
  }
  if (!view.lower) return out + text.copy(out, text.size());
  for (const char c : text) *out++ = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return out;
}

/// Whether any word that these tokens' built-in features read needs composing; mostly none does.
bool has_decomposed_words(const TemplateRules& rules, const Sequence& sequence, Range tokens) {
  if (rules.syntax != FeatureTemplate::Syntax::builtin) return false;
  const TokenTexts& columns = sequence.columns();
  constexpr std::size_t reach = builtin_reach;
  const std::size_t end = std::min(tokens.end + reach, sequence.size());
  for (std::size_t t = std::max(tokens.begin, reach) - reach; t < end; ++t) {
    if (columns.count(t) > 0 && may_be_decomposed(columns.at(t, 0))) return true;
  }
  return false;
}

}  // namespace

void grow_bytes(std::string& bytes, std::size_t size) {
  size += size / 2;
  if (size > std::size_t{1} << 28U) {
    require_memory(2.0 * static_cast<double>(size), "making the attributes of one sequence",
                   "check that blank lines separate the sequences");
  }
  bytes.resize(size);
}

void ViewTable::append(const View& view, std::string_view text, bool transformed) {
  if (transformed && view.transform == Transform::look_up)
    text = resources_->sources[view.source]->look_up(text, view.length);
  const std::size_t start = starts_.back();
  make_room(bytes_, start + word_form_growth * text.size() + 2 * TemplateRules::padding);
  char* out = &bytes_[start];
  const std::size_t size =
      transformed ? write_transformed(view, text, out) - out : text.copy(out, text.size());
  starts_.push_back(start + size);
  longest_ = std::max(longest_, size);
}

void ViewTable::append_at(const TemplateRules& rules, const View& view, const Sequence& sequence,
                          std::ptrdiff_t t, bool compose) {
  const std::ptrdiff_t size = std::ssize(sequence);
  if (view.position) t = *view.position < 0 ? size + *view.position : *view.position - 1;
  if (t < 0 || t >= size) {
    const bool wapiti = rules.syntax == FeatureTemplate::Syntax::wapiti;
    BoundaryBuffer buffer;
    return append(view, boundary_text(t < 0 ? t : t - size + 1, wapiti, buffer), wapiti);
  }
  const TokenTexts& columns = sequence.columns();
  const std::string_view text = view.column < columns.count(t) ? columns.at(t, view.column) : "";
  if (compose && view.column == 0 && may_be_decomposed(text)) {
    append(view, composed(text), true);
  } else {
    append(view, text, true);
  }
}

void ViewTable::fill(const TemplateRules& rules, const Sequence& sequence, Range tokens) {
  starts_.assign(1, 0);
  origins_.clear();
  longest_ = 0;
  const bool compose = has_decomposed_words(rules, sequence, tokens);
  for (std::size_t v = 0; v < rules.views.size(); ++v) {
    const auto [first, last] = rules.reaches[v];
    origins_.push_back(std::ssize(starts_) - 1 - first);
    const auto end = static_cast<std::ptrdiff_t>(tokens.end) + last;
    for (auto t = static_cast<std::ptrdiff_t>(tokens.begin) + first; t < end; ++t) {
      append_at(rules, rules.views[v], sequence, t, compose);
    }
  }
}

std::string_view ViewTable::text(const TemplateRules& rules, std::size_t view,
                                 const Sequence& sequence, std::ptrdiff_t position) {
  starts_.assign(1, 0);
  append_at(rules, rules.views[view], sequence, position,
            rules.syntax == FeatureTemplate::Syntax::builtin);
  return {bytes_.data(), starts_.back()};
}

}  // namespace suitei::crf
