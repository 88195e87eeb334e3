#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/memory.h"
#include "base/text.h"
#include "crf/interop/cqdb_writer.h"
#include "crf/interop/crfsuite_layout.h"
#include "crf/interop/formats.h"
#include "crf/interop/model_cursor.h"
#include "crf/model/model_data.h"
#include "suitei/error.h"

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

/// The non-zero weights, which CRFsuite orders by type, source and destination, as a model does.
struct CrfsuiteFeatures {
  std::string records;
  std::vector<std::string_view> attributes;
  /// The features of attribute or label i are numbered from starts[i] to before starts[i + 1].
  std::vector<std::size_t> attribute_starts = {0};
  std::vector<std::size_t> label_starts;

  [[nodiscard]] std::size_t size() const { return records.size() / crfsuite_feature_bytes; }

  void add(std::uint32_t type, std::size_t from, std::uint32_t label, double weight) {
    if (weight == 0) return;
    append_u32(records, type);
    append_u32(records, from);
    append_u32(records, label);
    append_binary(records, weight);
  }
};

CrfsuiteFeatures list_features(const crf::ModelData& model) {
  const crf::FeatureRows& rows = model.rows;
  CrfsuiteFeatures features;
  for (std::size_t row = 0; row < rows.attributes(); ++row) {
    for (auto [k, end] = rows.row(row); k < end; ++k) {
      if (rows.is_edge(rows.cells[k]) && model.weights[k] != 0) {
        throw InputError(fmt::format("CRFsuite cannot express transitions that depend on the "
                                     "input, such as those of '{}'",
                                     printable(model.attributes[row])),
                         "train with a bare B as the template's only bigram line");
      }
      features.add(crfsuite_state, features.attributes.size(), rows.cells[k], model.weights[k]);
    }
    if (features.size() == features.attribute_starts.back()) continue;
    features.attributes.push_back(model.attributes[row]);
    features.attribute_starts.push_back(features.size());
  }
  auto [k, end] = rows.transition_row();
  for (std::uint32_t from = 0; from <= rows.labels; ++from) {
    features.label_starts.push_back(features.size());
    for (; k < end && rows.previous_label_of(rows.cells[k]) == from; ++k) {
      features.add(crfsuite_transition, from, rows.label_of(rows.cells[k]), model.weights[k]);
    }
  }
  return features;
}

void append_dictionary(std::string& file, std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    if (name.find('\0') == std::string_view::npos) continue;
    throw InputError(
        fmt::format("CRFsuite cannot express the name '{}', which contains NUL", printable(name)));
  }
  file += cqdb_chunk(names);
}

/// Offsets here count from the start of the file. `spare` more of them are 0.
void append_feature_lists(std::string& file, std::string_view tag,
                          const std::vector<std::size_t>& starts, std::size_t spare) {
  const std::size_t lists = starts.size() - 1;
  const std::size_t header_words = 3 + lists + spare;
  const auto words_before = [&](std::size_t list) {
    return header_words + list + starts[list] - starts[0];
  };
  const std::size_t chunk_at = file.size();
  file += tag;
  append_u32(file, 4 * words_before(lists));
  append_u32(file, lists + spare);
  for (std::size_t i = 0; i < lists; ++i) append_u32(file, chunk_at + 4 * words_before(i));
  file.append(4 * spare, '\0');
  for (std::size_t i = 0; i < lists; ++i) {
    append_u32(file, starts[i + 1] - starts[i]);
    for (std::size_t k = starts[i]; k < starts[i + 1]; ++k) append_u32(file, k);
  }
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

std::string write_crfsuite(const crf::Model& model) {
  const crf::ModelData& data = model.data();
  const CrfsuiteFeatures features = list_features(data);
  CrfsuiteHeader header;
  header.labels = data.labels.size();
  header.attributes = features.attributes.size();
  std::string file(sizeof header, '\0');
  header.features_at = file.size();
  file += "FEAT";
  append_u32(file, 12 + features.records.size());
  append_u32(file, features.size());
  file += features.records;
  header.labels_at = file.size();
  append_dictionary(file, std::vector<std::string_view>(data.labels.begin(), data.labels.end()));
  header.attributes_at = file.size();
  append_dictionary(file, features.attributes);
  file.resize(round_up(file.size(), 4));
  header.label_lists_at = file.size();
  append_feature_lists(file, "LFRF", features.label_starts, 2);
  header.attribute_lists_at = file.size();
  append_feature_lists(file, "AFRF", features.attribute_starts, 0);
  if (file.size() > UINT32_MAX) {
    throw InputError("CRFsuite cannot express a model larger than 4 GiB",
                     "train with --c1, which leaves fewer weights");
  }
  header.file_size = file.size();
  std::copy_n(reinterpret_cast<const char*>(&header), sizeof header, file.begin());
  return file;
}

}  // namespace suitei::interop
