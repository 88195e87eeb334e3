#include <fmt/core.h>

#include <cstring>

#include "cli/common/console.h"
#include "cli/peers/commands.h"
#include "crf/interop/crfsuite_layout.h"
#include "suitei/crf/interop.h"

namespace suitei::cli {
namespace {

void run_crfsuite_dump(const std::string& path) {
  const std::string bytes = crf::to_crfsuite_bytes(crf::open_model(path));
  const crf::Model model = crf::open_model_bytes(bytes);
  interop::CrfsuiteHeader header;
  std::memcpy(static_cast<void*>(&header), bytes.data(), sizeof header);
  print(
      fmt::format("FILEHEADER = {{\n  magic: lCRF\n  size: {}\n  type: FOMC\n  version: {}\n  "
                  "num_features: {}\n"
                  "  num_labels: {}\n  num_attrs: {}\n  off_features: 0x{:X}\n  off_labels: "
                  "0x{:X}\n  off_attrs: 0x{:X}\n"
                  "  off_labelrefs: 0x{:X}\n  off_attrrefs: 0x{:X}\n}}\n\nLABELS = {{\n",
                  header.file_size, header.version, header.unused, header.labels, header.attributes,
                  header.features_at, header.labels_at, header.attributes_at, header.label_lists_at,
                  header.attribute_lists_at));
  const std::vector<std::string>& labels = model.labels();
  for (std::size_t i = 0; i < labels.size(); ++i) print(fmt::format("  {:5}: {}\n", i, labels[i]));
  print("}\n\nATTRIBUTES = {\n");
  for (std::size_t i = 0; i < model.attribute_count(); ++i)
    print(fmt::format("  {:5}: {}\n", i, model.attribute(i)));
  for (const bool transitions : {true, false}) {
    print(transitions ? "}\n\nTRANSITIONS = {\n" : "}\n\nSTATE_FEATURES = {\n");
    for (std::size_t k = 0; k < model.weights().size(); ++k) {
      const crf::Feature feature = model.feature(k);
      if (feature.previous_label.has_value() != transitions) continue;
      print(fmt::format(
          "  ({:d}) {} --> {}: {:f}\n", transitions,
          transitions ? std::string_view(labels[*feature.previous_label]) : *feature.attribute,
          labels[feature.label], feature.weight));
    }
  }
  print("}\n\n");
}

}  // namespace

void add_crfsuite_dump(Command crfsuite) {
  const auto model = std::make_shared<std::string>();
  Command command =
      crfsuite.add("dump", "List a model as CRFsuite does", "suitei crfsuite dump model");
  command.required("MODEL", model.get(), "A model");
  command.reads({model.get()});
  command.run([model] { run_crfsuite_dump(*model); });
}

}  // namespace suitei::cli
