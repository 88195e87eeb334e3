#include "crf/corpus/prepare.h"
#include "crf/features/resources.h"
#include "suitei/crf/distributed.h"

namespace suitei::crf::distributed {
namespace {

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
  Resources resources = corpus.feature_template().resources();
  resources.label_counts = std::make_shared<LabelCounts>(unpack_counts(std::move(counts)));
  corpus.data().features = corpus.feature_template().with_resources(std::move(resources));
}

}  // namespace suitei::crf::distributed
