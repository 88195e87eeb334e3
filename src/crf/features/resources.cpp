#include "crf/features/resources.h"

#include <fmt/core.h>

#include "base/text.h"
#include "crf/features/lexicon.h"
#include "crf/features/rules.h"
#include "crf/features/word_table.h"
#include "crf/features/word_vectors.h"
#include "suitei/error.h"

namespace suitei::crf {

void save_template(const FeatureTemplate& features, io::ContainerWriter& writer) {
  writer.set("template_syntax", to_string(features.syntax()));
  writer.add("template", features.text());
  const Resources& resources = features.resources();
  if (resources.tokenizer) {
    writer.set("tokenizer", resources.tokenizer->name());
    resources.tokenizer->save(writer);
  }
  if (resources.lexicon) resources.lexicon->save(writer);
  if (resources.clusters) resources.clusters->save(writer, "clusters");
  if (resources.vectors) resources.vectors->save(writer);
  if (resources.classes) resources.classes->save(writer, "classes");
  if (resources.entities) writer.add("entity_hashes", *resources.entities);
  if (resources.hides_ends) writer.set("hidden_labels", "ends");
}

FeatureTemplate load_template(const io::Container& container) {
  const std::span<const char> text = container.array<char>("template");
  const FeatureTemplate features(parse_template_syntax(container.text("template_syntax")),
                                 {text.data(), text.size()},
                                 container.blob().name() + " (template)");
  Resources resources;
  if (container.has("tokenizer")) resources.tokenizer = load_tokenizer(container);
  if (container.has("lexicon.keys")) resources.lexicon = std::make_shared<Lexicon>(container);
  if (container.has("vectors.codes")) resources.vectors = std::make_shared<WordVectors>(container);
  if (resources.lexicon || resources.vectors)
    resources.storage = std::make_shared<io::Blob>(container.blob());
  if (container.has("clusters.value_ids")) {
    resources.clusters = std::make_shared<WordTable>(container, "clusters");
  }
  if (container.has("classes.value_ids")) {
    resources.classes = std::make_shared<WordTable>(container, "classes");
  }
  if (container.has("entity_hashes")) {
    const std::span hashes = container.array<std::uint32_t>("entity_hashes");
    resources.entities = std::make_shared<std::vector<std::uint32_t>>(hashes.begin(), hashes.end());
  }
  resources.hides_ends = container.has("hidden_labels");
  return features.with_resources(std::move(resources));
}

FeatureTemplate FeatureTemplate::with_resources(Resources resources) const {
  FeatureTemplate result = *this;
  result.resources_ = std::make_shared<const Resources>(std::move(resources));
  return result;
}

FeatureTemplate FeatureTemplate::with(TextOptions options, std::string_view encoding) const {
  check(options.list());
  if (options.lexicon.empty() && options.clusters.empty() && options.vectors.empty()) return *this;
  if (rules().builtin_version() < 2) {
    throw InvalidArgument("lexicons, clusters and vectors go only with the built-in features",
                          "leave out the template; further columns of the data are still used");
  }
  Resources resources = *resources_;
  if (!options.lexicon.empty())
    resources.lexicon = std::make_shared<Lexicon>(options.lexicon, encoding);
  if (!options.clusters.empty()) {
    resources.clusters = std::make_shared<WordTable>(read_clusters(options.clusters, encoding));
  }
  if (!options.vectors.empty()) {
    resources.vectors =
        std::make_shared<WordVectors>(options.vectors, encoding, options.max_vectors);
  }
  return with_resources(std::move(resources));
}

}  // namespace suitei::crf
