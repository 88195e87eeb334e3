#pragma once

#include <string>
#include <string_view>

#include "suitei/crf/model.h"

/// Readers of other toolkits' models. Each throws InputError, naming `source`, for a damaged file.
namespace suitei::interop {

[[nodiscard]] bool is_crfsuite(std::string_view bytes);
[[nodiscard]] crf::Model read_crfsuite(std::string_view bytes, const std::string& source);

[[nodiscard]] bool is_crfpp_text(std::string_view bytes);
[[nodiscard]] crf::Model read_crfpp_text(std::string_view bytes, const std::string& source);

[[nodiscard]] bool is_crfpp_binary(std::string_view bytes);
[[nodiscard]] crf::Model read_crfpp_binary(std::string_view bytes, const std::string& source);

[[nodiscard]] bool is_wapiti(std::string_view bytes);
[[nodiscard]] crf::Model read_wapiti(std::string_view bytes, const std::string& source);

}  // namespace suitei::interop
