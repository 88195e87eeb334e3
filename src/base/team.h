#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace suitei {

/// `threads`, or the number of cores that the process may use if it is 0. Throws InvalidArgument
/// if it is negative or past the limit.
[[nodiscard]] int resolve_threads(int threads);

struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;
  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// Part `part` of [0, count) cut into `parts` nearly equal ranges at multiples of `grain`.
[[nodiscard]] Range split_range(std::size_t count, int parts, int part, std::size_t grain = 1);

/// Threads that live for one library call, so that a forked child inherits none. The calling
/// thread is member 0.
class Team {
 public:
  explicit Team(int threads);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  [[nodiscard]] int size() const { return static_cast<int>(failures_.size()); }

  /// Calls `job(member)` on every member and waits. Rethrows the lowest member's exception.
  void run(const std::function<void(int)>& job);

  /// Calls `job(item, member)` for each item below `count`, on whichever member is free. Rethrows
  /// the lowest item's exception, so errors do not depend on timing.
  void for_each(std::size_t count, const std::function<void(std::size_t, int)>& job);

  /// Seconds spent inside run(); the rest of a computation's time is serial.
  [[nodiscard]] double parallel_seconds() const { return parallel_seconds_; }

 private:
  void serve(int member);
  void attempt(int member) noexcept;
  void dismiss();
  void announce();
  template <class Condition>
  void await(Condition done);

  const std::function<void(int)>* job_ = nullptr;
  std::atomic<std::uint64_t> round_ = 0;
  std::atomic<int> busy_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  double parallel_seconds_ = 0;
  std::vector<std::exception_ptr> failures_;
  std::vector<std::thread> workers_;
};

}  // namespace suitei
