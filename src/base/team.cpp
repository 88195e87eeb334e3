#include "base/team.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/control_group.h"
#include "base/platform.h"
#include "base/stopwatch.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei {

int resolve_threads(int threads) {
  if (threads < 0 || std::cmp_greater(threads, limits::threads)) {
    throw InvalidArgument(
        fmt::format("threads must be from 0 (every core) to {}, not {}", limits::threads, threads));
  }
  if (threads > 0) return threads;
  return static_cast<int>(
      std::min<double>(platform::allowed_cores(), std::ceil(container_limits().cores)));
}

Range split_range(std::size_t count, int parts, int part, std::size_t grain) {
  const std::size_t grains = (count + grain - 1) / grain;
  const auto boundary = [&](std::size_t index) {
    return std::min(count, grains * index / parts * grain);
  };
  return {boundary(part), boundary(part + 1)};
}

Team::Team(int threads) {
  failures_.resize(resolve_threads(threads));
  try {
    for (int member = 1; member < size(); ++member)
      workers_.emplace_back(&Team::serve, this, member);
  } catch (...) {
    dismiss();
    throw;
  }
}

Team::~Team() { dismiss(); }

void Team::dismiss() {
  job_ = nullptr;
  ++round_;
  announce();
  for (std::thread& worker : workers_) worker.join();
}

void Team::announce() {
  {
    const std::lock_guard lock(mutex_);
  }
  changed_.notify_all();
}

// The phases of an iteration follow within microseconds, less than a sleeping thread needs to wake.
// Spin rather than yield: on a busy machine each yield would give away a whole time slice. But with
// more threads than cores, spinning would keep the awaited thread from running.
template <class Condition>
void Team::await(Condition done) {
  static const int cores = resolve_threads(0);
  const double patience_seconds = size() > cores ? 0 : 2e-4;
  for (const Stopwatch waited; waited.seconds() < patience_seconds;) {
    if (done()) return;
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, done);
}

void Team::attempt(int member) noexcept {
  try {
    (*job_)(member);
  } catch (...) {
    failures_[member] = std::current_exception();
  }
}

void Team::serve(int member) {
  for (std::uint64_t seen = 0;; ++seen) {
    await([&] { return round_ != seen; });
    if (job_ == nullptr) return;
    attempt(member);
    if (--busy_ == 0) announce();
  }
}

void Team::run(const std::function<void(int)>& job) {
  const Stopwatch stopwatch;
  std::ranges::fill(failures_, nullptr);
  job_ = &job;
  busy_ = size() - 1;
  ++round_;
  announce();
  attempt(0);
  await([&] { return busy_ == 0; });
  parallel_seconds_ += stopwatch.seconds();
  for (const std::exception_ptr& failure : failures_) {
    if (failure) std::rethrow_exception(failure);
  }
}

void Team::for_each(std::size_t count, const std::function<void(std::size_t, int)>& job) {
  std::atomic<std::size_t> next = 0;
  std::mutex failure_mutex;
  std::size_t failed_item = count;
  std::exception_ptr failure;
  run([&](int member) {
    for (std::size_t item = next++; item < count; item = next++) {
      try {
        job(item, member);
      } catch (...) {
        next = count;
        const std::lock_guard lock(failure_mutex);
        if (item < failed_item) {
          failed_item = item;
          failure = std::current_exception();
        }
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace suitei
