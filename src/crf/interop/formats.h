#pragma once

#include <string>
#include <string_view>

#include "io/bytes/blob.h"
#include "suitei/crf/model.h"

/// Other toolkits' models. A reader throws InputError, naming `source`, for a damaged file, and a
/// writer for a model that the format cannot express.
namespace suitei::interop {

/// crf::open_model() for a file that is already open.
[[nodiscard]] crf::Model open_blob(const io::Blob& blob);

[[nodiscard]] bool is_crfsuite(std::string_view bytes);
[[nodiscard]] crf::Model read_crfsuite(std::string_view bytes, const std::string& source);
[[nodiscard]] std::string write_crfsuite(const crf::Model& model);

[[nodiscard]] bool is_crfpp_text(std::string_view bytes);
[[nodiscard]] crf::Model read_crfpp_text(std::string_view bytes, const std::string& source);
[[nodiscard]] std::string write_crfpp_text(const crf::Model& model);

[[nodiscard]] bool is_crfpp_binary(std::string_view bytes);
[[nodiscard]] crf::Model read_crfpp_binary(std::string_view bytes, const std::string& source);
[[nodiscard]] std::string write_crfpp_binary(const crf::Model& model);

[[nodiscard]] bool is_wapiti(std::string_view bytes);
[[nodiscard]] crf::Model read_wapiti(std::string_view bytes, const std::string& source);
[[nodiscard]] std::string write_wapiti(const crf::Model& model);

}  // namespace suitei::interop
