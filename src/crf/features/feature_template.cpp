#include "suitei/crf/feature_template.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "crf/features/attribute_list.h"
#include "crf/features/builtin.h"
#include "crf/features/resources.h"
#include "io/text/scanning.h"
#include "io/text/text_reader.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

void check_template_size(std::string_view text, std::string_view source) {
  if (text.size() <= limits::template_bytes) return;
  throw InputError({source},
                   fmt::format("the template is larger than {} MiB", limits::template_bytes >> 20U),
                   "check that this is the template and not the data");
}

/// A macro whose percent sign is full-width or missing would make a rule that reads nothing.
void refuse_broken_macros(std::string_view text, std::string_view source) {
  for (Location line{source, 1}; !text.empty(); ++line.line) {
    const std::string_view rule = line.excerpt = trim_start(take_line(text));
    const auto has = [&](std::string_view part) {
      return rule.find(part) != std::string_view::npos;
    };
    const bool lacks_sign = has("％") || (!has("%") && has(","));
    if (!rule.starts_with('#') && lacks_sign &&
        (has("x[") || has("ｘ") || (has("％") && (has("[") || has("［"))))) {
      throw InputError(line, "a macro must start with an ASCII '%', not a full-width one",
                       "write it as %x[offset,column], in half-width characters");
    }
  }
}

}  // namespace

FeatureTemplate::FeatureTemplate() : FeatureTemplate(Syntax::builtin, {}) {}

FeatureTemplate::FeatureTemplate(Syntax syntax, std::string_view text, std::string_view source)
    : resources_(std::make_shared<const Resources>()) {
  check_template_size(text, source);
  const BuiltinSet* builtin = syntax == Syntax::builtin ? find_builtin_set(text) : nullptr;
  if (syntax == Syntax::builtin && builtin == nullptr) {
    throw InputError(
        {source}, fmt::format("version '{}' of the built-in features is unknown", printable(text)),
        "a newer suitei may have made this model");
  }
  const auto rules =
      std::make_shared<TemplateRules>(syntax, builtin != nullptr ? builtin->name : text);
  rules->adapts_to_data = builtin != nullptr && builtin->adapts_to_data;
  if (syntax == Syntax::crfpp || syntax == Syntax::wapiti) compile_template(*rules, source);
  rules_ = rules;
}

FeatureTemplate FeatureTemplate::parse(std::string_view text, std::string_view source) {
  refuse_broken_macros(text, source);
  FeatureTemplate result(needs_wapiti_syntax(text) ? Syntax::wapiti : Syntax::crfpp, text, source);
  if (result.rules().rules.empty() && !result.has_transitions()) {
    throw InputError({source}, "the template has no rules",
                     "write one on each line, such as U00:%x[0,0] for the word and B for "
                     "transitions between labels");
  }
  return result;
}

FeatureTemplate FeatureTemplate::load(const std::filesystem::path& path,
                                      std::string_view encoding) {
  io::TextReader reader(path, encoding);
  std::string text;
  for (io::TextBlock block; reader.read(block, std::size_t{1} << 16U);) {
    text += block.text;
    check_template_size(text, reader.name());
  }
  return parse(text, reader.name());
}

FeatureTemplate::Syntax FeatureTemplate::syntax() const { return rules_->syntax; }

const std::string& FeatureTemplate::text() const { return rules_->text; }

std::size_t FeatureTemplate::columns() const { return rules_->columns; }

bool FeatureTemplate::has_transitions() const {
  return syntax() == Syntax::none || syntax() == Syntax::builtin ||
         !rules_->transition_lines.empty();
}

FeatureTemplate FeatureTemplate::with_resources(Resources resources) const {
  FeatureTemplate result = *this;
  result.resources_ = std::make_shared<const Resources>(std::move(resources));
  return result;
}

void Resources::set_source(SourcePointer source) {
  const auto old = std::ranges::find(sources, source->name(), &FeatureSource::name);
  (old == sources.end() ? sources.emplace_back() : *old) = std::move(source);
}

std::vector<std::string> Resources::dense_attributes() const {
  std::vector<std::string> names;
  for (const SourcePointer& source : sources) {
    for (std::size_t column = 0; column < source->dense_width(); ++column)
      names.push_back(source->dense_attribute(column));
  }
  return names;
}

std::size_t Resources::dense_width() const {
  std::size_t width = 0;
  for (const SourcePointer& source : sources) width += source->dense_width();
  return width;
}

std::string describe_rule(const FeatureTemplate& features, std::uint16_t rule) {
  if (rule == no_rule) return "the ready-made attributes";
  if (features.syntax() == FeatureTemplate::Syntax::builtin) return "one of the built-in features";
  return features.rules().descriptions.at(rule);
}

}  // namespace suitei::crf
