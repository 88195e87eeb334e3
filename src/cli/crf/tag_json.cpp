#include <algorithm>
#include <cmath>
#include <tuple>

#include "cli/crf/json.h"
#include "cli/crf/json_text.h"
#include "cli/crf/tag_output.h"
#include "crf/text/unicode.h"
#include "suitei/crf/segment.h"

namespace suitei::cli {
namespace {

/// The sequence's own labels, if each token has one that the model knows.
std::optional<crf::Path> given_path(const crf::Model& model, const crf::Sequence& sequence) {
  crf::Path path;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    if (sequence.labels().count(t) != 1) return std::nullopt;
    const std::optional<std::size_t> label = model.find_label(sequence.labels().at(t, 0));
    if (!label) return std::nullopt;
    path.push_back(*label);
  }
  return path;
}

void extend_path(crf::ScoredPath& path, const crf::ScoredPath& more) {
  path.labels.insert(path.labels.end(), more.labels.begin(), more.labels.end());
  path.log_probability += more.log_probability;
}

/// The best paths through two pieces in a row. The pair of ranks i and j has i * j pairs at least
/// as good, so few are candidates.
std::vector<crf::ScoredPath> best_joined(const std::vector<crf::ScoredPath>& first,
                                         const std::vector<crf::ScoredPath>& second,
                                         std::size_t count) {
  std::vector<std::tuple<double, std::size_t, std::size_t>> pairs;
  for (std::size_t i = 0; i < first.size(); ++i) {
    for (std::size_t j = 0; j < second.size() && (i + 1) * (j + 1) <= count; ++j) {
      pairs.emplace_back(-first[i].log_probability - second[j].log_probability, i, j);
    }
  }
  std::ranges::sort(pairs);
  pairs.resize(std::min(pairs.size(), count));
  std::vector<crf::ScoredPath> paths;
  for (const auto& [cost, i, j] : pairs) extend_path(paths.emplace_back(first[i]), second[j]);
  return paths;
}

class JsonWriter final : public TagWriter {
 public:
  explicit JsonWriter(const TagContext& context)
      : model_(context.model), details_(context.details), samples_(details_.samples) {}

  void add(const TaggedSequence& tagged) override {
    const crf::Sequence& sequence = tagged.sequence;
    crf::Prediction& prediction = tagged.prediction;
    if (record_.empty()) record_.set("line", std::size_t{sequence.line()});
    if (tagged.batch != nullptr && !tagged.batch->id(tagged.position).empty())
      record_.set("id", tagged.batch->id(tagged.position));
    document_ = tagged.document;
    const crf::Path& path = prediction.labels();
    const std::vector<crf::Extent> offsets = add_offsets(sequence);
    for (std::size_t t = 0; t < path.size(); ++t) {
      if (!sequence.columns().empty()) tokens_.add(sequence.word(t));
      confidence_.add(prediction.marginal(t, path[t]));
      if (crf::dictionary_width(model_) == 0) continue;
      std::string fields;
      crf::append_dictionary_fields(model_, sequence.word(t), model_.labels()[path[t]], fields);
      fields_.add(fields);
    }
    for (const crf::Entity& entity : prediction.entities(path)) {
      JsonItems json;
      json.set("type", entity.type)
          .set("begin", size() + entity.begin)
          .set("end", size() + entity.end);
      if (!sequence.columns().empty()) json.set("text", sequence.words(entity.begin, entity.end));
      json.set("probability", entity.probability);
      if (!offsets.empty()) {
        json.set("start_char", offsets[entity.begin].begin)
            .set("end_char", offsets[entity.end - 1].end);
      }
      entities_.add_object(json);
    }
    if (const auto given = document_ != nullptr ? std::nullopt : given_path(model_, sequence)) {
      given_log_probability_ = prediction.log_probability(*given);
    }
    add_details(tagged);
    extend_path(best_, {path, prediction.log_probability(path)});
  }

  std::string finish() override {
    if (document_ != nullptr) {
      if (document_->fills_file) record_.set("file", document_->file);
      record_.set("text", document_->text).set_array("offsets", offsets_);
    }
    if (document_ != nullptr || !tokens_.empty()) record_.set_array("tokens", tokens_);
    set_path(best_, record_);
    record_.set_array("confidence", confidence_).set_array("entities", entities_);
    if (crf::dictionary_width(model_) > 0) record_.set_array("fields", fields_);
    if (given_log_probability_) record_.set("given_log_probability", *given_log_probability_);
    if (details_.uncertainty) {
      record_.set_array("uncertainty", uncertainty_).set_array("reducible_uncertainty", reducible_);
    }
    if (details_.marginals) record_.set_array("marginals", marginals_);
    if (details_.nbest > 0) record_.set_array("nbest", paths_json(nbest_));
    if (details_.samples > 0) record_.set_array("samples", paths_json(samples_));
    if (details_.explain) {
      record_.set("score", score_)
          .set("log_partition", log_partition_)
          .set_array("explanation", explanation_);
    }
    return record_.as_object() + '\n';
  }

 private:
  /// The tokens of the earlier pieces.
  [[nodiscard]] std::size_t size() const { return best_.labels.size(); }

  std::vector<crf::Extent> add_offsets(const crf::Sequence& sequence) {
    std::vector<crf::Extent> offsets;
    if (document_ == nullptr) return offsets;
    crf::CharacterCounter counter(sequence.text(), characters_);
    for (std::size_t t = 0; t < sequence.size(); ++t) {
      const auto [begin, end] = offsets.emplace_back(counter.of(sequence.extent(t)));
      offsets_.add_array(JsonItems().add(begin).add(end));
    }
    characters_ = counter.at(sequence.text().size());
    return offsets;
  }

  void add_details(const TaggedSequence& tagged) {
    crf::Prediction& prediction = tagged.prediction;
    if (details_.uncertainty) {
      for (const crf::Uncertainty& token : prediction.uncertainty()) {
        uncertainty_.add(token.total);
        reducible_.add(token.reducible);
      }
    }
    for (std::size_t t = 0; details_.marginals && t < prediction.size(); ++t) {
      JsonItems row;
      for (std::size_t label = 0; label < model_.labels().size(); ++label) {
        std::string& member = row.next();
        append_json(member, model_.labels()[label]);
        append_json(member += ':', prediction.marginal(t, label));
      }
      marginals_.add_object(row);
    }
    if (details_.nbest > 0)
      nbest_ = best_joined(nbest_, prediction.nbest(details_.nbest), details_.nbest);
    if (details_.samples > 0) {
      const std::vector<crf::ScoredPath> more =
          prediction.sample(details_.samples, tagged.seed + size());
      for (std::size_t i = 0; i < more.size(); ++i) extend_path(samples_[i], more[i]);
    }
    if (!details_.explain) return;
    score_ += prediction.score(prediction.labels());
    log_partition_ += prediction.log_partition();
    for (const crf::Contribution& part : prediction.explain(prediction.labels())) {
      io::Json json{{"token", size() + part.token}};
      json.update(feature_json(model_, part.feature));
      json.update({{"value", part.value}, {"score", part.score}});
      explanation_.next() += io::to_text(json, -1);
    }
  }

  void set_path(const crf::ScoredPath& path, JsonItems& json) const {
    JsonItems labels;
    for (const std::size_t label : path.labels) labels.add(model_.labels()[label]);
    json.set_array("labels", labels).set("probability", std::exp(path.log_probability));
    json.set("log_probability", path.log_probability);
  }

  [[nodiscard]] JsonItems paths_json(const std::vector<crf::ScoredPath>& paths) const {
    JsonItems items;
    for (const crf::ScoredPath& path : paths) {
      JsonItems json;
      set_path(path, json);
      items.add_object(json);
    }
    return items;
  }

  const crf::Model& model_;
  const TagDetails& details_;
  const crf::Document* document_ = nullptr;
  std::size_t characters_ = 0;
  crf::ScoredPath best_;
  std::vector<crf::ScoredPath> nbest_ = {{}};
  std::vector<crf::ScoredPath> samples_;
  std::optional<double> given_log_probability_;
  double score_ = 0;
  double log_partition_ = 0;
  JsonItems record_, tokens_, offsets_, confidence_, entities_, fields_;
  JsonItems uncertainty_, reducible_, marginals_, explanation_;
};

}  // namespace

const OutputFormat json_output{
    .name = "json", .writer = make_writer<JsonWriter>, .has_details = true};

}  // namespace suitei::cli
