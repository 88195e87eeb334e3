#include "crf/model/upgrade.h"

namespace suitei::crf {

TemplateContents template_contents(const io::Container& container) {
  TemplateContents contents{container.has("tokenizer") ? container.text("tokenizer") : "", {}};
  if (container.version() >= 3) {
    contents.sources = container.strings("sources");
    return contents;
  }
  // Versions 1 and 2 list no sources. The tokeniser's name implies two, and the rest show by their
  // arrays, which are laid out as they are today.
  if (contents.tokenizer == "segmenter-1") contents.sources.emplace_back("dictionary");
  if (contents.tokenizer == "unicode-1+segmenter-1") contents = {"unicode-1", {"analyser"}};
  if (container.has("lexicon.keys")) contents.sources.emplace_back("lexicon");
  if (container.has("clusters.value_ids")) contents.sources.emplace_back("clusters");
  if (container.has("vectors.codes")) contents.sources.emplace_back("vectors");
  if (container.has("classes.value_ids")) contents.sources.emplace_back("classes");
  return contents;
}

}  // namespace suitei::crf
