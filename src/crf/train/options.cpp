#include "crf/train/options.h"

#include <fmt/core.h>

#include "base/team.h"
#include "base/text.h"
#include "io/bytes/atomic_file.h"
#include "io/bytes/file_guard.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

void check_combination(const TrainOptions& options) {
  if (!options.memory.empty() && options.memory.find_first_of("bkmgtBKMGT") == std::string::npos) {
    throw InvalidArgument(fmt::format("memory needs a unit, such as 4GB or 500MB, not '{}'",
                                      printable(options.memory)));
  }
  if (options.patience > 0 && options.dev == nullptr) {
    throw InvalidArgument("patience needs a dev set to watch");
  }
  if (options.estimate == Estimate::ml && (options.c1 > 0 || options.c2 > 0)) {
    throw InvalidArgument(
        fmt::format("an ML fit has no penalty, so {} must be 0", options.c1 > 0 ? "c1" : "c2"),
        "for a penalty, use --estimate map");
  }
  if (options.estimate == Estimate::bayes) {
    if (options.c1 > 0 || options.c2 == 0) {
      throw InvalidArgument("a Bayes fit needs a Gaussian prior: c1 = 0 and c2 > 0");
    }
    if (options.patience > 0) throw InvalidArgument("a Bayes fit cannot stop early with patience");
    if (options.sampler_steps > 0 && options.sampler_steps < 2 * options.draws) {
      throw InvalidArgument(fmt::format("{} draws need at least {} sampler steps, not {}",
                                        options.draws, 2 * options.draws, options.sampler_steps));
    }
  }
  if (options.algorithm != Algorithm::lbfgs) {
    const std::string_view name = to_string(options.algorithm);
    if (options.estimate == Estimate::bayes || options.c1 > 0) {
      throw InvalidArgument(fmt::format("{} supports neither c1 nor a Bayes fit", name),
                            "use lbfgs");
    }
    if (options.algorithm == Algorithm::sgd && options.c2 == 0) {
      throw InvalidArgument("sgd needs c2 > 0", "use lbfgs for an ML fit");
    }
  }
}

}  // namespace

TrainOptions resolve_options(TrainOptions options) {
  check(options.list());
  if (options.algorithm != Algorithm::lbfgs) check(options.online.list());
  if (!options.c2) options.c2 = options.estimate == Estimate::ml ? 0 : 1;
  check_combination(options);
  if (options.c1 == 0 && options.c2 == 0) options.estimate = Estimate::ml;
  options.threads = resolve_threads(options.threads);
  if (!options.checkpoint.empty()) {
    // Checkpoint::load() refuses any file that is not this run's own.
    io::FileGuard::allow_replacing(options.checkpoint);
    io::check_writable(options.checkpoint);
  }
  return options;
}

}  // namespace suitei::crf
