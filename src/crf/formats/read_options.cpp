#include "crf/formats/read_options.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "crf/features/resources.h"
#include "crf/formats/format.h"
#include "io/text/scanning.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

constexpr const char* label_field_key = "label_field";
constexpr const char* unknown_label_key = "unknown_label";
constexpr const char* label_separator_key = "label_separator";
constexpr const char* label_names_key = "label_names";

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
    for (std::string_view endings = traits_of(static_cast<Format>(index)).ending;
         !endings.empty();) {
      if (name.ends_with(take_until(endings, ' '))) return static_cast<Format>(index);
    }
  }
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) return Format::brat;
  if (options.model && !options.labelled &&
      options.model->feature_template().resources().tokenizer) {
    return Format::text;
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
    options.label_field = from_string<LabelField>("the label field", field);
  }
  if (options.unknown_label.empty()) options.unknown_label = remembered(options, unknown_label_key);
  if (options.label_separator.empty()) {
    options.label_separator = remembered(options, label_separator_key);
  }
  if (options.label_names.size() <= 1) {
    const std::string names =
        options.label_names.empty() ? remembered(options, label_names_key) : options.label_names[0];
    options.label_names.clear();
    for (std::string_view rest = names; !rest.empty();) {
      options.label_names.emplace_back(trim_end(trim_start(take_until(rest, ','))));
    }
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
  if (!options.label_names.empty()) {
    model = model.with_metadata(label_names_key,
                                fmt::format("{}", fmt::join(options.label_names, ",")));
  }
  return model;
}

}  // namespace suitei::crf
