#include <array>
#include <tuple>

#include "crf/formats/format.h"

namespace suitei::crf {

extern const FormatTraits column_format, conllu_format, attribute_format, text_format, span_format,
    brat_format, field_format, mecab_format, plain_format;

namespace {
/// A Format is an index into this list, whether or not it has an enumerator.
constexpr std::array known_formats{&column_format, &conllu_format, &attribute_format,
                                   &text_format,   &span_format,   &brat_format,
                                   &field_format,  &mecab_format,  &plain_format};
}  // namespace

const FormatTraits& traits_of(Format format) {
  return *known_formats.at(static_cast<std::size_t>(format));
}

Names names_of(Format /*kind*/) {
  static const auto names = std::apply(
      [](const auto*... formats) { return std::array{formats->name...}; }, known_formats);
  return names;
}

}  // namespace suitei::crf
