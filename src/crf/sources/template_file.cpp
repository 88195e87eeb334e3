// Every kind of tokeniser and feature source: how each is opened from a model, or read from the
// user's files.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "crf/analyser/lattice_analyser.h"
#include "crf/encoder/encoder.h"
#include "crf/features/resources.h"
#include "crf/features/rules.h"
#include "crf/model/upgrade.h"
#include "crf/segment/segmenter.h"
#include "crf/segment/sources.h"
#include "crf/sources/lexicon.h"
#include "crf/sources/word_classes.h"
#include "crf/sources/word_table.h"
#include "crf/sources/word_vectors.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

template <class Source>
void open_source(const io::Container& file, Resources& out) {
  out.set_source(std::make_shared<Source>(file));
}

struct Opener {
  std::string_view name;
  void (*open)(const io::Container& file, Resources& out);
};

/// A name always means the same tokens or attributes, so a change to those needs a new one.
constexpr std::array openers{
    Opener{"unicode-1",
           [](const io::Container&, Resources& out) { out.tokenizer = unicode_tokenizer(); }},
    Opener{fitted_tokenizer_name,
           [](const io::Container& file, Resources& out) {
             out.tokenizer = open_fitted_tokenizer(file);
           }},
    Opener{"segmenter-1",
           [](const io::Container& file, Resources& out) {
             out.tokenizer = std::make_shared<Segmenter>(file);
           }},
    Opener{"lattice-1", [](const io::Container& file,
                           Resources& out) { out.tokenizer = LatticeAnalyser::open(file); }},
    Opener{"lattice", open_lattice_labels},
    Opener{"dictionary", open_dictionary_tags},
    Opener{"analyser", open_analyser_words},
    Opener{"lexicon", open_source<Lexicon>},
    Opener{"clusters", open_source<WordClusters>},
    Opener{"vectors", open_source<WordVectors>},
    Opener{"encoder", open_source<Encoder>},
    Opener{"classes", open_source<WordClasses>},
};

void open_part(const std::string& name, const io::Container& file, Resources& out) {
  const auto* const opener = std::ranges::find(openers, name, &Opener::name);
  if (opener == openers.end()) {
    throw InputError(
        {file.blob().name()},
        fmt::format("the tokeniser or feature source '{}' is unknown", printable(name)),
        "a newer suitei may have made this model");
  }
  opener->open(file, out);
}

}  // namespace

void save_template(const FeatureTemplate& features, io::ContainerWriter& writer) {
  writer.set("template_syntax", to_string(features.syntax()));
  writer.add("template", features.text());
  const Resources& resources = features.resources();
  if (resources.tokenizer) {
    writer.set("tokenizer", resources.tokenizer->name());
    resources.tokenizer->save(writer);
  }
  std::vector<std::string> names;
  for (const SourcePointer& source : resources.sources) {
    names.emplace_back(source->name());
    source->save(writer);
  }
  writer.add_strings("sources", names);
  if (resources.entities) writer.add("entity_hashes", *resources.entities);
  if (resources.hides_ends) writer.set("hidden_labels", "ends");
}

FeatureTemplate load_template(const io::Container& container) {
  const std::span<const char> text = container.array<char>("template");
  const FeatureTemplate features(from_string<FeatureTemplate::Syntax>(
                                     "the template syntax", container.text("template_syntax")),
                                 {text.data(), text.size()},
                                 container.blob().name() + " (template)");
  Resources resources;
  const TemplateContents contents = template_contents(container);
  container.require(contents.sources.size() <= openers.size(), "sources");
  if (!contents.tokenizer.empty()) open_part(contents.tokenizer, container, resources);
  for (const std::string& name : contents.sources) open_part(name, container, resources);
  if (container.has("entity_hashes")) {
    const std::span hashes = container.array<std::uint32_t>("entity_hashes");
    resources.entities = std::make_shared<std::vector<std::uint32_t>>(hashes.begin(), hashes.end());
  }
  resources.hides_ends = container.has("hidden_labels");
  return features.with_resources(std::move(resources));
}

FeatureTemplate FeatureTemplate::with(TextOptions options, std::string_view encoding) const {
  check(options.list());
  if (options.lexicon.empty() && options.clusters.empty() && options.vectors.empty()) return *this;
  if (!rules().adapts_to_data) {
    throw InvalidArgument("lexicons, clusters and vectors go only with the built-in features",
                          "leave out the template; further columns of the data are still used");
  }
  Resources resources = *resources_;
  if (!options.lexicon.empty())
    resources.set_source(std::make_shared<Lexicon>(options.lexicon, encoding));
  if (!options.clusters.empty())
    resources.set_source(std::make_shared<WordClusters>(options.clusters, encoding));
  if (!options.vectors.empty()) {
    resources.set_source(
        std::make_shared<WordVectors>(options.vectors, encoding, options.max_vectors));
  }
  return with_resources(std::move(resources));
}

}  // namespace suitei::crf
