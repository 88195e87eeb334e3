#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/common/console.h"
#include "crf/model/model_data.h"
#include "io/text/json.h"
#include "report/document.h"
#include "suitei/crf/evaluation.h"
#include "suitei/crf/interop.h"
#include "suitei/crf/reader.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

struct ConvertArguments {
  std::string model;
  std::string output;
  crf::ModelFormat format = crf::ModelFormat::suitei;
  std::string max_size;
  std::string dev;
  crf::ReadOptions reading;
  bool json = false;
};

/// The size of a model, and its scores on --dev.
io::Json model_figures(const crf::Model& model, const ConvertArguments& arguments) {
  io::Json json{{"bytes", model.to_bytes().size()}, {"features", model.weights().size()}};
  if (arguments.dev.empty()) return json;
  crf::ReadOptions reading = arguments.reading;
  reading.model = model;
  const crf::Evaluation scores = crf::evaluate_file(crf::Tagger(model), arguments.dev, reading);
  json["token_accuracy"] = scores.token_accuracy();
  if (const auto entities = scores.all_entities()) json["entity_f1"] = entities->f1();
  json["log_loss"] = scores.log_loss;
  return json;
}

void shrink_model(const crf::Model& model, const ConvertArguments& arguments) {
  const crf::Model small =
      model.within_size(static_cast<std::size_t>(parse_bytes("--max-size", arguments.max_size)));
  const io::Json before = model_figures(model, arguments);
  const io::Json after = model_figures(small, arguments);
  small.save(arguments.output);
  if (small.draw_count() < model.draw_count()) {
    print_warning(
        "the posterior draws were dropped; their mean gives probabilities that are too confident");
  }
  if (arguments.output == "-") return;
  if (arguments.json) return print(io::to_text({{"before", before}, {"after", after}}) + '\n');
  const auto cell = [](const io::Json& value) {
    return value.is_number_float() ? fmt::format("{:.4f}", value.get<double>()) : value.dump();
  };
  report::Rows rows{{"", "before", "after"}};
  for (const auto& item : after.items()) {
    rows.push_back({item.key(), cell(before.value(item.key(), io::Json())), cell(item.value())});
    std::ranges::replace(rows.back().front().text, '_', ' ');
  }
  print(report::format_table(std::move(rows)));
}

void convert_model(const ConvertArguments& arguments) {
  const crf::Model model = crf::open_model(arguments.model);
  if (!arguments.max_size.empty()) return shrink_model(model, arguments);
  if (arguments.format == crf::ModelFormat::suitei) return model.save(arguments.output);
  crf::save_as(model, arguments.format, arguments.output);
  if (model.columns() > 0 && arguments.format == crf::ModelFormat::crfsuite) {
    print_warning(
        "a CRFsuite model cannot hold a template, so whoever tags with it must supply the "
        "attributes that the template makes");
  }
  if (model.data().states.has_hidden())
    print_warning("the CRFsuite model's labels follow BIOES, as this one's do inside");
  if (model.draw_count() > 0) {
    print_warning(
        "that format cannot hold posterior draws; it has their mean, whose probabilities are "
        "too confident");
  }
}

}  // namespace

void add_convert(Command program) {
  const auto arguments = std::make_shared<ConvertArguments>();
  Command command =
      program.add("convert", "Convert a CRF model between toolkits' formats, or shrink it",
                  "suitei convert crfpp.model tagger.suitei --to suitei\n"
                  "suitei convert tagger.suitei tagger.crfsuite --to crfsuite\n"
                  "suitei convert tagger.suitei small.suitei --max-size 2MB --dev dev.txt");
  command.required("MODEL", &arguments->model, "A model of suitei, CRFsuite, CRF++ or Wapiti");
  command.required("OUT", &arguments->output, "The file to write");
  command.choice("--to", &arguments->format,
                 {{"suitei", crf::ModelFormat::suitei},
                  {"crfsuite", crf::ModelFormat::crfsuite},
                  {"crfpp", crf::ModelFormat::crfpp_binary},
                  {"crfpp-text", crf::ModelFormat::crfpp_text},
                  {"wapiti", crf::ModelFormat::wapiti}},
                 "Format to write (crfsuite if OUT ends in .crfsuite)");
  command.option("--max-size", &arguments->max_size,
                 "Round the weights and drop the smallest until the file fits, such as 2MB");
  command.option("--dev", &arguments->dev,
                 "A labelled file on which to show what --max-size costs");
  command.options(arguments->reading.list());
  command.json(&arguments->json);
  command.writes(&arguments->output);
  command.quiet();
  command.run([arguments, command] {
    if (!command.given("--to") && arguments->output.ends_with(".crfsuite")) {
      arguments->format = crf::ModelFormat::crfsuite;
    }
    if (arguments->max_size.empty() ? !arguments->dev.empty() || arguments->json
                                    : arguments->format != crf::ModelFormat::suitei) {
      throw InvalidArgument(
          "--dev and --json go with --max-size, which writes suitei's own format");
    }
    convert_model(*arguments);
  });
}

}  // namespace suitei::cli
