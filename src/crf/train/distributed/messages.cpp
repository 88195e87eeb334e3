#include "crf/train/distributed/messages.h"

#include <cstring>
#include <type_traits>
#include <utility>

#include "crf/corpus/prepare.h"
#include "crf/features/resources.h"
#include "crf/model/model_data.h"
#include "io/container/container.h"
#include "suitei/crf/distributed.h"
#include "suitei/error.h"
#include "suitei/version.h"

namespace suitei::crf::distributed {
namespace {

// Each message lists its arrays once, for a Packer or an Unpacker to visit.

class Packer {
 public:
  /// Only a summary needs the template's sources, of which an encoder may take 100 MB.
  Packer(std::string_view kind, const Vocabulary& vocabulary, bool with_sources = false)
      : features_(with_sources ? vocabulary.features : vocabulary.features.with_resources({})),
        writer_(kind) {
    writer_.set("version", version());
    writer_.set("columns", static_cast<double>(vocabulary.columns));
    save_template(features_, writer_);
    add_table("labels", vocabulary.labels.index());
    add_table("attributes", vocabulary.attributes.index());
    (*this)("pairings", vocabulary.pairings);
    (*this)("rules", vocabulary.rules);
  }

  template <class Items>
  void operator()(const std::string& name, const Items& items) {
    const auto bytes = std::as_bytes(std::span(items));
    writer_.add(name, std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  }

  [[nodiscard]] std::string to_bytes() const { return writer_.to_bytes(); }

 private:
  void add_table(const std::string& name, const StringIndex& index) {
    writer_.add(name + ".bytes", index.bytes);
    writer_.add(name + ".starts", index.starts);
    writer_.add(name + ".slots", index.slots);
  }

  FeatureTemplate features_;
  io::ContainerWriter writer_;
};

class Unpacker {
 public:
  Unpacker(std::string_view kind, std::string bytes, Vocabulary& vocabulary)
      : container_(io::Blob::hold(std::move(bytes), std::string(kind))) {
    container_.require_kind(kind);
    if (container_.text("version") != version()) {
      throw InputError("the machines run different versions of suitei", "install one on them all");
    }
    vocabulary.columns = container_.count("columns");
    vocabulary.features = load_template(container_);
    vocabulary.labels = table("labels");
    vocabulary.attributes = table("attributes");
    (*this)("pairings", vocabulary.pairings);
    (*this)("rules", vocabulary.rules);
  }

  template <class Items>
  void operator()(const std::string& name, Items& items) const {
    const std::span<const char> bytes = container_.array<char>(name);
    if constexpr (requires { items.resize(0); }) items.resize(bytes.size() / sizeof(items[0]));
    container_.require(std::span(items).size_bytes() == bytes.size(), name);
    if (!bytes.empty()) std::memcpy(static_cast<void*>(items.data()), bytes.data(), bytes.size());
  }

 private:
  [[nodiscard]] StringTable table(const std::string& name) const {
    return StringTable({container_.array<char>(name + ".bytes"),
                        container_.array<std::uint64_t>(name + ".starts"),
                        container_.array<std::uint64_t>(name + ".slots")});
  }

  io::Container container_;
};

void visit_census(auto& visit, auto& census) {
  std::span size(&census.size, 1);
  visit("size", size);
  visit("attribute_counts", census.attributes);
  visit("pairing_counts", census.pairings);
}

void visit_space(auto& visit, auto& space) {
  std::span variables(&space.variables, 1);
  visit("variables", variables);
  visit("starts", space.features.starts);
  visit("cells", space.features.cells);
  visit("counts", space.features.counts);
  visit("first_variable", space.first_variable);
  visit("leader", space.leader);
  visit("twins", space.twins);
  visit("units", space.units);
}

/// Visits every number and array that `each_part()` leads to, each under a name of its own.
template <class Part>
void visit_parts(auto& visit, const std::string& name, Part& part) {
  if constexpr (std::is_arithmetic_v<Part>) {
    std::span number(&part, 1);
    visit(name, number);
  } else if constexpr (requires { part.data(); }) {
    visit(name, part);
  } else {
    int count = 0;
    part.each_part([&](auto&... inner) {
      (visit_parts(visit, name + '.' + std::to_string(count++), inner), ...);
    });
  }
}

constexpr std::string_view counts_kind = "label counts";

std::string pack_counts(const LabelCounts& counts) {
  io::ContainerWriter writer(counts_kind);
  counts.save(writer);
  return writer.to_bytes();
}

LabelCounts unpack_counts(std::string bytes) {
  const io::Container container(io::Blob::hold(std::move(bytes), std::string(counts_kind)));
  container.require_kind(counts_kind);
  return LabelCounts(container);
}

}  // namespace

std::string pack_corpus(const Corpus& corpus) {
  Packer packer("corpus part", corpus.data());
  // each_part() serves reading too, so it is not const; a Packer changes nothing.
  visit_parts<EncodedTokens>(packer, "tokens", const_cast<CorpusData&>(corpus.data()));
  return packer.to_bytes();
}

void append_packed(Corpus& corpus, std::string bytes) {
  CorpusData part;
  const Unpacker unpacker("corpus part", std::move(bytes), part);
  visit_parts<EncodedTokens>(unpacker, "tokens", part);
  append_sequences(corpus.data(), part);
  if (part.labels.size() > 0) check_label_count(corpus.data().labels.size(), "training data");
}

std::string count_labels(const Corpus& corpus) {
  LabelCounts counts;
  add_label_counts(corpus.data(), counts);
  return pack_counts(counts);
}

std::string add_counts(std::span<const std::string> counts) {
  LabelCounts sum;
  for (const std::string& part : counts) sum.add(unpack_counts(part));
  return pack_counts(sum);
}

void share_counts(Corpus& corpus, std::string counts) {
  corpus.data().shared_counts = std::make_shared<LabelCounts>(unpack_counts(std::move(counts)));
}

std::string pack_summary(const Vocabulary& vocabulary, const Census& census) {
  Packer packer("corpus summary", vocabulary, /*with_sources=*/true);
  visit_census(packer, census);
  return packer.to_bytes();
}

void unpack_summary(std::string bytes, Vocabulary& vocabulary, Census& census) {
  const Unpacker unpacker("corpus summary", std::move(bytes), vocabulary);
  visit_census(unpacker, census);
}

std::string pack_plan(const Vocabulary& vocabulary, const FeatureSpace& space) {
  Packer packer("training plan", vocabulary);
  visit_space(packer, space);
  return packer.to_bytes();
}

void unpack_plan(std::string bytes, Vocabulary& vocabulary, FeatureSpace& space) {
  const Unpacker unpacker("training plan", std::move(bytes), vocabulary);
  visit_space(unpacker, space);
  space.features.labels = vocabulary.labels.size();
}

}  // namespace suitei::crf::distributed
