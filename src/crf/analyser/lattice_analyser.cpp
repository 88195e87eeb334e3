#include "crf/analyser/lattice_analyser.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <utility>

#include "crf/model/model_data.h"
#include "io/container/container.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

/// Stops at the last comma that it needs, since most of an entry's fields may be another cache
/// line.
std::string_view written_tag(const char* fields, std::size_t count) {
  const char* end = fields;
  while (*end != '\0' && (*end != ',' || --count > 0)) ++end;
  return {fields, end};
}

void for_each_entry(const mecab::WordTable& table, const auto& visit) {
  constexpr std::size_t ahead = 16;
  const std::span<const mecab::Entry> entries = table.all_entries();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (i + ahead < entries.size()) __builtin_prefetch(table.fields(entries[i + ahead]));
    visit(entries[i], table.fields(entries[i]));
  }
}

class LatticeLabels final : public FeatureSource {
 public:
  explicit LatticeLabels(const Resources& resources)
      : analyser_(resources.tokenizer, lattice_analyser_of(resources)) {}

  [[nodiscard]] std::string_view name() const override { return "lattice"; }

  void add_attributes(const Sequence& sequence, Sequence& out) const override {
    // A label without an attribute has the score 0, which is then this far below certainty.
    constexpr double floor = 40;
    const std::vector<std::string>& labels = analyser_->labels();
    const std::vector<double> marginals = analyser_->label_marginals(sequence);
    for (std::size_t at = 0; at < marginals.size(); ++at) {
      if (at % labels.size() == 0) out.add_token();
      if (marginals[at] > std::exp(-floor))
        out.add_attribute(labels[at % labels.size()], floor + std::log(marginals[at]));
    }
  }

 private:
  std::shared_ptr<const LatticeAnalyser> analyser_;
};

}  // namespace

FieldLayout layout_of(const mecab::Dictionary& dictionary) {
  const std::span<const mecab::Entry> entries = dictionary.words().all_entries();
  constexpr std::size_t samples = 15;
  std::vector<std::size_t> widths(samples, 1);
  for (std::size_t i = 0; i < samples && !entries.empty(); ++i)
    widths[i] = count_fields(dictionary.words().fields(entries[i * entries.size() / samples]));
  std::ranges::sort(widths);
  return FieldLayout::of_width(widths[samples / 2]);
}

LatticeAnalyser::LatticeAnalyser(mecab::Dictionary dictionary)
    : dictionary_(std::move(dictionary)), layout_(layout_of(dictionary_)) {
  for (const mecab::WordTable* table : {&dictionary_.words(), &dictionary_.unknown_words()}) {
    for_each_entry(*table, [&](const mecab::Entry& /*entry*/, const char* fields) {
      written_tags_.intern(written_tag(fields, layout_.part_of_speech));
    });
  }
  check_label_count(written_tags_.size(), dictionary_.words().file().name());
  std::map<std::string, std::vector<std::size_t>> tags_by_label;
  for (std::size_t tag = 0; tag < written_tags_.size(); ++tag)
    tags_by_label[label_from_fields(written_tags_[tag])].push_back(tag);
  tag_labels_.resize(written_tags_.size());
  for (const auto& [label, tags] : tags_by_label) {
    for (const std::size_t tag : tags) tag_labels_[tag] = labels_.size();
    labels_.push_back(label);
  }
}

LatticeAnalyser::LatticeAnalyser(mecab::Dictionary dictionary, std::vector<std::string> labels,
                                 LearntWeights weights)
    : dictionary_(std::move(dictionary)),
      layout_(layout_of(dictionary_)),
      labels_(std::move(labels)),
      learnt_(std::make_shared<const LearntWeights>(std::move(weights))) {}

std::shared_ptr<const LatticeAnalyser> LatticeAnalyser::open(const io::Container& file) {
  mecab::Dictionary dictionary(file);
  if (!file.has("lattice.mean")) return std::make_shared<LatticeAnalyser>(std::move(dictionary));
  std::vector<std::string> labels = file.strings("lattice.labels");
  check_label_count(labels.size(), file.blob().name());
  LearntWeights weights{LatticeFeatures(file, labels.size(), dictionary.connections()),
                        file.array<float>("lattice.mean"),
                        file.array<std::int8_t>("lattice.draw_codes"),
                        file.number("lattice.draw_step"), std::make_shared<io::Blob>(file.blob())};
  constexpr float largest = 1e6;
  const auto is_too_large = [](double weight) { return !(std::abs(weight) < largest); };
  file.require(weights.mean.size() == weights.features.size() + weights.features.first_weight() &&
                   std::ranges::count_if(weights.mean, is_too_large) == 0 &&
                   !is_too_large(weights.draw_step) && weights.draws() <= limits::crf_draws,
               "lattice");
  return std::make_shared<LatticeAnalyser>(std::move(dictionary), std::move(labels),
                                           std::move(weights));
}

void LatticeAnalyser::save(io::ContainerWriter& writer) const {
  dictionary_.save(writer);
  if (!learnt_) return;
  writer.add_strings("lattice.labels", labels_);
  learnt_->features.save(writer);
  writer.add("lattice.mean", learnt_->mean);
  writer.add("lattice.draw_codes", learnt_->draw_codes);
  writer.set("lattice.draw_step", learnt_->draw_step);
}

void LatticeAnalyser::split(Sequence& sequence) const {
  constexpr Details words_only{.confidence = false};
  std::string buffer;
  for (const Extent word : analyse(sequence.text(), words_only).tokens)
    sequence.add_token(word).add_column(word_column(word.of(sequence.text()), buffer));
}

std::size_t LatticeAnalyser::label_of(const mecab::Entry& entry, const char* fields) const {
  if (learnt_) return std::min<std::size_t>(entry.pos_id, labels_.size() - 1);
  const std::uint32_t tag = written_tags_.find(written_tag(fields, layout_.part_of_speech));
  if (tag == StringIndex::absent)
    mecab::refuse_damaged(dictionary_.words().file().name(), "it changed while it was in use");
  return tag_labels_[tag];
}

std::string_view LatticeAnalyser::fields(std::string_view word, std::string_view label) const {
  if (user_dictionary_) {
    if (const std::string_view own = user_dictionary_->fields(word, label); !own.empty())
      return own;
  }
  NormalText normal;
  if (learnt_) normal.assign(word);
  const mecab::WordTable& table = dictionary_.words();
  const mecab::Entry* best = nullptr;
  for (const mecab::Entry& entry : table.entries_of(learnt_ ? normal.text : word)) {
    if (labels_[label_of(entry, table.fields(entry))] == label &&
        (best == nullptr || entry.cost < best->cost)) {
      best = &entry;
    }
  }
  return best == nullptr ? "" : table.fields(*best);
}

std::shared_ptr<const LatticeAnalyser> LatticeAnalyser::with(
    std::shared_ptr<const UserDictionary> user_dictionary) const {
  const auto copy = std::make_shared<LatticeAnalyser>(*this);
  copy->user_dictionary_ = std::move(user_dictionary);
  // Boyer and Moore's vote finds the majority where there is one.
  copy->typical_entries_.assign(labels_.size(), {});
  std::vector<std::size_t> leads(labels_.size());
  const mecab::Connections& connections = dictionary_.connections();
  for (const mecab::WordTable* table : {&dictionary_.unknown_words(), &dictionary_.words()}) {
    for_each_entry(*table, [&](const mecab::Entry& entry, const char* fields) {
      if (entry.left_id >= connections.left_ids() || entry.right_id >= connections.right_ids())
        return;
      const std::size_t label = label_of(entry, fields);
      mecab::Entry& typical = copy->typical_entries_[label];
      if (leads[label] == 0) typical = entry;
      const bool agrees = typical.left_id == entry.left_id && typical.right_id == entry.right_id;
      agrees ? ++leads[label] : --leads[label];
    });
  }
  return copy;
}

Model model_of(std::shared_ptr<const LatticeAnalyser> analyser, Estimate estimate) {
  const std::vector<std::string> labels = analyser->labels();
  Resources resources;
  resources.tokenizer = std::move(analyser);
  resources.set_source(std::make_shared<LatticeLabels>(resources));
  const FeatureTemplate word_column(FeatureTemplate::Syntax::crfpp, "U0:%x[0,0]\n");
  ModelBuilder builder(labels, word_column.with_resources(std::move(resources)));
  for (std::uint32_t label = 0; label < labels.size(); ++label)
    builder.add_state(labels[label], label, 1);
  ModelData data = std::move(builder).build().data();
  data.estimate = estimate;
  return seal(std::move(data));
}

void open_lattice_labels(const io::Container& file, Resources& out) {
  file.require(lattice_analyser_of(out) != nullptr, "lattice");
  out.set_source(std::make_shared<LatticeLabels>(out));
}

}  // namespace suitei::crf
