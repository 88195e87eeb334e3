#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/option.h"

namespace suitei::crf {

using suitei::to_string;

class TemplateRules;
struct Resources;

/// Files that tell the built-in features more about words. All that they hold goes into the model.
struct TextOptions {
  std::vector<std::string> lexicon = {};
  std::string clusters = {};
  std::string vectors = {};
  int max_vectors = 100'000;

  [[nodiscard]] Options list() {
    return {
        {"lexicon", &lexicon,
         "A list of names, each perhaps with a type, as text, CSV or spaCy's patterns; may be "
         "repeated"},
        {"clusters", &clusters, "Brown clusters: a path, a word and a count on each line"},
        {"vectors", &vectors, "Word vectors, as word2vec or GloVe text"},
        {"max_vectors", &max_vectors, "How many distinct vectors to keep, from the top of the file",
         above(0)},
    };
  }
};

/// The rules that turn a token's columns into attributes. A model keeps the template it was
/// trained with. A token's ready-made attributes are used as well, whatever the template.
/// Immutable, cheap to copy and safe to share between threads.
class FeatureTemplate {
 public:
  enum class Syntax {
    none,     ///< Ready-made attributes and label transitions only.
    builtin,  ///< Word window, affixes, shape and further columns, for any script.
    crfpp,
    wapiti,
  };

  /// The built-in features.
  FeatureTemplate();

  /// Reads `text` in the given syntax; for `none` and `builtin` it is what text() gave, or empty.
  /// Throws InputError naming `source` and the line.
  FeatureTemplate(Syntax syntax, std::string_view text, std::string_view source = "template");

  /// Reads a CRF++ template or Wapiti patterns, whichever `text` is.
  [[nodiscard]] static FeatureTemplate parse(std::string_view text,
                                             std::string_view source = "template");
  [[nodiscard]] static FeatureTemplate load(const std::filesystem::path& path,
                                            std::string_view encoding = {});

  /// The built-in features with these files read in. Throws InputError naming the file and line,
  /// and InvalidArgument for another template.
  [[nodiscard]] FeatureTemplate with(TextOptions options, std::string_view encoding = {}) const;

  /// With text(), rebuilds the rules.
  [[nodiscard]] Syntax syntax() const;
  [[nodiscard]] const std::string& text() const;

  /// The fewest columns that a token needs.
  [[nodiscard]] std::size_t columns() const;

  /// Whether pairs of adjacent labels get weights of their own (the bare `B` line).
  [[nodiscard]] bool has_transitions() const;

  /// For the library's own use.
  [[nodiscard]] const TemplateRules& rules() const { return *rules_; }
  [[nodiscard]] const Resources& resources() const { return *resources_; }
  [[nodiscard]] FeatureTemplate with_resources(Resources resources) const;

 private:
  std::shared_ptr<const TemplateRules> rules_;
  std::shared_ptr<const Resources> resources_;
};

[[nodiscard]] inline Names names_of(FeatureTemplate::Syntax /*kind*/) {
  static constexpr std::string_view names[]{"none", "builtin", "crfpp", "wapiti"};
  return names;
}
[[nodiscard]] inline FeatureTemplate::Syntax parse_template_syntax(std::string_view name) {
  return from_string<FeatureTemplate::Syntax>("the template syntax", name);
}

}  // namespace suitei::crf
