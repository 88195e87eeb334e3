#include <memory>

#include "cli/common/console.h"
#include "cli/regress/arguments.h"
#include "cli/regress/commands.h"
#include "io/table/csv_writer.h"

namespace suitei::cli {

void add_regress_draw(Command parent) {
  struct Arguments {
    std::string model;
    std::uint64_t count = 1000;
    std::uint64_t seed = 0;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = parent.add("draw", "Draw coefficients and noise from the posterior, as CSV",
                               "suitei regress draw model.suitei --count 4000 --seed 1");
  command.required("MODEL", &arguments->model, "A bayes model saved by `regress fit`");
  command.option("--count", &arguments->count, "The number of draws");
  command.seed(&arguments->seed);

  command.run([arguments] {
    const auto model = regression::Model::load(arguments->model);
    const std::vector<std::string>& responses = model.responses();
    std::vector<std::string> names = model.terms();
    const std::size_t terms = names.size();
    names.emplace_back("noise_sd");
    std::vector<regression::Draws> draws;
    std::string line;
    for (const std::string& response : responses) {
      draws.push_back(model.draw(arguments->count, arguments->seed, draws.size()));
      for (const std::string& name : names) {
        io::append_csv_text(line, responses.size() > 1 ? response + "_" + name : name);
        line += ',';
      }
    }
    for (std::size_t row = 0; row <= arguments->count; ++row) {
      line.back() = '\n';
      print(line);
      line.clear();
      for (std::size_t cell = 0; row < arguments->count && cell < draws.size() * names.size();
           ++cell) {
        const regression::Draws& response = draws[cell / names.size()];
        const std::size_t term = cell % names.size();
        io::append_csv_number(line, term < terms ? response.coefficients[row * terms + term]
                                                 : response.noise_sd[row]);
        line += ',';
      }
    }
  });
}

}  // namespace suitei::cli
