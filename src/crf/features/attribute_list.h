#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "crf/features/feature_source.h"
#include "suitei/crf/feature_template.h"
#include "suitei/crf/sequence.h"

namespace suitei::crf {

/// What an attribute is paired with in training; the bits combine.
inline constexpr std::uint8_t pairs_with_label = 1;
inline constexpr std::uint8_t pairs_with_transition = 2;

/// The rule number of ready-made attributes.
inline constexpr std::uint16_t no_rule = UINT16_MAX;

/// The attributes of one sequence, token by token. Reuse it, to keep its memory.
struct AttributeList {
  struct Item {
    std::size_t begin;
    std::uint32_t size;
    /// hash_string() of the name.
    std::uint32_t hash;
    double value;
    std::uint16_t rule;
    std::uint8_t pairing;
  };

  [[nodiscard]] std::string_view name(const Item& item) const {
    return {bytes.data() + item.begin, item.size};
  }

  /// The names, and then room for more.
  std::string bytes;
  std::vector<Item> items;
  /// Token t has items[token_starts[t], token_starts[t + 1]).
  std::vector<std::size_t> token_starts;
};

/// Which of a template's attributes are wanted. Some depend on what is learnt from the whole of the
/// training data, and so can be added to a corpus only when training starts.
enum class Stage : std::uint8_t { all, fixed, learnt };

[[nodiscard]] inline bool is_in_stage(const FeatureSource& source, Stage stage) {
  return stage == Stage::all || source.depends_on_labels() == (stage == Stage::learnt);
}

/// What a template's sources make of one whole sequence. Reuse it, to keep its memory.
struct SourceFeatures {
  void assign(const FeatureTemplate& features, const Sequence& sequence, Stage stage = Stage::all);

  /// By source: tokens that have only attributes.
  std::vector<Sequence> attributes;
  /// Those of all the sources, side by side.
  DenseRows dense;
};

/// Replaces `out` by the sparse attributes of each token: the template's, the ready-made ones and
/// the sources'. Plain transitions are no attribute. Throws InputError if a token lacks a column.
void extract_attributes(const FeatureTemplate& features, const Sequence& sequence,
                        AttributeList& out, Stage stage = Stage::all);

/// The same for some of the tokens, so that a long sequence can be taken in pieces. The first of
/// them is token 0 of `out`. `sourced` is SourceFeatures::attributes.
void extract_attributes(const FeatureTemplate& features, const Sequence& sequence, Range tokens,
                        AttributeList& out, Stage stage = Stage::all,
                        std::span<const Sequence> sourced = {});

/// How a message names a rule, such as "template:12 (B01:%x[0,0])".
[[nodiscard]] std::string describe_rule(const FeatureTemplate& features, std::uint16_t rule);

}  // namespace suitei::crf
