#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "suitei/crf/audit.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/train.h"
#include "suitei/crf/tune.h"

namespace suitei::crf {

/// Labelled files, and then any sequences that the caller makes.
struct LabelledData {
  using Sink = std::function<void(std::span<const Sequence>)>;

  std::vector<std::filesystem::path> files = {};
  /// Called once, with the template that was chosen. It passes the sequences to `add` in batches of
  /// any size, which need not outlive that call.
  std::function<void(const FeatureTemplate&, const Sink& add)> sequences = {};
  /// False if the tokens of those sequences have only ready-made attributes.
  bool has_columns = true;
};

/// The whole way from labelled data to a model: it chooses the template, reads the word lists and
/// the data, reviews the labels, fits, and notes in the model how its files were read. The command
/// line and Python only fill in these fields. One without a comment is described in list().
struct TrainingJob {
  LabelledData data = {};
  /// In place of `options.dev`.
  LabelledData dev = {};
  /// Its `threads` and `on_warning` are replaced by the job's.
  ReadOptions reading = {};

  /// The template is the first that there is of: `features`, `template_file`, the warm start's, and
  /// the built-in features, or none if the data has ready-made attributes.
  std::optional<FeatureTemplate> features = {};
  std::optional<std::filesystem::path> template_file = {};
  TextOptions resources = {};
  std::string lexicon_encoding = {};

  bool segment = false;
  std::string segmenter = {};
  /// In place of `segmenter`, one that is open already.
  std::optional<Model> segmenter_model = {};

  /// Needs a runtime; see encoder.h.
  std::string encoder = {};
  int encoder_layer = 0;

  bool calibrate = true;

  TrainOptions options = {};
  /// Told each warning as it arises, so those about the data come before the fit. The result lists
  /// them all. Called on the calling thread; may throw.
  std::function<void(const Warning&)> on_warning = {};

  [[nodiscard]] Options list() {
    return {
        {"lexicon_encoding", &lexicon_encoding,
         "Encoding of the template, word lists, vectors and dictionaries (default: as a dicrc "
         "says, or that of the data)"},
        {"calibrate", &calibrate,
         "With the built-in features, calibrate entities' probabilities on held-out parts of the "
         "data (default: on)"},
        {"segment", &segment, "Learn the word boundaries too, so that the model analyses raw text"},
        {"segmenter", &segmenter,
         "A MeCab dictionary or a model trained with segment, whose words and tags become features "
         "of an entity model"},
        {"encoder", &encoder,
         "A pretrained encoder, as a Hugging Face name or a folder, whose vectors become features"},
        {"encoder_layer", &encoder_layer,
         "The layer that gives those vectors (default: two thirds of the way up)",
         unset_or_up_to(1000)},
    };
  }

  /// As crf::train(); but it also learns where spans cut words, which lie inside others, and how
  /// far to trust its entities. A corpus too large for `options.memory` streams from disk.
  [[nodiscard]] TrainResult train() const;

  /// As crf::tune(), with `options` in place of `tuning.train`.
  [[nodiscard]] TuneResult tune(TuneOptions tuning = {}) const;

  /// Finds the labels that cross-validation most doubts. Repeated sequences share a fold. Throws as
  /// train() does, and InvalidArgument if there are fewer distinct sequences than folds.
  [[nodiscard]] Audit audit(const AuditOptions& auditing = {}) const;

  /// As train(), for data that workers read and keep. `cluster` is given the template and the
  /// options, with the dev set among them, and takes the steps of distributed.h.
  using Cluster = std::function<TrainResult(const FeatureTemplate&, const TrainOptions&)>;
  [[nodiscard]] TrainResult train_on(const Cluster& cluster) const;
};

}  // namespace suitei::crf
