#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "suitei/crf/corpus.h"
#include "suitei/crf/train.h"

/// The steps of train(), for corpora that lie on several machines. The caller moves the bytes:
///
///  1. Each worker takes the Summary of its corpus, and the summaries are merged.
///  2. The driver makes a Coordinator from the result, and sends its plan() to the workers.
///  3. Each worker makes a Worker from its corpus and the plan.
///  4. Coordinator::train() asks for sums of Worker::evaluate() until it converges.
///
/// Summaries and plans are for one run of one version; they are not a storage format.
namespace suitei::crf::distributed {

// The built-in features use the labels that each word has anywhere in the data. So before step 1,
// count those in each corpus, add the counts up, and share the sum with each. Without this, the
// model is only a little less accurate than that of train().
[[nodiscard]] std::string count_labels(const Corpus& corpus);
[[nodiscard]] std::string add_counts(std::span<const std::string> counts);
void share_counts(Corpus& corpus, std::string counts);

/// The labels, attributes and counts of one or more corpora. Its size follows the number of
/// features, not of tokens.
class Summary {
 public:
  explicit Summary(const Corpus& corpus);
  [[nodiscard]] static Summary from_bytes(std::string bytes);
  [[nodiscard]] std::string to_bytes() const;

  /// Merging in the order of the corpora numbers everything as one machine would. Throws
  /// InvalidArgument if the templates differ.
  void merge(const Summary& other);

  [[nodiscard]] std::size_t tokens() const;

  Summary(Summary&& other) noexcept;
  Summary& operator=(Summary&& other) noexcept;
  ~Summary();

 private:
  friend class Coordinator;
  struct State;
  Summary();
  std::unique_ptr<State> state_;
};

/// Given the variables, overwrites `gradient` (unless it is empty) with the sum of the workers'
/// gradients and returns the sum of their losses. May throw.
template <class Real>
using ClusterSum = std::function<double(std::span<const Real> variables, std::span<Real> gradient)>;

class Coordinator {
 public:
  /// Chooses the features. Throws as train() does, and InvalidArgument unless the algorithm is
  /// L-BFGS.
  Coordinator(Summary summary, const TrainOptions& options);
  ~Coordinator();

  [[nodiscard]] std::string plan() const;
  /// The length of the vectors that travel in each iteration.
  [[nodiscard]] std::size_t variables() const;

  /// Nearly every evaluation is in float; the last, at least, is in double. `sum_descents` adds up
  /// Worker::descend(); without it a large corpus takes about twice the iterations.
  [[nodiscard]] TrainResult train(const ClusterSum<float>& sum_float,
                                  const ClusterSum<double>& sum_double,
                                  const ClusterSum<float>& sum_descents = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One corpus, ready to give its part of the loss and gradient. One thread may use it at a time.
class Worker {
 public:
  /// The corpus, which may be empty, must be among those that the plan was made from. Zero
  /// `threads` uses every core available to the process; they live as long as the worker.
  Worker(Corpus corpus, std::string plan, int threads = 0);
  ~Worker();

  /// Returns the loss and overwrites `gradient`, unless that is empty.
  double evaluate(std::span<const float> variables, std::span<float> gradient);
  double evaluate(std::span<const double> variables, std::span<double> gradient);
  /// A pass of stochastic descent. Like evaluate(), but the two vectors differ in length.
  double descend(std::span<const float> request, std::span<float> reply);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace suitei::crf::distributed
