#include "crf/encoder/encoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "base/interrupt.h"
#include "base/text.h"
#include "crf/encoder/graph_check.h"
#include "crf/features/resources.h"
#include "crf/features/word_forms.h"
#include "crf/text/unicode.h"
#include "crf/text/words.h"
#include "io/container/container.h"
#include "suitei/limits.h"
#include "suitei/missing_package.h"

namespace suitei::crf {
namespace {

constexpr std::size_t longest_window = 512;

std::atomic<const EncoderRuntime*> encoder_runtime = nullptr;

const EncoderRuntime& require_runtime(const std::string& subject, const char* extra) {
  const EncoderRuntime* const runtime = encoder_runtime;
  if (runtime == nullptr) throw MissingPackage(subject, extra);
  return *runtime;
}

/// Calls `visit(subword, its vector)` once for each. Windows overlap, so that a subword has at
/// least an eighth of a window on each side, as far as the text goes.
template <class Visit>
void for_each_vector(const EncoderSession& session, std::span<const std::int64_t> ids,
                     std::size_t window, std::size_t width, Visit visit) {
  const std::size_t margin = window / 8;
  for (std::size_t done = 0; done < ids.size();) {
    InterruptScope::poll();
    const std::size_t begin = std::max(done, margin) - margin;
    const std::size_t end = std::min(begin + window, ids.size());
    const std::vector<float> vectors = session.run(ids.subspan(begin, end - begin));
    const auto is_moderate = [](float value) { return std::abs(value) < 1e6; };
    if (vectors.size() != (end - begin) * width || !std::ranges::all_of(vectors, is_moderate))
      throw InputError("the encoder did not give a standardised vector for each subword");
    for (const std::size_t last = end == ids.size() ? end : end - margin; done < last; ++done)
      visit(done, std::span(vectors).subspan((done - begin) * width, width));
  }
}

/// Gives a row the standard length, and values that DenseRows can keep in a byte.
void normalise_row(std::span<float> row) {
  const double square = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  if (square == 0) return;
  const double scale = Encoder::row_length / std::sqrt(square) / DenseRows::step;
  for (float& value : row)
    value = DenseRows::step * std::rint(std::clamp<float>(value * scale, -127, 127));
}

}  // namespace

void set_encoder_runtime(const EncoderRuntime* runtime) { encoder_runtime = runtime; }

struct Encoder::Files {
  /// What `graph` and `tokenizer` view.
  std::vector<io::Blob> owners;
  std::string_view graph;
  std::string_view tokenizer;
  std::size_t width = 0;
  std::size_t window = 0;
  int layer = 0;
  std::unique_ptr<EncoderSession> session;
};

/// A sequence as the encoder reads it: composed words, with one space for whatever parts them. So
/// line ends, indentation and the form of accents make no difference.
struct Encoder::Text {
  explicit Text(const Sequence& sequence) {
    std::vector<Extent> written;
    if (!sequence.has_text())
      static_cast<void>(join_words(sequence, {0, sequence.size()}, &written));
    std::string buffer;
    for (std::size_t t = 0, last_end = 0; t < sequence.size(); ++t) {
      const Extent place = sequence.has_text() ? sequence.extent(t) : written[t];
      const std::string_view whole = sequence.word(t);
      const Extent inner = trim_spaces(whole, {0, whole.size()});
      if (inner.begin < inner.end) {
        if (!text.empty() && place.begin + inner.begin > last_end) text += ' ';
        last_end = place.begin + inner.end;
      }
      const std::size_t begin = text.size();
      append_valid(composed_word(inner.of(whole), buffer));
      tokens.push_back({begin, text.size()});
    }
  }

  void append_valid(std::string_view word) {
    for (std::size_t valid = 0; (valid = valid_utf8_prefix(word)) < word.size();) {
      text.append(word.substr(0, valid)).push_back('?');
      word.remove_prefix(valid + 1);
    }
    text += word;
  }

  /// No text has a byte of 0xFF.
  [[nodiscard]] std::string key() const {
    return (text + '\xFF')
        .append(reinterpret_cast<const char*>(tokens.data()), std::span(tokens).size_bytes());
  }

  std::string text;
  std::vector<Extent> tokens;
};

Encoder::Encoder(const std::string& origin, int layer) {
  const EncoderRuntime& runtime = require_runtime("training with an encoder", "encoder-train");
  ExportedEncoder exported = runtime.fetch(origin, layer);
  check_onnx_graph(exported.graph, origin);
  if (exported.width == 0 || exported.width > limits::vector_dimensions || exported.window == 0)
    throw InputError({origin}, "the encoder's width or window is out of range");
  const auto files = std::make_shared<Files>();
  for (std::string* bytes : {&exported.graph, &exported.tokenizer})
    files->owners.push_back(io::Blob::hold(std::move(*bytes), origin));
  files->graph = files->owners[0].bytes();
  files->tokenizer = files->owners[1].bytes();
  files->width = exported.width;
  files->window = std::min(exported.window, longest_window);
  files->layer = exported.layer;
  files->session = runtime.open(files->graph, files->tokenizer);
  files_ = files;
}

Encoder::Encoder(const io::Container& container) {
  const auto bytes = [&](const char* name) {
    const std::span<const char> array = container.array<char>(name);
    return std::string_view(array.data(), array.size());
  };
  const auto files = std::make_shared<Files>();
  files->owners = {container.blob()};
  files->graph = bytes("encoder.graph");
  files->tokenizer = bytes("encoder.tokenizer");
  files->width = container.count("encoder.width", limits::vector_dimensions);
  files->window = container.count("encoder.window", longest_window);
  files->layer = static_cast<int>(container.count("encoder.layer", INT32_MAX));
  container.require(files->width > 0 && files->window > 0, "encoder");
  const std::string& file = container.blob().name();
  check_onnx_graph(files->graph, file);
  files->session = require_runtime(file + ": a model with an encoder", "encoder")
                       .open(files->graph, files->tokenizer);
  files_ = files;
}

Encoder::Encoder(const Encoder& other, std::weak_ptr<EncoderMemo> memo)
    : files_(other.files_), memo_(std::move(memo)) {}

const Encoder* Encoder::of(const FeatureTemplate& features) {
  const std::vector<SourcePointer>& sources = features.resources().sources;
  const auto found = std::ranges::find(sources, "encoder", &FeatureSource::name);
  return found == sources.end() ? nullptr : dynamic_cast<const Encoder*>(found->get());
}

void Encoder::save(io::ContainerWriter& writer) const {
  writer.add("encoder.graph", files_->graph);
  writer.add("encoder.tokenizer", files_->tokenizer);
  writer.set("encoder.width", static_cast<double>(files_->width));
  writer.set("encoder.window", static_cast<double>(files_->window));
  writer.set("encoder.layer", files_->layer);
}

int Encoder::layer() const { return files_->layer; }

std::size_t Encoder::dense_width() const { return files_->width + 2; }

DenseRows Encoder::encode(const Text& text) const {
  const std::size_t width = files_->width;
  const std::vector<Extent>& tokens = text.tokens;
  DenseRows sums{.width = dense_width()};
  sums.values.assign(tokens.size() * sums.width, 0);
  const auto row_of = [&](std::size_t t) { return &sums.values[t * sums.width]; };
  const Subwords subwords = files_->session->split(text.text);
  const auto add = [&](std::size_t subword, std::span<const float> vector) {
    const Extent bytes = subwords.bytes.at(subword);
    const std::size_t first =
        std::ranges::upper_bound(tokens, bytes.begin, {}, &Extent::end) - tokens.begin();
    for (std::size_t t = first; t < tokens.size() && tokens[t].begin < bytes.end; ++t) {
      float* const row = row_of(t);
      for (std::size_t d = 0; d < width; ++d) row[d] += vector[d];
      if (t > first) row[width] = row_of(t - 1)[width + 1] = 1;
    }
  };
  for_each_vector(*files_->session, subwords.ids, files_->window, width, add);
  for (std::size_t t = 0; t < tokens.size(); ++t) normalise_row({row_of(t), width});
  DenseRows narrow;
  narrow.append(sums, 0, tokens.size());
  return narrow;
}

void Encoder::write_rows(const Sequence& sequence, float* rows, std::size_t stride) const {
  const auto write = [&](const DenseRows& from) {
    for (std::size_t t = 0; t < sequence.size(); ++t) std::ranges::copy(from[t], rows + t * stride);
  };
  const Text text(sequence);
  const std::shared_ptr<EncoderMemo> memo = memo_.lock();
  if (!memo) return write(encode(text));

  std::string key = text.key();
  std::unique_lock lock(memo->mutex);
  if (const auto known = memo->rows.find(key); known != memo->rows.end())
    return write(known->second);
  lock.unlock();
  DenseRows fresh = encode(text);
  write(fresh);
  memo->tokens += sequence.size();
  if (memo->on_progress && std::this_thread::get_id() == memo->thread)
    memo->on_progress(memo->tokens);
  lock.lock();
  memo->room -= static_cast<double>(fresh.bytes() + key.size());
  if (memo->room >= 0) memo->rows.emplace(std::move(key), std::move(fresh));
}

}  // namespace suitei::crf
