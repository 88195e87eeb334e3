#include "crf/train/distributed/corpus_parts.h"

#include <algorithm>
#include <utility>

#include "crf/model/model_data.h"
#include "crf/train/distributed/messages.h"
#include "io/container/container.h"

namespace suitei::crf::distributed {
namespace {

constexpr std::string_view part_kind = "corpus part";

/// For each token that has a set: the token, the size of the set, and its labels.
std::vector<std::uint64_t> list_sets(const LabelSets& sets, std::size_t tokens) {
  std::vector<std::uint64_t> list;
  for (std::size_t token = 0; token < tokens; ++token) {
    const std::span<const std::uint32_t> labels = sets[token];
    if (labels.empty()) continue;
    list.insert(list.end(), {token, labels.size()});
    list.insert(list.end(), labels.begin(), labels.end());
  }
  return list;
}

void append_sets(LabelSets& sets, std::span<const std::uint64_t> list, std::size_t first_token,
                 std::span<const std::uint32_t> ids) {
  std::vector<std::uint32_t> labels;
  for (; !list.empty(); list = list.subspan(2 + list[1])) {
    labels.clear();
    for (const std::uint64_t label : list.subspan(2, list[1])) labels.push_back(ids[label]);
    std::ranges::sort(labels);
    sets.set(first_token + list[0], labels);
  }
}

void append_starts(auto& starts, std::span<const std::size_t> more) {
  const std::size_t offset = starts.back();
  for (const std::size_t start : more.subspan(1)) starts.push_back(offset + start);
}

void append_part_labels(CorpusData& data, const io::Container& part, const StringTable& names) {
  std::vector<std::uint32_t> ids(names.size());
  for (std::size_t y = 0; y < ids.size(); ++y) ids[y] = data.labels.intern(names[y]);
  if (!ids.empty()) check_label_count(data.labels.size(), "training data");
  append_sets(data.candidates, part.array<std::uint64_t>("candidates"), data.gold.size(), ids);
  append_sets(data.allowed, part.array<std::uint64_t>("allowed"), data.gold.size(), ids);
  for (const std::uint32_t label : part.array<std::uint32_t>("gold")) {
    data.gold.push_back(label == CorpusData::unknown_label ? label : ids[label]);
  }
}

void append_part_attributes(CorpusData& data, const io::Container& part, const Vocabulary& names) {
  std::vector<std::uint32_t> ids(names.attributes.size());
  for (std::size_t a = 0; a < ids.size(); ++a) ids[a] = data.add_attribute(names, a);
  const std::span<const double> values = part.array<double>("values");
  if (!values.empty()) {
    data.values.resize(data.occurrences.size(), 1);
    data.values.insert(data.values.end(), values.begin(), values.end());
  }
  for (const std::uint32_t attribute : part.array<std::uint32_t>("occurrences")) {
    data.occurrences.push_back(ids[attribute]);
  }
  if (!data.values.empty()) data.values.resize(data.occurrences.size(), 1);
}

}  // namespace

std::string pack_corpus(const Corpus& corpus) {
  const CorpusData& data = corpus.data();
  const std::string vocabulary = pack_summary(data, Census());
  const std::vector<std::uint64_t> candidates = list_sets(data.candidates, data.gold.size());
  const std::vector<std::uint64_t> allowed = list_sets(data.allowed, data.gold.size());
  io::ContainerWriter writer(part_kind);
  writer.add("vocabulary", std::string_view(vocabulary));
  writer.add("sequence_starts", std::span(data.sequence_starts));
  writer.add("sequence_weights", std::span(data.sequence_weights));
  writer.add("token_starts", std::span(data.token_starts));
  writer.add("gold", std::span(data.gold));
  writer.add("candidates", std::span(candidates));
  writer.add("allowed", std::span(allowed));
  writer.add("occurrences", std::span(data.occurrences));
  writer.add("values", std::span(data.values));
  return writer.to_bytes();
}

void append_packed(Corpus& corpus, std::string bytes) {
  const io::Container part(io::Blob::hold(std::move(bytes), std::string(part_kind)));
  part.require_kind(part_kind);
  const std::span<const char> packed = part.array<char>("vocabulary");
  Vocabulary names;
  Census unused;
  unpack_summary({packed.data(), packed.size()}, names, unused);

  CorpusData& data = corpus.data();
  append_part_labels(data, part, names.labels);
  append_part_attributes(data, part, names);
  append_starts(data.sequence_starts, part.array<std::size_t>("sequence_starts"));
  append_starts(data.token_starts, part.array<std::size_t>("token_starts"));
  const std::span<const double> weights = part.array<double>("sequence_weights");
  data.sequence_weights.insert(data.sequence_weights.end(), weights.begin(), weights.end());
  data.columns = std::max(data.columns, names.columns);
}

}  // namespace suitei::crf::distributed
