#include "crf/formats/read_options.h"

#include <algorithm>

#include "base/text.h"
#include "crf/formats/format.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

constexpr const char* label_field_key = "label_field";
constexpr const char* unknown_label_key = "unknown_label";
constexpr const char* label_separator_key = "label_separator";

bool reads_no_columns(const Model& model) {
  const FeatureTemplate::Syntax syntax = model.feature_template().syntax();
  return syntax == FeatureTemplate::Syntax::none ||
         (syntax == FeatureTemplate::Syntax::builtin && model.columns() == 0);
}

std::string remembered(const ReadOptions& options, const char* key) {
  if (!options.model) return {};
  const auto found = options.model->metadata().find(key);
  return found == options.model->metadata().end() ? std::string() : found->second;
}

}  // namespace

Format format_of(const std::filesystem::path& path, const ReadOptions& options) {
  if (options.format) return *options.format;
  std::string name = ascii_lower(path.filename().string());
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  for (std::size_t index = 0; index < names_of(Format{}).size(); ++index) {
    const std::string_view ending = traits_of(static_cast<Format>(index)).ending;
    if (!ending.empty() && name.ends_with(ending)) return static_cast<Format>(index);
  }
  return options.model && reads_no_columns(*options.model) ? Format::crfsuite : Format::columns;
}

ReadOptions complete_options(ReadOptions options, Format format, std::string_view file) {
  check(options.list());
  if (options.allowed_column && !traits_of(format).has_allowed_column) {
    throw InvalidArgument("only column files can have a column of allowed labels");
  }
  if (options.model && reads_no_columns(*options.model) && !traits_of(format).ready_made) {
    throw InputError({file}, "the model has no template, so it cannot read columns",
                     "give it the attributes that it was trained on, with --format crfsuite");
  }
  if (const std::string field = remembered(options, label_field_key);
      !options.label_field && !field.empty()) {
    options.label_field = parse_label_field(field);
  }
  if (options.unknown_label.empty()) options.unknown_label = remembered(options, unknown_label_key);
  if (options.label_separator.empty()) {
    options.label_separator = remembered(options, label_separator_key);
  }
  return options;
}

FeatureTemplate default_template(std::span<const std::filesystem::path> paths,
                                 const ReadOptions& options) {
  const auto ready_made = [&](const auto& path) {
    return traits_of(format_of(path, options)).ready_made;
  };
  using enum FeatureTemplate::Syntax;
  return {std::ranges::all_of(paths, ready_made) ? none : builtin, {}};
}

Model remember_reading(Model model, std::span<const std::filesystem::path> paths,
                       const ReadOptions& options) {
  const auto has_field = [&](const auto& path) {
    return traits_of(format_of(path, options)).has_label_field;
  };
  if (options.label_field || std::ranges::any_of(paths, has_field)) {
    const LabelField field = options.label_field.value_or(LabelField::upos);
    model = model.with_metadata(label_field_key, std::string(to_string(field)));
  }
  if (!options.unknown_label.empty()) {
    model = model.with_metadata(unknown_label_key, options.unknown_label);
  }
  if (!options.label_separator.empty()) {
    model = model.with_metadata(label_separator_key, options.label_separator);
  }
  return model;
}

}  // namespace suitei::crf
