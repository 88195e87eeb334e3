// A model's own decoding options, kept among its metadata.

#include <fmt/core.h>

#include <sstream>

#include "crf/model/model_data.h"
#include "suitei/crf/tagger.h"
#include "suitei/error.h"

namespace suitei::crf {

TaggerOptions saved_options(const Model& model) {
  const auto fact = [&](const char* key) {
    const auto found = model.metadata().find(key);
    return found == model.metadata().end() ? std::string() : found->second;
  };
  TaggerOptions options;
  if (const std::string name = fact("tagger.decoder"); !name.empty())
    options.decoder = from_string<Decoder>("decoder", name);
  if (const std::string name = fact("tagger.scheme"); !name.empty())
    options.scheme = from_string<Scheme>("scheme", name);
  const std::vector<std::string>& labels = model.labels();
  std::istringstream pairs(fact("tagger.forbidden"));
  for (std::size_t from = 0, to = 0;
       pairs >> from >> to && from < labels.size() && to < labels.size();) {
    options.forbidden_transitions.emplace_back(labels[from], labels[to]);
  }
  return options;
}

Model with_saved_options(Model model, const TaggerOptions& options) {
  const TaggerOptions saved = saved_options(model);
  if (const Decoder decoder = options.decoder.value_or(Decoder::viterbi);
      decoder != saved.decoder.value_or(Decoder::viterbi)) {
    model = model.with_metadata("tagger.decoder", std::string(to_string(decoder)));
  }
  if (const Scheme scheme = options.scheme.value_or(Scheme::none);
      scheme != saved.scheme.value_or(Scheme::none)) {
    model = model.with_metadata("tagger.scheme", std::string(to_string(scheme)));
  }
  if (options.recall_bias)
    model = model.with_metadata(recall_bias_key, fmt::format("{}", *options.recall_bias));
  if (options.forbidden_transitions == saved.forbidden_transitions) return model;
  std::string pairs;
  for (const auto& [previous, label] : options.forbidden_transitions) {
    const auto from = model.find_label(previous);
    const auto to = model.find_label(label);
    if (from && to) pairs += std::to_string(*from) + ' ' + std::to_string(*to) + ' ';
  }
  return model.with_metadata("tagger.forbidden", pairs);
}

}  // namespace suitei::crf
