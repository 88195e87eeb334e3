#include <memory>
#include <optional>

#include "cli/regress/arguments.h"
#include "cli/regress/commands.h"
#include "io/bytes/atomic_file.h"
#include "regression/data/source.h"
#include "suitei/error.h"
#include "suitei/regression/plot.h"

namespace suitei::cli {

void add_regress_fit(Command parent) {
  struct Arguments {
    TableArguments table;
    std::string formula;
    Estimate estimate = Estimate::bayes;
    PriorArguments prior;
    regression::ErrorOptions errors;
    ResultArguments result;
    std::string plot;
    bool reml = false;
    std::optional<regression::Noise> noise;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      parent.add("fit", "Fit a linear model to a table",
                 "suitei regress fit data.csv 'y ~ poly(x, 3) + site' -o model.suitei");
  arguments->table.declare(command);
  command.required("FORMULA", &arguments->formula,
                   "As in R: 'y ~ x + log(z)', or 'y ~ .' for all columns");
  command.choice("--estimate", &arguments->estimate,
                 {{"ml", Estimate::ml}, {"map", Estimate::map}, {"bayes", Estimate::bayes}},
                 "Maximum likelihood, maximum a posteriori, or the whole posterior");
  command.flag("--reml", &arguments->reml,
               "With ml: maximise the restricted likelihood, as lme4 does by default");
  arguments->prior.declare(command);
  command.options({{"noise", &arguments->noise,
                    "With bayes: whether the noise has the same variance in every row (default: "
                    "judged from the residuals)"}});
  command.options(arguments->errors.list());
  arguments->result.declare(command);
  command.option("--plot", &arguments->plot, "Draw the fit into this SVG file");
  command.writes(&arguments->plot);

  command.run([arguments] {
    const auto& [table, formula, estimate, prior, errors, result, plot, reml, noise] = *arguments;
    const regression::Data data = table.file();
    result.check();
    if (!plot.empty()) {
      if (plot == "-") throw InvalidArgument("--plot needs a file of its own");
      if (!regression::detail::is_repeatable(data)) {
        throw InvalidArgument(
            "--plot needs a second pass over the rows, which a pipe does not allow",
            "read from a file, or save the model and use `suitei regress plot`");
      }
    }
    const auto model = regression::fit(data, prior.formula(formula),
                                       {estimate, prior.prior(), errors, reml, noise}, table.run());
    result.deliver(model);
    if (!plot.empty())
      io::write_file(plot, regression::plot(model, data, {.level = result.level}, table.run()));
  });
}

}  // namespace suitei::cli
