#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "suitei/crf/model.h"
#include "suitei/option.h"

namespace suitei::crf {

enum class ModelFormat { suitei, crfsuite, crfpp_text, crfpp_binary, wapiti };

[[nodiscard]] inline Names names_of(ModelFormat /*kind*/) {
  static constexpr std::string_view names[]{"suitei", "crfsuite", "crfpp_text", "crfpp_binary",
                                            "wapiti"};
  return names;
}

/// Opens a model in any of these formats, gzip or not. Throws InputError for any other file and
/// for a damaged one.
[[nodiscard]] Model open_model(const std::filesystem::path& path);
[[nodiscard]] Model open_model_bytes(std::string bytes, std::string name = "model");

/// The format that a model was first read from. It stays in the metadata as "imported_from".
[[nodiscard]] ModelFormat source_format(const Model& model);

/// The model's file in any format. Other toolkits hold no draws, so a Bayes model gives them its
/// mean weights. CRF++ and Wapiti keep the template, translated if it was the other's. CRFsuite
/// holds none, so its users must make the same attributes themselves. Throws InputError for what
/// the format cannot express, such as the built-in features in CRF++, or transitions that depend on
/// the input in CRFsuite.
[[nodiscard]] std::string to_bytes(const Model& model, ModelFormat format);
/// Replaces `path` in one step, so a failure leaves an earlier file whole.
void save_as(const Model& model, ModelFormat format, const std::filesystem::path& path);

}  // namespace suitei::crf
