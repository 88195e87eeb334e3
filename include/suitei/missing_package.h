#pragma once

#include <string>
#include <string_view>

#include "suitei/error.h"

namespace suitei {

/// The work needs the Python package, and this process runs without it.
class MissingPackage : public Error {
 public:
  /// `subject` completes "... needs", and `extra` is the package's extra that serves it.
  MissingPackage(const std::string& subject, const std::string& extra)
      : Error(subject + " needs suitei's Python package",
              "pip install 'suitei[" + extra + "]', and use the suitei command that it installs") {}
};

}  // namespace suitei
