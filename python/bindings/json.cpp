#include "json.h"

#include <cstdint>

namespace suitei::python {

nb::object to_python(const io::Json& json) {
  if (json.is_object()) {
    nb::dict dict;
    for (const auto& item : json.items()) dict[to_str(item.key())] = to_python(item.value());
    return dict;
  }
  if (json.is_array()) {
    nb::list list;
    for (const io::Json& item : json) list.append(to_python(item));
    return list;
  }
  if (json.is_string()) return to_str(json.get_ref<const std::string&>());
  if (json.is_boolean()) return nb::bool_(json.get<bool>());
  if (json.is_number_float()) return nb::float_(json.get<double>());
  if (json.is_number_unsigned()) return nb::int_(json.get<std::uint64_t>());
  if (json.is_number_integer()) return nb::int_(json.get<std::int64_t>());
  return nb::none();
}

}  // namespace suitei::python
