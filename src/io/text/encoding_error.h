#pragma once

#include <string_view>

#include "suitei/error.h"

namespace suitei::io {

/// A file is not in the encoding that it was read in. The hint names --encoding, so a caller whose
/// file follows another option gives its own.
class EncodingError : public InputError {
 public:
  using InputError::InputError;

  [[nodiscard]] InputError with_hint(std::string_view hint) const {
    const std::string_view text = what();
    return InputError(text.substr(0, text.rfind("\nhint: ")), hint);
  }
};

}  // namespace suitei::io
