#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/train.h"

namespace suitei::cli {

/// The parameters of one of CRFsuite's trainers. Throws InputError for a name that it lacks.
class CrfsuiteParameters {
 public:
  explicit CrfsuiteParameters(std::string_view algorithm);

  /// Takes NAME=VALUE. As in CRFsuite, a value is its longest numeric prefix.
  void set(std::string_view assignment);

  [[nodiscard]] crf::TrainOptions options() const;
  [[nodiscard]] std::string_view title() const { return title_; }
  /// Lines "name: value", of the feature parameters or of the others.
  [[nodiscard]] std::string listing(bool of_features) const;
  [[nodiscard]] std::string help() const;

 private:
  struct Parameter {
    std::string_view name;
    /// The core's option, if it is a plain copy.
    std::string_view option;
    double value;
    bool is_whole = false;
  };

  [[nodiscard]] double operator[](std::string_view name) const;

  crf::Algorithm algorithm_;
  std::string_view title_;
  std::vector<Parameter> parameters_;
};

}  // namespace suitei::cli
