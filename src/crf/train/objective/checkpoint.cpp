#include "crf/train/objective/checkpoint.h"

#include <fmt/ranges.h>

#include <cmath>

#include "base/parse_double.h"
#include "base/random.h"
#include "crf/model/model_data.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

const std::string checksum_key = "checkpoint";

/// The census's counts, each times a random number for its names. Unlike a hash, it moves only in
/// its last digits when weights are added up in another order.
double project(const Vocabulary& vocabulary, const Census& census) {
  const auto name = [](const StringTable& names, std::size_t id) -> std::uint64_t {
    return id < names.size() ? hash_string(names[id]) : 0;
  };
  long double sum = 0;
  for (std::size_t a = 0; a < census.attributes.size(); ++a) {
    sum += Random(name(vocabulary.attributes, a)).uniform() * census.attributes[a].count;
  }
  for (const Census::Pairing& seen : census.pairings) {
    Random random(
        name(vocabulary.attributes, seen.attribute),
        name(vocabulary.labels, seen.previous) << 32U | name(vocabulary.labels, seen.label));
    const double value = std::isfinite(seen.value_sum) ? std::asinh(seen.value_sum) : 0;
    sum += random.uniform() * seen.count;
    sum += random.uniform() * value;
  }
  return static_cast<double>(sum);
}

}  // namespace

Checkpoint::Checkpoint(const Vocabulary& vocabulary, const Census& census,
                       const TrainOptions& options)
    : path_(options.checkpoint), interval_(options.checkpoint_seconds) {
  if (path_.empty()) return;
  const auto note = [&](const char* key, auto value) { facts_[key] = fmt::to_string(value); };
  note("algorithm", to_string(options.algorithm));
  note("c1", options.c1);
  note("c2", *options.c2);
  note("features", to_string(options.features));
  note("transitions", options.transitions ? to_string(*options.transitions) : "unset");
  note("min_attribute_count", options.min_attribute_count);
  note("min_feature_count", options.min_feature_count);
  note("min_value_sum", options.min_value_sum ? fmt::to_string(*options.min_value_sum) : "unset");
  note("tokens", census.size.tokens);
  note("labels", vocabulary.labels.size());
  note("attributes", vocabulary.attributes.size());
  checksum_ = project(vocabulary, census);
}

std::optional<Model> Checkpoint::load() const {
  if (path_.empty() || !std::filesystem::exists(path_)) return std::nullopt;
  Model model = Model::load(path_);
  const auto refusal = [&](const std::string& fault) {
    return InputError(fmt::format("{}: {}", path_.string(), fault),
                      "name another file for the checkpoint; to start from this one's weights, "
                      "give it as the warm start");
  };
  std::map<std::string, std::string> saved = model.data().metadata;
  if (!saved.contains(checksum_key))
    throw refusal("it is a model, but not the checkpoint of this run");
  std::vector<std::string> differences;
  for (const auto& [key, value] : facts_) {
    if (saved[key] != value)
      differences.push_back(fmt::format("{} {}, not {}", key, saved[key], value));
  }
  double checksum = 0;
  const std::string& text = saved[checksum_key];
  parse_double(text.data(), text.data() + text.size(), checksum);
  if (differences.empty() && !(std::abs(checksum - checksum_) <= 1e-11 * std::abs(checksum_))) {
    differences.emplace_back("other data of the same size");
  }
  if (differences.empty()) return model;
  throw refusal(fmt::format("it is the checkpoint of a run with {}", fmt::join(differences, "; ")));
}

void Checkpoint::save(const Model& model) const {
  ModelData data = model.data();
  data.metadata = facts_;
  data.metadata[checksum_key] = fmt::to_string(checksum_);
  seal(std::move(data)).save(path_);
}

}  // namespace suitei::crf
