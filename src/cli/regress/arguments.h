#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/command.h"
#include "suitei/regression/model.h"

/// The groups of options that the `regress` commands share.
namespace suitei::cli {

/// DATA, and how to read it.
struct TableArguments {
  void declare(Command& command);
  [[nodiscard]] regression::RunOptions run() const;
  [[nodiscard]] regression::CsvFile file() const;

  std::string path;
  std::string encoding;
  std::optional<std::string> separator;
  std::optional<char> decimal;
  std::vector<std::string> missing;
  int threads = 0;
};

/// The family, the rows' weights and the prior.
struct PriorArguments {
  void declare(Command& command);
  [[nodiscard]] regression::Formula formula(const std::string& text) const;
  [[nodiscard]] regression::Prior prior() const;

  std::optional<regression::Family> family;
  std::string frequency_weights;
  std::string precision_weights;
  std::string path;
  std::optional<double> weight_precision;
  std::optional<double> ridge;
  std::optional<double> noise_sd;
  std::optional<regression::PriorScale> scale;
};

/// What to do with a new model.
struct ResultArguments {
  void declare(Command& command);
  /// Refuses what deliver() would, before the work is done.
  void check() const;
  void deliver(const regression::Model& model) const;

  std::string output;
  double level = 0.95;
  bool json = false;
};

void declare_level(Command& command, double* level);
void print_warnings(const std::vector<regression::Warning>& warnings);

}  // namespace suitei::cli
