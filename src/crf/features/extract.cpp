#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/string_table.h"
#include "crf/features/attribute_list.h"
#include "crf/features/builtin.h"
#include "crf/features/resources.h"
#include "crf/features/view_table.h"
#include "crf/text/sequence_error.h"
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
const TemplateRules& rules_for(const FeatureTemplate& features, const Sequence& sequence,
                               Range tokens, Stage stage) {
  const TemplateRules& rules = features.rules();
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
  thread_local std::vector<std::pair<BuiltinVariant, TemplateRules>> compiled;
  const BuiltinVariant variant = builtin_variant(features, most, is_by_characters(sequence), stage);
  for (const auto& [known, known_rules] : compiled) {
    if (known == variant) return known_rules;
  }
  constexpr std::size_t most_kept = 16;
  if (compiled.size() == most_kept) compiled.clear();
  return compiled.emplace_back(variant, builtin_rules(features, variant)).second;
}

/// Fills an AttributeList, token by token.
class AttributeWriter {
 public:
  /// There will be at most `most` attributes.
  AttributeWriter(AttributeList& out, std::size_t most) : out_(out) {
    out.items.resize(most);
    out.token_starts.assign(1, 0);
    next_ = out.items.data();
  }

  void add_ready_made(const Sequence& sequence, std::size_t token) {
    const TokenTexts& names = sequence.attributes();
    std::size_t begin = copy_texts(names, token);
    for (std::size_t i = 0, count = names.count(token); i < count; ++i) {
      const std::uint32_t size = names.at(token, i).size();
      *next_++ = {begin, size, 0, sequence.value(token, i), no_rule, pairs_with_label};
      begin += size;
    }
  }

  void add_columns(const TokenTexts& columns, std::size_t token) {
    std::size_t begin = copy_texts(columns, token);
    for (std::size_t i = 0; i < columns.count(token); ++i) {
      const std::string_view name = columns.at(token, i);
      const std::uint8_t pairing = std::max(pairing_of(name), pairs_with_label);
      *next_++ = {begin, static_cast<std::uint32_t>(name.size()), 0, 1, no_rule, pairing};
      begin += name.size();
    }
  }

  /// `excluded` holds the pairings of rules to leave out.
  void expand(const TemplateRules& rules, const ViewTable& views, std::ptrdiff_t position,
              std::uint8_t excluded) {
    reserve(rules.literals.size() + rules.pieces.size() * views.longest());
    // Locals, since for all the compiler knows, writing a char could change any member.
    const ViewTable::Texts texts = views.texts();
    const char* const literals = rules.literals.data();
    const Piece* const pieces = rules.pieces.data();
    char* const bytes = out_.bytes.data();
    char* end = bytes + used_;
    AttributeList::Item* item = next_;
    std::uint16_t number = 0;
    for (const Rule rule : rules.rules) {
      const std::size_t begin = end - bytes;
      for (std::uint32_t p = rule.first_piece; p < rule.last_piece; ++p) {
        const Piece piece = pieces[p];
        end = copy_padded({literals + piece.literal_begin, piece.literal_size}, end);
        if (piece.view == Piece::no_view) break;
        end = copy_padded(texts.at(piece.view, position + piece.offset), end);
      }
      const auto size = static_cast<std::uint32_t>(end - bytes - begin);
      *item = {begin, size, 0, 1, number++, rule.pairing};
      item += (rule.pairing & excluded) == 0 ? 1 : 0;
    }
    next_ = item;
    used_ = end - bytes;
  }

  void end_token() { out_.token_starts.push_back(next_ - out_.items.data()); }

  /// Hashing a name just after writing it in pieces would stall on store forwarding.
  void finish() {
    out_.items.resize(out_.token_starts.back());
    for (AttributeList::Item& item : out_.items) item.hash = hash_string(out_.name(item));
  }

 private:
  void reserve(std::size_t bytes) {
    if (bytes > UINT32_MAX) throw InputError("the attributes of one token would pass 4 GiB");
    make_room(out_.bytes, used_ + bytes);
  }

  /// Copies all of a token's texts, which lie end to end, and returns where they begin.
  std::size_t copy_texts(const TokenTexts& texts, std::size_t token) {
    if (texts.count(token) == 0) return used_;
    const std::string_view last = texts.at(token, texts.count(token) - 1);
    const std::string_view all(texts.at(token, 0).data(), last.data() + last.size());
    reserve(all.size());
    all.copy(out_.bytes.data() + used_, all.size());
    return std::exchange(used_, used_ + all.size());
  }

  AttributeList& out_;
  AttributeList::Item* next_;
  std::size_t used_ = 0;
};

}  // namespace

void SourceFeatures::assign(const FeatureTemplate& features, const Sequence& sequence,
                            Stage stage) {
  const Resources& resources = features.resources();
  attributes.resize(resources.sources.size());
  dense.width = stage == Stage::learnt ? 0 : resources.dense_width();
  dense.clear();
  dense.values.assign(dense.width * sequence.size(), 0);
  for (std::size_t i = 0, column = 0; i < attributes.size(); ++i) {
    const FeatureSource& source = *resources.sources[i];
    attributes[i].clear();
    if (sequence.empty() || !is_in_stage(source, stage)) continue;
    source.add_attributes(sequence, attributes[i]);
    source.write_rows(sequence, dense.values.data() + column, dense.width);
    column += source.dense_width();
  }
}

void extract_attributes(const FeatureTemplate& features, const Sequence& sequence, Range tokens,
                        AttributeList& out, Stage stage, std::span<const Sequence> sourced) {
  const TemplateRules& rules = rules_for(features, sequence, tokens, stage);
  thread_local ViewTable thread_views;
  ViewTable& views = thread_views;
  views.use(features.resources());
  views.fill(rules, sequence, tokens);
  const TokenTexts& columns = sequence.columns();
  const bool bare_columns = rules.columns_are_attributes();
  std::size_t most = tokens.size() * rules.rules.size();
  for (std::size_t t = tokens.begin; t < tokens.end; ++t) {
    most += sequence.attributes().count(t) + (bare_columns ? columns.count(t) : 0);
    for (const Sequence& more : sourced) most += more.attributes().count(t);
  }
  AttributeWriter writer(out, most);
  for (std::size_t t = tokens.begin; t < tokens.end; ++t) {
    if (columns.count(t) > 0 || rules.syntax != FeatureTemplate::Syntax::builtin) {
      writer.expand(rules, views, static_cast<std::ptrdiff_t>(t - tokens.begin),
                    rules.excluded_at(t));
    }
    if (bare_columns) writer.add_columns(columns, t);
    writer.add_ready_made(sequence, t);
    for (const Sequence& more : sourced) writer.add_ready_made(more, t);
    writer.end_token();
  }
  writer.finish();
}

void extract_attributes(const FeatureTemplate& features, const Sequence& sequence,
                        AttributeList& out, Stage stage) {
  thread_local SourceFeatures sourced;
  sourced.assign(features, sequence, stage);
  extract_attributes(features, sequence, {0, sequence.size()}, out, stage, sourced.attributes);
}

}  // namespace suitei::crf
