#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/common/console.h"
#include "cli/regress/arguments.h"
#include "crf/analyser/lattice_analyser.h"
#include "crf/interop/formats.h"
#include "crf/mecab/dictionary.h"
#include "crf/model/model_data.h"
#include "io/container/container.h"
#include "report/crf_results.h"
#include "report/document.h"
#include "suitei/crf/interop.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

struct InspectArguments {
  std::string model;
  int top = 20;
  std::optional<std::string> label;
  std::string match;
  double level = 0.95;
  bool json = false;
};

/// Feature numbers by descending size of weight.
struct Strongest {
  std::vector<std::size_t> transitions;
  std::vector<std::size_t> features;
};

Strongest find_strongest(const crf::Model& model, const InspectArguments& arguments) {
  const std::size_t any = model.labels().size();
  const std::size_t label =
      arguments.label ? model.find_label(*arguments.label).value_or(any) : any;
  if (arguments.label && label == any) {
    throw InvalidArgument(fmt::format("the model has no label '{}'", printable(*arguments.label)));
  }
  const crf::FeatureRows& rows = model.data().rows;
  const crf::LabelStates& states = model.data().states;
  Strongest found;
  // Such a model's weights are in its dictionary, and its chain only passes their result on.
  if (crf::lattice_analyser_of(model.feature_template().resources()) != nullptr) return found;
  for (std::size_t row = 0; row <= rows.attributes(); ++row) {
    const bool is_plain = row == rows.attributes();
    const std::string_view name = is_plain ? "" : model.attribute(row);
    if (name.find(arguments.match) == std::string_view::npos) continue;
    for (auto [k, end] = rows.row(row); k < end; ++k) {
      const std::uint32_t cell = rows.cells[k];
      if (label == any || states.label_of(rows.label_of(cell)) == label ||
          (rows.is_edge(cell) && states.label_of(rows.previous_label_of(cell)) == label)) {
        (is_plain ? found.transitions : found.features).push_back(k);
      }
    }
  }
  const auto order = [weights = model.weights()](std::size_t k) {
    return std::pair(-std::abs(weights[k]), k);
  };
  for (std::vector<std::size_t>* list : {&found.transitions, &found.features}) {
    const auto size = std::ssize(*list);
    const auto kept = arguments.top == 0 ? size : std::min<std::ptrdiff_t>(arguments.top, size);
    std::ranges::partial_sort(*list, list->begin() + kept, {}, order);
    list->resize(kept);
  }
  return found;
}

/// The k-th of n sorted draws has on average k / (n + 1) of the posterior below it.
std::pair<double, double> credible_interval(std::vector<double> draws, double level) {
  std::ranges::sort(draws);
  const auto quantile = [&](double share) {
    const auto count = static_cast<double>(draws.size());
    const double place = std::clamp(share * (count + 1) - 1, 0.0, count - 1);
    return std::lerp(draws[static_cast<std::size_t>(place)],
                     draws[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
  };
  return {quantile((1 - level) / 2), quantile((1 + level) / 2)};
}

io::Json weights_json(const crf::Model& model, const std::vector<std::size_t>& features,
                      double level) {
  io::Json list = io::Json::array();
  for (const std::size_t k : features) {
    list.push_back(report::feature_json(model, k));
    if (model.draw_count() == 0) continue;
    const auto [lower, upper] = credible_interval(model.draws(k), level);
    list.back()["lower"] = lower;
    list.back()["upper"] = upper;
  }
  return list;
}

std::string crf_as_json(const crf::Model& model, const Strongest& strongest, double level) {
  io::Json json{{"kind", "crf"},
                {"format", to_string(crf::source_format(model))},
                {"estimate", to_string(model.estimate())},
                {"labels", model.labels()},
                {"attributes", model.attribute_count()},
                {"features", model.weights().size()},
                {"columns", model.columns()},
                {"draws", model.draw_count()},
                {"template_syntax", to_string(model.feature_template().syntax())},
                {"template", model.feature_template().text()},
                {"metadata", model.metadata()},
                {"top_transitions", weights_json(model, strongest.transitions, level)},
                {"top_features", weights_json(model, strongest.features, level)}};
  if (model.draw_count() > 0) json["level"] = level;
  return io::to_text(json) + '\n';
}

std::string weights_table(const crf::Model& model, const std::vector<std::size_t>& features,
                          double level) {
  if (features.empty()) return "";
  const auto name_of = [&](std::size_t label, bool ends_entity) {
    return model.labels()[label] + (ends_entity ? " (last)" : "");
  };
  const bool is_plain = !model.feature(features.front()).attribute;
  report::Rows rows{{is_plain ? "after" : "attribute", "label", "weight"}};
  if (model.draw_count() > 0) rows[0].push_back(fmt::format("{:g}% interval", 100 * level));
  for (const std::size_t k : features) {
    const crf::Feature feature = model.feature(k);
    const std::string previous =
        feature.previous_label ? name_of(*feature.previous_label, feature.previous_ends_entity)
                               : "";
    std::string label = name_of(feature.label, feature.ends_entity);
    if (!is_plain && feature.previous_label) label += " after " + previous;
    rows.push_back({std::string(feature.attribute.value_or(previous)), label,
                    fmt::format("{:+.4f}", feature.weight)});
    if (model.draw_count() == 0) continue;
    const auto [lower, upper] = credible_interval(model.draws(k), level);
    rows.back().push_back(fmt::format("{:+.2f} to {:+.2f}", lower, upper));
  }
  return fmt::format("\nStrongest {}\n{}", is_plain ? "transitions" : "features",
                     report::format_table(std::move(rows), 2));
}

std::string crf_as_text(const crf::Model& model, const Strongest& strongest, double level) {
  report::Rows facts{{"model", "linear-chain CRF"},
                     {"estimate", std::string(to_string(model.estimate()))},
                     {"labels", std::to_string(model.labels().size())},
                     {"attributes", std::to_string(model.attribute_count())},
                     {"features", std::to_string(model.weights().size())},
                     {"columns", std::to_string(model.columns())},
                     {"template", std::string(to_string(model.feature_template().syntax()))}};
  if (model.draw_count() > 0) facts.push_back({"draws", std::to_string(model.draw_count())});
  for (const auto& [key, value] : model.metadata()) facts.push_back({key, value});
  std::string text = report::format_table(std::move(facts), 2) + "\nLabels\n";
  std::size_t width = 0;
  for (const std::string& label : model.labels()) {
    const std::string shown = printable(label);
    if (width > 0 && width + display_width(shown) > 78) {
      text += '\n';
      width = 0;
    }
    text += (width > 0 ? "  " : "") + shown;
    width += display_width(shown) + 2;
  }
  return text + '\n' + weights_table(model, strongest.transitions, level) +
         weights_table(model, strongest.features, level);
}

void inspect_model(const InspectArguments& arguments) {
  if (arguments.top < 0) throw InvalidArgument("--top must not be negative");
  if (!(arguments.level > 0 && arguments.level < 1)) {
    throw InvalidArgument("--level must lie between 0 and 1, such as 0.95");
  }
  std::optional<crf::Model> opened;
  if (crf::mecab::is_dictionary(arguments.model)) {
    opened = crf::open_model(arguments.model);
  } else if (const auto blob = io::Blob::open(arguments.model);
             !io::Container::recognises(blob.bytes())) {
    opened = interop::open_blob(blob);
  } else if (const io::Container own(blob); own.kind() != "regression") {
    opened = crf::read_model(own);
  } else {
    const ResultArguments result{{}, arguments.level, arguments.json};
    return result.deliver(regression::Model::from_bytes(blob.bytes()));
  }
  const crf::Model& model = *opened;
  const Strongest strongest = find_strongest(model, arguments);
  print((arguments.json ? crf_as_json : crf_as_text)(model, strongest, arguments.level));
}

}  // namespace

void add_inspect(Command program) {
  const auto arguments = std::make_shared<InspectArguments>();
  Command command = program.add("inspect", "Show what a model has learned",
                                "suitei inspect tagger.suitei --label B-LOC --top 10");
  command.required("MODEL", &arguments->model, "A model of suitei, CRFsuite, CRF++ or Wapiti");
  command.option("--top", &arguments->top,
                 "CRF: how many of the strongest transitions and features to list; 0 lists all");
  command.option("--label", &arguments->label, "CRF: list only the weights for this label");
  command.option("--match", &arguments->match, "CRF: list only attributes that contain this text");
  command.option("--level", &arguments->level, "The coverage of the intervals");
  command.json(&arguments->json);
  command.run([arguments] { inspect_model(*arguments); });
}

}  // namespace suitei::cli
