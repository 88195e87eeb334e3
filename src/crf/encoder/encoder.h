#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <vector>

#include "crf/features/feature_source.h"
#include "suitei/crf/encoder.h"
#include "suitei/crf/feature_template.h"

namespace suitei::crf {

/// What an encoder keeps for as long as one training job runs.
struct EncoderMemo {
  /// Told the number of tokens encoded so far, on the thread that made the memo. May be empty.
  std::function<void(std::size_t)> on_progress;
  /// The bytes that `rows` may still take.
  double room = 0;

  std::thread::id thread = std::this_thread::get_id();
  std::atomic<std::size_t> tokens = 0;
  std::mutex mutex;
  /// By text and token boundaries, so that held-out sequences are tagged without encoding again.
  std::unordered_map<std::string, DenseRows> rows;
};

/// The mean of the vectors that a frozen encoder gives to each token's subwords.
class Encoder final : public FeatureSource {
 public:
  /// Each row has this length. Longer rows have in effect a weaker prior than the sparse features.
  static constexpr double row_length = 4;

  /// `origin` is a Hugging Face name or a folder. A `layer` of 0 is the runtime's choice.
  Encoder(const std::string& origin, int layer);
  explicit Encoder(const io::Container& container);
  /// The same encoder, which uses `memo` while that lives.
  Encoder(const Encoder& other, std::weak_ptr<EncoderMemo> memo);

  /// Null if the template has none.
  [[nodiscard]] static const Encoder* of(const FeatureTemplate& features);

  [[nodiscard]] std::string_view name() const override { return "encoder"; }
  void save(io::ContainerWriter& writer) const override;
  [[nodiscard]] int layer() const;

  /// A column for each dimension, and two that are 1 if the token shares a subword with the one
  /// before it, and with the one after it.
  [[nodiscard]] std::size_t dense_width() const override;
  void write_rows(const Sequence& sequence, float* rows, std::size_t stride) const override;

 private:
  struct Files;
  struct Text;

  [[nodiscard]] DenseRows encode(const Text& text) const;

  std::shared_ptr<const Files> files_;
  std::weak_ptr<EncoderMemo> memo_;
};

}  // namespace suitei::crf
