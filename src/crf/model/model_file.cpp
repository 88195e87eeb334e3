#include <algorithm>

#include "crf/features/resources.h"
#include "crf/model/model_data.h"
#include "crf/model/packing.h"
#include "io/container/container.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

io::ContainerWriter model_writer(const ModelData& data) {
  io::ContainerWriter writer("crf");
  writer.set("estimate", to_string(data.estimate));
  writer.set("columns", static_cast<double>(data.columns));
  writer.set("draws", static_cast<double>(data.draw_count));
  writer.add_strings("labels", data.labels);
  std::vector<std::string> facts;
  for (const auto& [key, value] : data.metadata) facts.insert(facts.end(), {key, value});
  writer.add_strings("facts", facts);
  if (!data.nested.empty()) writer.add("nested", data.nested);
  if (!data.packed.empty()) {
    writer.add("packed", data.packed);
    return writer;
  }
  save_template(data.features, writer);
  writer.add("attributes.bytes", data.attributes.bytes);
  writer.add("attributes.starts", data.attributes.starts);
  writer.add("attributes.slots", data.attributes.slots);
  writer.add("row_starts", data.rows.starts);
  writer.add("cells", data.rows.cells);
  writer.add("weights", data.weights);
  writer.add("draw_scales", data.draw_scales);
  writer.add("draw_codes", data.draw_codes);
  return writer;
}

Model without_zeros(const Model& model) {
  const ModelData& data = model.data();
  if (data.draw_count > 0 || std::ranges::find(data.weights, 0) == data.weights.end()) return model;
  ModelData lean = data;
  keep_weights_but_zeros(lean, data.attributes, data.rows, data.weights);
  // Opening does not look for a name that is listed twice, and here the two would become one.
  return lean.attributes.size() == lean.rows.attributes() ? seal(std::move(lean)) : model;
}

}  // namespace

Model read_model(const io::Container& container) {
  container.require_kind("crf");
  ModelData data;
  data.keep(container.blob());
  data.estimate = parse_estimate(container.text("estimate"));
  data.columns = container.count("columns");
  data.labels = container.strings("labels");
  const std::vector<std::string> facts = container.strings("facts");
  for (std::size_t i = 1; i < facts.size(); i += 2) data.metadata[facts[i - 1]] = facts[i];
  if (container.has("nested")) data.nested = container.array<char>("nested");
  if (container.has("packed")) {
    data.packed = container.array<char>("packed");
    unpack_model(data, container.blob().name());
    return seal(std::move(data), container.blob().name());
  }
  data.features = load_template(container);
  data.attributes = {container.array<char>("attributes.bytes"),
                     container.array<std::uint64_t>("attributes.starts"),
                     container.array<std::uint64_t>("attributes.slots")};
  data.rows.starts = container.array<std::uint32_t>("row_starts");
  data.rows.cells = container.array<std::uint32_t>("cells");
  data.weights = container.array<double>("weights");
  data.draw_count = container.count("draws", limits::crf_draws);
  data.draw_scales = container.array<float>("draw_scales");
  data.draw_codes = container.array<std::int8_t>("draw_codes");
  return seal(std::move(data), container.blob().name());
}

std::optional<Model> nested_model(const Model& model) {
  const std::span<const char> file = model.data().nested;
  if (file.empty()) return std::nullopt;
  ModelData data = Model::from_bytes({file.begin(), file.end()}).data();
  data.features = model.feature_template();
  data.nested = {};
  return seal(std::move(data));
}

Model with_nested_model(const Model& model, const Model& nested) {
  ModelData bare = nested.data();
  bare.features = FeatureTemplate(FeatureTemplate::Syntax::none, {});
  ModelData data = model.data();
  data.nested = data.keep(seal(std::move(bare)).to_bytes());
  return Model(std::make_shared<const ModelData>(std::move(data)));
}

Model Model::load(const std::filesystem::path& path) {
  return read_model(io::Container(io::Blob::open(path)));
}

Model Model::from_bytes(std::string bytes) {
  return read_model(io::Container(io::Blob::hold(std::move(bytes), "model")));
}

void Model::save(const std::filesystem::path& path) const {
  model_writer(without_zeros(*this).data()).save(path);
}

std::string Model::to_bytes() const { return model_writer(without_zeros(*this).data()).to_bytes(); }

}  // namespace suitei::crf
