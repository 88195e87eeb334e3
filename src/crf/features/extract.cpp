#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/string_table.h"
#include "crf/attribute_list.h"
#include "crf/features/rules.h"
#include "crf/features/view_table.h"
#include "crf/sequence_error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

/// Copying a fixed size needs no call and no branch that depends on the length. Both sides must
/// have TemplateRules::padding bytes.
char* copy_padded(std::string_view text, char* out) {
  std::memcpy(out, text.data(), TemplateRules::padding);
  if (text.size() > TemplateRules::padding) [[unlikely]] {
    std::memcpy(out, text.data(), text.size());
  }
  return out + text.size();
}

[[noreturn]] void refuse_missing_column(const TemplateRules& rules, const Sequence& sequence,
                                        std::size_t token) {
  const std::size_t count = sequence.columns().count(token);
  const auto piece = std::ranges::find_if(rules.pieces, [&](const Piece& candidate) {
    return candidate.view != Piece::no_view && rules.views[candidate.view].column >= count;
  });
  const auto rule =
      std::ranges::upper_bound(rules.rules, piece - rules.pieces.begin(), {}, &Rule::last_piece);
  throw token_error(
      sequence, token,
      fmt::format("{} reads column {}, but the token has {} column{} besides its label",
                  rules.descriptions[rule - rules.rules.begin()], rules.views[piece->view].column,
                  count, count == 1 ? "" : "s"),
      count == 0 ? "a template needs columns, not only ready-made attributes"
                 : "columns count from 0, and a template cannot read the label");
}

/// The rules that apply to these tokens, once it is known that they have the columns.
const TemplateRules& rules_for(const TemplateRules& rules, const Sequence& sequence, Range tokens) {
  std::size_t most = 0;
  for (std::size_t t = tokens.begin; t < tokens.end; ++t) {
    const std::size_t count = sequence.columns().count(t);
    if (count < rules.columns) refuse_missing_column(rules, sequence, t);
    if (count > limits::crf_columns) {
      throw token_error(sequence, t,
                        fmt::format("found more than {} columns", limits::crf_columns));
    }
    most = std::max(most, count);
  }
  if (rules.syntax != FeatureTemplate::Syntax::builtin || most == 0) return rules;
  thread_local TemplateRules builtin = builtin_rules(0);
  if (builtin.columns != most) builtin = builtin_rules(most);
  return builtin;
}

/// Appends to an AttributeList, all but the hashes.
class AttributeWriter {
 public:
  explicit AttributeWriter(AttributeList& out) : out_(out) {}

  void add(std::string_view name, double value, std::uint8_t pairing) {
    if (used_ + name.size() > out_.bytes.size()) make_room(out_.bytes, used_ + name.size());
    name.copy(out_.bytes.data() + used_, name.size());
    add_item(name.size(), value, no_rule, pairing);
  }

  /// `excluded` holds the pairings of rules to leave out.
  void expand(const TemplateRules& rules, const ViewTable& views, std::ptrdiff_t position,
              std::uint8_t excluded) {
    const char* literals = rules.literals.data();
    const Piece* pieces = rules.pieces.data();
    std::uint16_t number = 0;
    for (const Rule rule : rules.rules) {
      const std::size_t room =
          rules.literals.size() + (rule.last_piece - rule.first_piece) * views.longest();
      if (used_ + room > out_.bytes.size()) make_room(out_.bytes, used_ + room);
      char* const begin = out_.bytes.data() + used_;
      char* end = begin;
      for (std::uint32_t p = rule.first_piece; p < rule.last_piece; ++p) {
        const Piece piece = pieces[p];
        end = copy_padded({literals + piece.literal_begin, piece.literal_size}, end);
        if (piece.view == Piece::no_view) break;
        end = copy_padded(views.at(piece.view, position + piece.offset), end);
      }
      if ((rule.pairing & excluded) == 0) add_item(end - begin, 1, number, rule.pairing);
      ++number;
    }
  }

 private:
  void add_item(std::size_t size, double value, std::uint16_t rule, std::uint8_t pairing) {
    if (size > UINT32_MAX) throw InputError("an attribute's name is longer than 4 GiB");
    AttributeList::Item& item = out_.items.emplace_back();
    item.begin = used_;
    item.size = size;
    item.value = value;
    item.rule = rule;
    item.pairing = pairing;
    used_ += size;
  }

  AttributeList& out_;
  std::size_t used_ = 0;
};

}  // namespace

void extract_attributes(const FeatureTemplate& features, const Sequence& sequence, Range tokens,
                        AttributeList& out) {
  const TemplateRules& rules = rules_for(features.rules(), sequence, tokens);
  thread_local ViewTable thread_views;
  ViewTable& views = thread_views;
  views.fill(rules, sequence, tokens);
  const TokenTexts& columns = sequence.columns();
  const TokenTexts& ready = sequence.attributes();
  out.items.clear();
  out.items.reserve(tokens.size() * rules.rules.size());
  out.token_starts.assign(1, 0);
  AttributeWriter writer(out);
  for (std::size_t t = tokens.begin; t < tokens.end; ++t) {
    // At the first token Wapiti numbers a bigram observation, though it does nothing; CRF++ does
    // not.
    const bool no_bigrams = t == 0 && rules.syntax == FeatureTemplate::Syntax::crfpp;
    if (columns.count(t) > 0 || rules.syntax != FeatureTemplate::Syntax::builtin) {
      writer.expand(rules, views, static_cast<std::ptrdiff_t>(t - tokens.begin),
                    no_bigrams ? pairs_with_transition : 0);
    }
    for (std::size_t i = 0; rules.columns_are_attributes() && i < columns.count(t); ++i) {
      const std::string_view name = columns.at(t, i);
      writer.add(name, 1, std::max(pairing_of(name), pairs_with_label));
    }
    for (std::size_t i = 0, count = ready.count(t); i < count; ++i) {
      writer.add(ready.at(t, i), sequence.value(t, i), pairs_with_label);
    }
    out.token_starts.push_back(out.items.size());
  }
  // Hashing a name just after writing it in pieces would stall on store forwarding.
  for (AttributeList::Item& item : out.items) item.hash = hash_string(out.name(item));
}

void extract_attributes(const FeatureTemplate& features, const Sequence& sequence,
                        AttributeList& out) {
  extract_attributes(features, sequence, {0, sequence.size()}, out);
}

}  // namespace suitei::crf
