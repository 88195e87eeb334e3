#include "crf/formats/read_options.h"

#include <array>

#include "base/text.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

constexpr std::array<std::string_view, 3> data_format_names = {"columns", "conllu", "crfsuite"};
constexpr std::array<std::string_view, 2> label_field_names = {"upos", "xpos"};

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

std::string_view to_string(Format format) {
  return data_format_names[static_cast<std::size_t>(format)];
}

std::string_view to_string(LabelField field) {
  return label_field_names[static_cast<std::size_t>(field)];
}

Format parse_format(std::string_view name) {
  return static_cast<Format>(choose("the format", name, data_format_names));
}

LabelField parse_label_field(std::string_view name) {
  return static_cast<LabelField>(choose("the label field", name, label_field_names));
}

Format format_of(const std::filesystem::path& path, const ReadOptions& options) {
  if (options.format) return *options.format;
  const std::string name = ascii_lower(path.filename().string());
  if (name.ends_with(".conllu") || name.ends_with(".conllu.gz")) return Format::conllu;
  return options.model && reads_no_columns(*options.model) ? Format::crfsuite : Format::columns;
}

ReadOptions complete_options(ReadOptions options, Format format, std::string_view file) {
  if (options.allowed_column && format != Format::columns) {
    throw InvalidArgument("only column files can have a column of allowed labels");
  }
  if (options.model && reads_no_columns(*options.model) && format != Format::crfsuite) {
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

Model remember_options(Model model, const ReadOptions& options) {
  if (options.label_field) {
    model = model.with_metadata(label_field_key, std::string(to_string(*options.label_field)));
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
