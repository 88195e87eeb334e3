#include <memory>
#include <string>

#include "cli/commands.h"
#include "cli/common/console.h"
#include "suitei/crf/interop.h"

namespace suitei::cli {
namespace {

struct ConvertArguments {
  std::string model;
  std::string output;
  crf::ModelFormat format = crf::ModelFormat::suitei;
};

void convert_model(const ConvertArguments& arguments) {
  const crf::Model model = crf::open_model(arguments.model);
  if (arguments.format == crf::ModelFormat::suitei) return model.save(arguments.output);
  crf::save_crfsuite(model, arguments.output);
  if (model.columns() > 0) {
    print_warning(
        "a CRFsuite model cannot hold a template, so whoever tags with it must supply the "
        "attributes that the template makes");
  }
  if (model.draw_count() > 0) {
    print_warning(
        "a CRFsuite model cannot hold posterior draws; it has their mean, whose probabilities are "
        "too confident");
  }
}

}  // namespace

void add_convert(Command program) {
  const auto arguments = std::make_shared<ConvertArguments>();
  Command command = program.add("convert", "Convert a CRF model between toolkits' formats",
                                "suitei convert crfpp.model tagger.suitei --to suitei\n"
                                "suitei convert tagger.suitei tagger.crfsuite --to crfsuite");
  command.required("MODEL", &arguments->model, "A model of suitei, CRFsuite, CRF++ or Wapiti");
  command.required("OUT", &arguments->output, "The file to write");
  command.choice("--to", &arguments->format,
                 {{"suitei", crf::ModelFormat::suitei}, {"crfsuite", crf::ModelFormat::crfsuite}},
                 "Format to write (crfsuite if OUT ends in .crfsuite)");
  command.reads({&arguments->model});
  command.writes(&arguments->output);
  command.quiet();
  command.run([arguments, command] {
    if (!command.given("--to") && arguments->output.ends_with(".crfsuite")) {
      arguments->format = crf::ModelFormat::crfsuite;
    }
    convert_model(*arguments);
  });
}

}  // namespace suitei::cli
