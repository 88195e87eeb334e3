#pragma once

#include <string>
#include <vector>

#include "io/container/container.h"

/// All that differs in the CRF files of earlier format versions: models, packed models, and the
/// templates inside pickles.
namespace suitei::crf {

/// The names by which a file calls its tokeniser, if it has one, and its feature sources.
struct TemplateContents {
  std::string tokenizer;
  std::vector<std::string> sources;
};

[[nodiscard]] TemplateContents template_contents(const io::Container& container);

}  // namespace suitei::crf
