#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "suitei/crf/train.h"

namespace suitei::interop {

struct CrfsuiteParameter {
  std::string_view name;
  /// It keeps the type of its default.
  std::variant<bool, int, double, std::string> value;
  /// The name in TrainOptions or OnlineOptions, if the value is copied there as it is.
  std::string_view option;
  std::string_view help;

  /// The value as CRFsuite prints it.
  [[nodiscard]] std::string text() const;
};

/// The parameters of one of CRFsuite's trainers. Throws InputError for a name that it lacks.
class CrfsuiteParameters {
 public:
  explicit CrfsuiteParameters(std::string_view algorithm);

  /// Reads `text` as C's atoi and atof do: its longest numeric prefix, or else 0.
  void set(std::string_view name, std::string_view text);

  [[nodiscard]] const CrfsuiteParameter& operator[](std::string_view name) const;
  /// In CRFsuite's order.
  [[nodiscard]] const std::vector<CrfsuiteParameter>& all() const { return parameters_; }
  [[nodiscard]] std::string_view title() const { return title_; }
  [[nodiscard]] crf::TrainOptions options() const;

 private:
  /// The value of a numeric parameter; 0 if this trainer lacks it.
  [[nodiscard]] double number(std::string_view name) const;

  crf::Algorithm algorithm_ = crf::Algorithm::lbfgs;
  std::string_view title_;
  std::vector<CrfsuiteParameter> parameters_;
};

}  // namespace suitei::interop
