#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "crf/features/attribute_list.h"
#include "crf/features/wapiti_expression.h"
#include "suitei/crf/feature_template.h"

namespace suitei::crf {

/// What is made of a token's text before it goes into an attribute.
enum class Transform : std::uint8_t {
  none,
  fold,
  shape,
  long_shape,
  prefix,
  suffix,
  test,
  match,
  look_up,  ///< In a FeatureSource.
};

/// One text for each token. It is worked out once, however many rules read it.
struct View {
  std::size_t column = 0;
  Transform transform = Transform::none;
  /// The characters in a prefix or suffix, or the detail that a source is asked for.
  int length = 0;
  /// For a look-up: an index into Resources::sources.
  std::size_t source = 0;
  const WapitiExpression* expression = nullptr;
  /// Whether ASCII letters of the result are lower-cased.
  bool lower = false;
  /// If set, every token reads this one: 1 is the first and -1 the last.
  std::optional<int> position = {};

  auto operator<=>(const View&) const = default;
};

/// A fixed text, followed by a view of a nearby token.
struct Piece {
  static constexpr std::uint32_t no_view = UINT32_MAX;

  std::uint32_t literal_begin = 0;
  std::uint32_t literal_size = 0;
  std::uint32_t view = no_view;
  std::int32_t offset = 0;
};

/// Makes one attribute at each token by joining pieces.
struct Rule {
  std::uint32_t first_piece = 0;
  std::uint32_t last_piece = 0;
  std::uint8_t pairing = 0;
};

/// A template of any syntax, compiled.
class TemplateRules {
 public:
  /// So many bytes may be read from the start of any literal, so short ones are copied in one step.
  static constexpr std::size_t padding = 16;

  /// The offsets at which a view is read.
  struct Reach {
    int first = 0;
    int last = 0;
  };

  TemplateRules(FeatureTemplate::Syntax syntax, std::string_view text)
      : syntax(syntax), text(text) {}

  /// The next two calls add pieces to this rule.
  void begin_rule(std::uint8_t pairing, std::string description);
  void add_literal(std::string_view literal);
  void add_piece(std::string_view literal, const View& view, int offset);

  /// Wapiti without patterns takes each column as an attribute, and any number of them.
  [[nodiscard]] bool columns_are_attributes() const {
    return syntax == FeatureTemplate::Syntax::wapiti && text.empty();
  }

  /// The pairings of the rules that make nothing at this token. At the first, a bigram has no
  /// effect; Wapiti still numbers it, and CRF++ does not.
  [[nodiscard]] std::uint8_t excluded_at(std::size_t token) const {
    return token == 0 && syntax == FeatureTemplate::Syntax::crfpp ? pairs_with_transition : 0;
  }

  FeatureTemplate::Syntax syntax;
  std::string text;
  /// See BuiltinSet; false for a template.
  bool adapts_to_data = false;
  std::size_t columns = 0;
  /// The bigram lines that read no column, and how often each occurs.
  std::map<std::string, int, std::less<>> transition_lines;

  std::vector<Rule> rules;
  std::vector<std::string> descriptions;
  std::vector<Piece> pieces;
  std::string literals = std::string(padding, '\0');
  std::vector<View> views;
  std::vector<Reach> reaches;
  std::map<std::string, WapitiExpression, std::less<>> expressions;

 private:
  std::map<View, std::uint32_t> view_numbers_;
};

/// The pairs_with_ bits that the first letter of a template line or Wapiti observation stands for;
/// 0 if it is none of U, B and *.
[[nodiscard]] std::uint8_t pairing_of(std::string_view line);

/// Whether `text` uses anything that only Wapiti has.
[[nodiscard]] bool needs_wapiti_syntax(std::string_view text);

/// Compiles `rules.text`, a CRF++ template or Wapiti patterns. Throws InputError.
void compile_template(TemplateRules& rules, std::string_view source);

}  // namespace suitei::crf
