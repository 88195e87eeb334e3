#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace suitei::linalg {

/// While it lives, the long computations that this thread starts may use threads and be cancelled.
/// Without one they run on the calling thread, to the end.
class Workers {
 public:
  /// `check` is called on this thread a few times a second. To cancel, it throws.
  Workers(int threads, std::function<void()> check);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// Throws if the computation has been cancelled.
  static void poll();

  /// Calls `job` for each item, on several threads if `operations`, in all, are worth that.
  static void for_each(std::size_t count, double operations,
                       const std::function<void(std::size_t)>& job);

  struct State;

 private:
  std::unique_ptr<State> state_;
  State* outer_;
};

}  // namespace suitei::linalg
