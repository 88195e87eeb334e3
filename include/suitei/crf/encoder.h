#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/document.h"

/// A pretrained encoder gives each token a dense row of features; see TrainingJob::encoder. The
/// library keeps the encoder in the model, and cuts text into windows for it, but runs it through
/// the classes below. The Python package implements them with ONNX Runtime.
namespace suitei::crf {

/// All that a model keeps of an encoder.
struct ExportedEncoder {
  /// An ONNX graph from n subword ids to n rows of `width` numbers, each of mean 0 and variance 1.
  /// It adds any special tokens itself.
  std::string graph;
  /// The JSON of Hugging Face's `tokenizers`.
  std::string tokenizer;
  std::size_t width = 0;
  /// The most subwords that the graph takes at once.
  std::size_t window = 0;
  int layer = 0;
};

struct Subwords {
  std::vector<std::int64_t> ids;
  /// Where each lies in the text, in order. Those that share a character overlap.
  std::vector<Extent> bytes;
};

/// An encoder that is ready to run. Many threads call it at once.
class EncoderSession {
 public:
  virtual ~EncoderSession() = default;
  /// `text` is valid UTF-8, of any length.
  [[nodiscard]] virtual Subwords split(std::string_view text) const = 0;
  /// The graph's output, row by row.
  [[nodiscard]] virtual std::vector<float> run(std::span<const std::int64_t> ids) const = 0;
};

class EncoderRuntime {
 public:
  virtual ~EncoderRuntime() = default;
  /// Fetches an encoder by name or folder, and cuts it after `layer`; 0 leaves that to the runtime.
  [[nodiscard]] virtual ExportedEncoder fetch(const std::string& name, int layer) const = 0;
  /// Both outlive the session. It is called whenever a model is opened, so it should be quick.
  [[nodiscard]] virtual std::unique_ptr<EncoderSession> open(std::string_view graph,
                                                             std::string_view tokenizer) const = 0;
};

/// Sets the runtime of the whole process, which must outlive its use. While there is none, asking
/// for an encoder or opening a model that has one throws MissingPackage.
void set_encoder_runtime(const EncoderRuntime* runtime);

}  // namespace suitei::crf
