#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

#include "crf/input.h"

namespace suitei::python {

/// Parallel iterables with an entry for each sequence. All but `tokens` may be None.
struct SequenceSource {
  nb::handle tokens;
  nb::handle labels = nb::none();
  nb::handle allowed = nb::none();
  nb::handle weights = nb::none();
  /// What to call a sequence in messages.
  std::string_view noun = "sequence";
};

/// Calls `work(batch)` without the GIL for consecutive batches of sequences, so that a generator's
/// objects need not all exist at once. Unless `threads` is 1, the next batch is converted
/// meanwhile. After each, `collect()` is called with the GIL.
void for_each_batch(
    const SequenceSource& source, Converter converter, int threads,
    const std::function<void(std::span<const crf::Sequence>)>& work,
    const std::function<void()>& collect = [] {});

/// The `threads` for that. An encoder's batches are slow, so they stay on the calling thread, which
/// alone sees Ctrl-C.
[[nodiscard]] int overlapping_threads(const crf::FeatureTemplate& features, int threads);

}  // namespace suitei::python
