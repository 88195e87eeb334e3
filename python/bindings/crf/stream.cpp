#include "crf/stream.h"

#include <fmt/core.h>

#include <cmath>
#include <deque>
#include <future>
#include <string>
#include <vector>

#include "base/team.h"
#include "crf/encoder/encoder.h"

namespace suitei::python {
namespace {

constexpr std::size_t batch_sequences = 1024;
constexpr std::size_t batch_volume = std::size_t{1} << 16;

/// Reused, to keep its memory.
struct Batch {
  [[nodiscard]] std::span<const crf::Sequence> filled() const { return {sequences.data(), size}; }

  std::size_t size = 0;
  std::vector<crf::Sequence> sequences;
  /// The sequences point into these, and a deque never moves them.
  std::deque<std::string> places;
};

nb::object iterator_or_none(nb::handle values) {
  return values.is_none() ? nb::none() : nb::borrow(nb::iter(values));
}

void weigh(crf::Sequence& sequence, nb::handle weight) {
  double number = 0;
  if (!to_number(weight, number) || !std::isfinite(number) || number < 0) {
    throw InputError(fmt::format("{}: expected a finite weight of at least 0, found {}",
                                 sequence.file(), describe(weight)));
  }
  sequence.set_weight(number);
}

class SequenceStream {
 public:
  SequenceStream(const SequenceSource& source, Converter converter)
      : converter_(std::move(converter)),
        noun_(source.noun),
        tokens_(nb::borrow(nb::iter(source.tokens))),
        labels_(iterator_or_none(source.labels)),
        allowed_(iterator_or_none(source.allowed)),
        weights_(iterator_or_none(source.weights)) {}

  [[nodiscard]] bool has_ended() const { return has_ended_; }

  void read(Batch& batch) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const std::size_t full = converter_.volume() + batch_volume;
    batch.size = 0;
    while (!has_ended_ && batch.size < batch_sequences && converter_.volume() < full) {
      const nb::object tokens = next_item(tokens_);
      tokens.is_valid() ? append(tokens, batch) : end();
    }
  }

 private:
  void append(nb::handle tokens, Batch& batch) {
    if (batch.size == batch.sequences.size()) {
      batch.sequences.emplace_back();
      batch.places.emplace_back();
    }
    crf::Sequence& sequence = batch.sequences[batch.size];
    const std::string& place = batch.places[batch.size] = fmt::format("{} {}", noun_, count_);
    const nb::object labels = next_of(labels_, "y");
    converter_.convert(tokens, labels, next_of(allowed_, "allowed"), place, sequence);
    if (!weights_.is_none()) weigh(sequence, next_of(weights_, "sample_weight"));
    ++batch.size;
    ++count_;
  }

  void end() {
    has_ended_ = true;
    check_exhausted(labels_, "y");
    check_exhausted(allowed_, "allowed");
    check_exhausted(weights_, "sample_weight");
  }

  [[nodiscard]] nb::object next_of(const nb::object& iterator, std::string_view name) const {
    if (iterator.is_none()) return iterator;
    nb::object item = next_item(iterator);
    if (item.is_valid()) return item;
    throw InputError(fmt::format("{} ends after {} {}s, but X has more", name, count_, noun_));
  }

  void check_exhausted(const nb::object& iterator, std::string_view name) const {
    if (!iterator.is_none() && next_item(iterator).is_valid()) {
      throw InputError(fmt::format("X ends after {} {}s, but {} has more", count_, noun_, name));
    }
  }

  Converter converter_;
  std::string_view noun_;
  nb::object tokens_;
  nb::object labels_;
  nb::object allowed_;
  nb::object weights_;
  std::size_t count_ = 0;
  bool has_ended_ = false;
};

}  // namespace

void for_each_batch(const SequenceSource& source, Converter converter, int threads,
                    const std::function<void(std::span<const crf::Sequence>)>& work,
                    const std::function<void()>& collect) {
  const bool overlaps = resolve_threads(threads) > 1;
  SequenceStream stream(source, std::move(converter));
  Batch current;
  Batch next;
  for (stream.read(current); current.size > 0; std::swap(current, next)) {
    const auto launch =
        overlaps && !stream.has_ended() ? std::launch::async : std::launch::deferred;
    std::future<void> done = std::async(launch, std::cref(work), current.filled());
    stream.read(next);
    without_gil([&] { done.get(); });
    collect();
  }
}

int overlapping_threads(const crf::FeatureTemplate& features, int threads) {
  return crf::Encoder::of(features) != nullptr ? 1 : threads;
}

}  // namespace suitei::python
