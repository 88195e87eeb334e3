
#include "crf/model/model_data.h"
#include "io/container/container.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

io::ContainerWriter model_writer(const ModelData& data) {
  io::ContainerWriter writer("crf");
  writer.set("estimate", to_string(data.estimate));
  writer.set("columns", static_cast<double>(data.columns));
  writer.set("template_syntax", to_string(data.features.syntax()));
  writer.set("draws", static_cast<double>(data.draw_count));
  writer.add("template", data.features.text());
  writer.add_strings("labels", data.labels);
  std::vector<std::string> facts;
  for (const auto& [key, value] : data.metadata) facts.insert(facts.end(), {key, value});
  writer.add_strings("facts", facts);
  for (const auto& [key, value] : data.metadata) {
    if (key.starts_with("tagger.")) writer.require_version(2);
  }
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

}  // namespace

Model read_model(const io::Container& container) {
  container.require_kind("crf");
  ModelData data;
  const std::string& name = data.keep(container.blob()).name();
  data.estimate = parse_estimate(container.text("estimate"));
  data.columns = container.count("columns");
  const std::span<const char> text = container.array<char>("template");
  data.features = FeatureTemplate(parse_template_syntax(container.text("template_syntax")),
                                  {text.data(), text.size()}, name + " (template)");
  data.labels = container.strings("labels");
  const std::vector<std::string> facts = container.strings("facts");
  for (std::size_t i = 1; i < facts.size(); i += 2) data.metadata[facts[i - 1]] = facts[i];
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

Model Model::load(const std::filesystem::path& path) {
  return read_model(io::Container(io::Blob::open(path)));
}

Model Model::from_bytes(std::string bytes) {
  return read_model(io::Container(io::Blob::hold(std::move(bytes), "model")));
}

void Model::save(const std::filesystem::path& path) const { model_writer(*data_).save(path); }

std::string Model::to_bytes() const { return model_writer(*data_).to_bytes(); }

}  // namespace suitei::crf
