#include "cli/regress/arguments.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/package.h"
#include "regression/solvers/posterior.h"
#include "suitei/error.h"

namespace suitei::cli {

void TableArguments::declare(Command& command) {
  command.required("DATA", &path,
                   "A CSV or TSV file with a header, gzipped or not, Parquet or a workbook; - is "
                   "standard input");
  command.encoding(&encoding);
  command.option("--separator", &separator,
                 "One character, 'tab' or 'space' (default: as in the header)");
  command.choice<std::optional<char>, char>("--decimal", &decimal, {{"point", '.'}, {"comma", ','}},
                                            "The decimal mark (default: as in the first rows)");
  command.option("--missing", &missing,
                 "Another spelling of a missing value, such as -999; may be repeated");
  command.threads(&threads);
  command.quiet();
}

regression::RunOptions TableArguments::run() const {
  return {threads, [](std::uint64_t rows) { show_progress(fmt::format("read {} rows", rows)); }};
}

regression::CsvFile TableArguments::file() const {
  regression::CsvFile file{path, encoding, std::nullopt, decimal, missing};
  file.contents = converted_table(path, decimal.value_or('.'));
  if (file.contents) {
    file.separator = ',';
    file.decimal = decimal.value_or('.');
  }
  if (!separator || file.contents) return file;
  const std::string word = ascii_lower(*separator);
  if (word == "tab" || word == "\\t") {
    file.separator = '\t';
  } else if (word == "space") {
    file.separator = ' ';
  } else if (word.size() == 1) {
    file.separator = separator->front();
  } else {
    throw InvalidArgument("--separator must be one ASCII character, 'tab' or 'space'");
  }
  return file;
}

void PriorArguments::declare(Command& command) {
  using regression::PriorScale;
  command.options(
      {{"family", &family,
        "The response's likelihood (default: binomial for two text values, else gaussian)"}});
  command.option("--weight-precision", &weight_precision,
                 "A Normal prior with mean 0 and this precision on every unstandardised "
                 "coefficient, the intercept included");
  command.option("--ridge", &ridge, "A ridge penalty on the raw slopes; 0 is the flat prior");
  command.option("--noise-sd", &noise_sd, "The standard deviation of the noise, if it is known");
  command.choice<std::optional<PriorScale>, PriorScale>(
      "--prior-scale", &scale,
      {{"weak", PriorScale::weak},
       {"adaptive", PriorScale::adaptive},
       {"integrate", PriorScale::integrate},
       {"evidence", PriorScale::evidence},
       {"ard", PriorScale::ard}},
      "weak shrinks only groups and curves; the others shrink every term (default: weak; for "
      "compare, "
      "adaptive)");
  command.option("--prior", &path, "A JSON file with the prior; the options above override it");
  command.option("--frequency-weights", &frequency_weights,
                 "A column of counts: how many rows each row stands for");
  command.option("--precision-weights", &precision_weights,
                 "A column that divides each row's noise variance; for binomial, its trials");
}

regression::Formula PriorArguments::formula(const std::string& text) const {
  regression::Formula formula(text);
  formula.family = family;
  formula.frequency_weights = frequency_weights;
  formula.precision_weights = precision_weights;
  return formula;
}

regression::Prior PriorArguments::prior() const {
  regression::Prior prior = path.empty() ? regression::Prior{} : regression::Prior::load(path);
  if (weight_precision) prior.weight_precision = {*weight_precision};
  if (ridge) prior.ridge = ridge;
  if (noise_sd) prior.noise_sd = noise_sd;
  if (scale) prior.scale = *scale;
  return prior;
}

void ResultArguments::declare(Command& command) {
  command.option("-o,--output", &output, "Save the model to this file");
  command.writes(&output);
  declare_level(command, &level);
  command.json(&json);
}

void ResultArguments::check() const { regression::detail::check_level(level); }

void ResultArguments::deliver(const regression::Model& model) const {
  if (!output.empty()) model.save(output);
  print_warnings(model.warnings());
  if (output == "-") return;
  const regression::Summary summary = model.summary(level);
  print(json ? summary.to_json() : summary.to_text());
}

void declare_level(Command& command, double* level) {
  command.option("--level", level, "The coverage of the intervals");
}

void print_warnings(const std::vector<regression::Warning>& warnings) {
  for (const regression::Warning& warning : warnings) print_warning(warning.message);
}

}  // namespace suitei::cli
