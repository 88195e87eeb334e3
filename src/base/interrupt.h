#pragma once

#include <functional>
#include <utility>

namespace suitei {

/// Lets a host such as Python stop long work that reports no progress. While a scope lives, the
/// library calls `check` from its thread at each safe point, and `check` throws to end the work.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> check)
      : check_(std::move(check)), outer_(std::exchange(current(), this)) {}
  ~InterruptScope() { current() = outer_; }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  /// A safe point. Call it at least every few milliseconds of work, and not for every token.
  static void poll() {
    if (const InterruptScope* scope = current()) scope->check_();
  }

 private:
  static InterruptScope*& current() {
    thread_local InterruptScope* scope = nullptr;
    return scope;
  }

  std::function<void()> check_;
  InterruptScope* outer_;
};

}  // namespace suitei
