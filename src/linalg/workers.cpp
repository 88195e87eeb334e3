#include "linalg/workers.h"

#include <chrono>
#include <optional>
#include <utility>

#include "base/team.h"

namespace suitei::linalg {

struct Workers::State {
  using Clock = std::chrono::steady_clock;

  int threads = 1;
  std::function<void()> check;
  std::thread::id owner = std::this_thread::get_id();
  Clock::time_point last_check = Clock::now();
  std::optional<Team> team;
  bool is_sharing = false;
  /// Written once, before `is_cancelled`.
  std::exception_ptr reason;
  std::atomic<bool> is_cancelled = false;
};

namespace {
thread_local Workers::State* current_workers = nullptr;
}

Workers::Workers(int threads, std::function<void()> check)
    : state_(std::make_unique<State>()), outer_(current_workers) {
  state_->threads = resolve_threads(threads);
  state_->check = std::move(check);
  current_workers = state_.get();
}

Workers::~Workers() { current_workers = outer_; }

void Workers::poll() {
  State* const state = current_workers;
  if (state == nullptr || !state->check) return;
  if (state->is_cancelled) std::rethrow_exception(state->reason);
  if (std::this_thread::get_id() != state->owner) return;
  const auto now = State::Clock::now();
  if (now - state->last_check < std::chrono::milliseconds(100)) return;
  state->last_check = now;
  try {
    state->check();
  } catch (...) {
    state->reason = std::current_exception();
    state->is_cancelled = true;
    throw;
  }
}

void Workers::for_each(std::size_t count, double operations,
                       const std::function<void(std::size_t)>& job) {
  State* const state = current_workers;
  if (state == nullptr || state->is_sharing || state->threads == 1 || count < 2 ||
      operations < 1e6) {
    for (std::size_t item = 0; item < count; ++item) {
      poll();
      job(item);
    }
    return;
  }
  if (!state->team) state->team.emplace(state->threads);
  state->is_sharing = true;
  try {
    state->team->for_each(count, [&](std::size_t item, int /*member*/) {
      current_workers = state;
      poll();
      job(item);
    });
  } catch (...) {
    state->is_sharing = false;
    throw;
  }
  state->is_sharing = false;
}

}  // namespace suitei::linalg
