#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "crf/interop/crfsuite_parameters.h"
#include "suitei/crf/train.h"

/// What CRFsuite prints, which users' scripts and python-crfsuite's log parser depend on.
namespace suitei::interop {

/// Receives one line at a time, and the progress bar one mark at a time. It may throw.
using CrfsuiteLog = std::function<void(std::string_view)>;

/// Trains on the sequences whose entry in `groups` is not `holdout`, scores the others after each
/// iteration, and saves a CRFsuite model unless `model` is empty. Groups count from 0. Returns
/// nothing if there is no sequence to train on.
[[nodiscard]] std::optional<crf::TrainResult> train_as_crfsuite(
    const CrfsuiteParameters& parameters, const crf::Corpus& corpus, std::span<const int> groups,
    int holdout, const std::filesystem::path& model, const CrfsuiteLog& log);

/// The block of scores, for the first `labels` labels.
[[nodiscard]] std::string crfsuite_scores(const crf::Evaluation& evaluation, std::size_t labels);

/// The FILEHEADER block of `crfsuite dump`, for the bytes of a model that has been opened.
[[nodiscard]] std::string crfsuite_header_dump(std::string_view bytes);
/// The blocks that follow it: labels, attributes and weights.
[[nodiscard]] std::string crfsuite_weights_dump(const crf::Model& model);

}  // namespace suitei::interop
