#pragma once

#include <string>
#include <string_view>

namespace suitei {

/// Something the user should know about a result. Codes are stable; messages are for people.
struct Warning {
  std::string code;
  std::string message;
  /// Whether it says that a fit is unfinished; Python then raises a ConvergenceWarning.
  bool about_convergence = false;
};

/// One kind of warning. Each model family has its own in `namespace warning`, so that a program can
/// write `found.code == crf::warning::separable`.
struct WarningCode {
  std::string_view name;
  bool about_convergence = false;

  [[nodiscard]] Warning operator()(std::string message) const {
    return {std::string(name), std::move(message), about_convergence};
  }
  bool operator==(const WarningCode&) const = default;
  bool operator==(std::string_view code) const { return name == code; }
};

}  // namespace suitei
