#include "cli/common/pipeline.h"

#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <utility>

#include "cli/common/console.h"

namespace suitei::cli {
namespace {

class Pipeline {
 public:
  explicit Pipeline(int threads) : most_waiting_(4 * static_cast<std::size_t>(threads)) {}

  /// Takes a part and hands in its result. Returns false when there is no more to do.
  bool step(const std::function<bool()>& take, const std::function<void(std::string&)>& work) {
    std::unique_lock taking(taking_);
    if (has_ended_) return false;
    const std::size_t number = taken_++;
    Result result;
    try {
      // A failure to take a part ends the input too.
      has_ended_ = true;
      if (!take()) return false;
      has_ended_ = false;
      taking.unlock();
      work(result.text);
    } catch (...) {
      result = {{}, std::current_exception()};
    }
    taking = {};
    return hand_in(number, std::move(result));
  }

  void rethrow_any_error() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct Result {
    std::string text;
    std::exception_ptr error;
  };

  /// Prints all that is now in order. One slow part holds the others up only once many wait.
  bool hand_in(std::size_t number, Result result) {
    std::unique_lock lock(printing_);
    waiting_.emplace(number, std::move(result));
    while (!error_ && waiting_.contains(printed_)) {
      const auto next = waiting_.extract(printed_++);
      error_ = next.mapped().error;
      try {
        print(next.mapped().text);
      } catch (...) {
        error_ = std::current_exception();
      }
    }
    moved_on_.notify_all();
    moved_on_.wait(lock, [&] { return error_ || waiting_.size() < most_waiting_; });
    return !error_;
  }

  std::size_t most_waiting_;
  std::mutex taking_;
  std::size_t taken_ = 0;
  bool has_ended_ = false;

  std::mutex printing_;
  std::condition_variable moved_on_;
  std::map<std::size_t, Result> waiting_;
  std::size_t printed_ = 0;
  std::exception_ptr error_;
};

}  // namespace

void run_pipeline(Team& team, const std::function<bool(int)>& take,
                  const std::function<void(int, std::string&)>& work) {
  Pipeline pipeline(team.size());
  team.run([&](int member) {
    while (pipeline.step(std::bind_front(take, member), std::bind_front(work, member))) {
    }
  });
  pipeline.rethrow_any_error();
}

}  // namespace suitei::cli
