#pragma once

#include "io/text/json.h"
#include "support.h"

namespace suitei::python {

/// A result's JSON as dicts, lists and scalars. Unlike JSON text, this keeps NaN, the infinities
/// and names that are not UTF-8.
[[nodiscard]] nb::object to_python(const io::Json& json);

}  // namespace suitei::python
