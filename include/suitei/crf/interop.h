#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "suitei/crf/model.h"

namespace suitei::crf {

enum class ModelFormat { suitei, crfsuite, crfpp_text, crfpp_binary, wapiti };

[[nodiscard]] std::string_view to_string(ModelFormat format);

/// Opens a model in any of these formats, gzip or not. Throws InputError for any other file and
/// for a damaged one.
[[nodiscard]] Model open_model(const std::filesystem::path& path);
[[nodiscard]] Model open_model_bytes(std::string bytes, std::string name = "model");

/// The format that a model was first read from. It stays in the metadata as "imported_from".
[[nodiscard]] ModelFormat source_format(const Model& model);

/// The model as CRFsuite and python-crfsuite write it. That format holds no template, so its users
/// must make the same attributes themselves, and no draws, so a Bayes model gives its mean weights.
/// Throws InputError for what it cannot express: transitions that depend on the input, a name that
/// contains NUL, or more than 4 GiB.
[[nodiscard]] std::string to_crfsuite_bytes(const Model& model);

/// The same in any format. CRF++ and Wapiti keep the template, translated if it was the other's,
/// and the mean weights. Throws InputError for features that they lack, such as the built-in ones.
[[nodiscard]] std::string to_bytes(const Model& model, ModelFormat format);
/// Replaces `path` in one step, so a failure leaves an earlier file whole.
void save_as(const Model& model, ModelFormat format, const std::filesystem::path& path);

}  // namespace suitei::crf
