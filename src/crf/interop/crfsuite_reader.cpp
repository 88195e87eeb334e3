#include <string>
#include <vector>

#include "crf/interop/crfsuite_layout.h"
#include "crf/interop/formats.h"
#include "crf/interop/model_cursor.h"
#include "crf/model/model_data.h"

namespace suitei::interop {
namespace {

std::vector<std::string_view> read_cqdb(ModelCursor start, std::uint32_t count) {
  constexpr std::string_view fault = "a dictionary is broken";
  const auto header = ModelCursor(start).binary<CqdbHeader>();
  const ModelCursor chunk = start.part(header.chunk_size);
  chunk.require(header.magic == CqdbHeader().magic && header.strings == count, fault);
  ModelCursor id_table = chunk.from(header.id_table_at);
  std::vector<std::string_view> strings;
  std::uint64_t total = 0;
  while (strings.size() < count) {
    ModelCursor record = chunk.from(id_table.u32());
    const std::uint64_t id = record.u32();
    const std::string_view key = record.bytes(record.u32());
    total += key.size();
    chunk.require(id == strings.size() && key.ends_with('\0') && total <= header.chunk_size, fault);
    strings.push_back(key.substr(0, key.size() - 1));
  }
  return strings;
}

}  // namespace

bool is_crfsuite(std::string_view bytes) { return bytes.starts_with("lCRF"); }

crf::Model read_crfsuite(std::string_view bytes, const std::string& source) {
  ModelCursor whole(bytes, source, "CRFsuite");
  const auto header = ModelCursor(whole).binary<CrfsuiteHeader>();
  const ModelCursor file = whole.part(header.file_size);
  file.require(header.type == CrfsuiteHeader().type && header.version == CrfsuiteHeader().version,
               "its type or version is unknown");
  crf::check_label_count(header.labels, source);
  const std::vector labels = read_cqdb(file.from(header.labels_at), header.labels);
  const std::vector attributes = read_cqdb(file.from(header.attributes_at), header.attributes);
  crf::ModelBuilder builder({labels.begin(), labels.end()},
                            {crf::FeatureTemplate::Syntax::none, {}}, source);
  ModelCursor features = file.from(header.features_at);
  features.expect("FEAT");
  const std::uint64_t chunk_size = features.u32();
  const std::uint64_t count = features.u32();
  file.require(chunk_size == 12 + count * crfsuite_feature_bytes, "its feature count is wrong");
  for (std::uint64_t k = 0; k < count; ++k) {
    const std::uint64_t type = features.u32();
    const std::uint64_t from = features.u32();
    const std::uint64_t label = features.u32();
    const auto weight = features.binary<double>();
    if (type == crfsuite_transition) {
      builder.add_transition(from, label, weight);
    } else {
      file.require(type == crfsuite_state && from < attributes.size(),
                   "a feature has no attribute");
      builder.add_state(attributes[from], label, weight);
    }
  }
  return std::move(builder).build();
}

}  // namespace suitei::interop
