#include "crf/train/objective/shard.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <ranges>
#include <tuple>
#include <utility>

#include "base/random.h"
#include "crf/train/objective/batch_kernel.h"
#include "crf/train/objective/batches.h"
#include "crf/train/objective/labelled_lattice.h"
#include "crf/train/objective/unbatch.h"
#include "crf/train/objective/work_split.h"
#include "io/bytes/spool.h"

namespace suitei::crf {

/// By member: its sequences, and where their batches are in the spool.
struct Shard::Round {
  std::vector<Share> shares;
  std::vector<std::uint64_t> places;
};

/// One thread's sequences and memory.
class Shard::Part {
 public:
  /// Returns the room for the share's batches.
  Batches& take(const Share& share) {
    share_ = &share;
    memories_ = Memories();
    unbatched_.reset();
    links_.clear();
    moves_.clear();
    return batches_;
  }

  template <class Real>
  void run_batches(std::span<const Real> x, bool with_gradient) {
    record(0);
    if (share_->batched.empty()) return;
    record(run_kernel(batches_, load(x), with_gradient));
  }

  [[nodiscard]] std::size_t batches() const { return batches_.batches.size(); }

  /// Prepares to descend from `x`. For SVRG, `snapshot` is where the whole pass began.
  void start_descent(std::span<const float> x, std::span<const float> snapshot, const SgdPass& pass,
                     std::span<const std::uint32_t> shared) {
    record(0);
    if (share_->batched.empty()) return;
    KernelMemory<float>& memory = load(x);
    memory.gradient.assign(memory.weights.size(), 0);
    if (pass.rates.empty()) return count_occurrences(memory.gradient);
    const bool is_svrg = !pass.correction.empty();
    memory.snapshot.resize(is_svrg ? memory.weights.size() : 0);
    memory.correction.resize(memory.snapshot.size());
    for_each_variable([&](std::size_t j, std::size_t i) {
      memory.gradient[i] = -pass.rates[j];
      if (!is_svrg) return;
      memory.snapshot[i] = snapshot[j];
      memory.correction[i] = pass.correction[j];
    });
    if (moves_.size() == shared.size()) return;
    moves_.resize(shared.size());
    std::size_t s = 0;
    for_each_variable([&](std::size_t j, std::size_t i) {
      while (s < shared.size() && shared[s] < j) ++s;
      if (s < shared.size() && shared[s] == j) links_.emplace_back(s, i);
    });
  }

  /// Takes the shared variables from `start`, descends on its batches for this turn, and notes how
  /// those variables moved.
  void descend(std::span<const float> start, std::size_t turn, std::size_t turns,
               std::uint64_t seed) {
    if (out_of_range_) return;
    if (turn == 0) dealt_ = deal_batches(batches_, turns, seed);
    auto& memory = std::get<KernelMemory<float>>(memories_);
    for (const auto& [s, i] : links_) memory.weights[i] = start[s];
    const std::optional<double> loss =
        run_descent(batches_, memory, dealt_[turn], turn + 1 == turns);
    record(loss ? std::optional(loss_ + *loss) : std::nullopt);
    for (const auto& [s, i] : links_) moves_[s] = memory.weights[i] - start[s];
  }

  [[nodiscard]] std::span<const float> moves() const { return moves_; }

  /// Leaves each variable's change from `x` where its gradient would be.
  void finish_descent(std::span<const float> x) {
    auto& memory = std::get<KernelMemory<float>>(memories_);
    for_each_variable(
        [&](std::size_t j, std::size_t i) { memory.gradient[i] = memory.weights[i] - x[j]; });
    // Cells that are no feature must stay 0, which a score that overflowed would spoil.
    if (out_of_range_) std::ranges::fill(memory.weights, 0);
  }

  template <class Real>
  void add_batch_gradient(Range variables, std::span<Real> gradient) const {
    if (out_of_range_ || variables.size() == 0) return;
    const auto& local = std::get<KernelMemory<Real>>(memories_).gradient;
    auto run = std::ranges::upper_bound(batches_.runs, variables.begin, {},
                                        [](auto& r) -> std::size_t { return r.variable + r.size; });
    for (; run != batches_.runs.end() && run->variable < variables.end; ++run) {
      const std::size_t end = std::min<std::size_t>(run->variable + run->size, variables.end);
      for (std::size_t j = std::max<std::size_t>(run->variable, variables.begin); j < end; ++j) {
        gradient[j] += local[run->local + (j - run->variable)];
      }
    }
  }

  [[nodiscard]] bool out_of_range() const { return out_of_range_; }
  [[nodiscard]] bool needs_exact() const { return out_of_range_ || !share_->general.empty(); }
  [[nodiscard]] double loss() const { return loss_; }
  [[nodiscard]] std::span<const double> exact_gradient() const { return exact_gradient_; }

  void run_exact(const EncodedTokens& corpus, const FeatureSpace& space,
                 std::span<const double> weights) {
    loss_ = 0;
    exact_gradient_.assign(needs_exact() ? weights.size() : 0, 0);
    const FeatureRows rows = space.rows();
    const auto add = [&](const EncodedTokens& tokens, const auto& sequences) {
      LabelledLattice exact(tokens, rows);
      exact.set_weights(weights);
      for (const std::size_t sequence : sequences) loss_ += exact.add(sequence, exact_gradient_);
    };
    if (!share_->general.empty()) add(corpus, share_->general);
    if (!out_of_range_) return;
    if (!unbatched_) unbatched_ = unbatch(batches_, space);
    add(*unbatched_, std::views::iota(std::size_t{0}, unbatched_->sequences()));
  }

 private:
  using Memories = std::tuple<KernelMemory<float>, KernelMemory<double>>;

  /// Calls `visit(variable, its place in this thread's copy)`.
  template <class Visit>
  void for_each_variable(Visit visit) const {
    for (const Batches::Run run : batches_.runs) {
      for (std::size_t i = 0; i < run.size; ++i) visit(run.variable + i, run.local + i);
    }
  }

  /// A padded row counts for all its weights, and transitions and dense rows occur at every token.
  void count_occurrences(std::span<float> counts) {
    if (!batches_.candidates.empty() || !batches_.matrices.empty()) return record(std::nullopt);
    const auto count = [&](std::span<const std::uint32_t> places) {
      for (const std::uint32_t i : places.first(places.size() - Batches::lookahead)) ++counts[i];
    };
    const std::size_t stride = batches_.stride;
    count(batches_.padded_rows);
    for (std::size_t i = 0; i < counts.size(); i += stride)
      std::fill_n(&counts[i], stride, counts[i]);
    count(batches_.single_weights);
    std::fill_n(counts.begin(), (batches_.labels + batches_.dense.width) * stride,
                batches_.gold.size());
  }

  template <class Real>
  KernelMemory<Real>& load(std::span<const Real> x) {
    auto& memory = std::get<KernelMemory<Real>>(memories_);
    if (memory.weights.empty()) {
      memories_ = Memories();
      memory.weights.resize(round_up(batches_.local_size, batches_.stride));
    }
    for_each_variable([&](std::size_t j, std::size_t i) { memory.weights[i] = x[j]; });
    return memory;
  }

  void record(std::optional<double> loss) {
    out_of_range_ = !loss;
    loss_ = loss.value_or(0);
  }

  const Share* share_ = nullptr;
  Batches batches_;
  Memories memories_;
  /// Each shared variable that the thread uses: its number among those, and its place in the copy.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> links_;
  /// By shared variable, in the latest block.
  AlignedVector<float> moves_;
  std::vector<std::vector<std::uint32_t>> dealt_;
  std::optional<EncodedTokens> unbatched_;
  std::vector<double> exact_gradient_;
  double loss_ = 0;
  bool out_of_range_ = false;
};

Shard::Shard(const CorpusData& corpus, const FeatureSpace& space, Team& team)
    : corpus_(corpus), space_(space), team_(team), parts_(team.size()) {
  if (corpus.is_streamed()) spool_ = std::make_unique<io::Spool>();
  if (team.size() > 1) shared_ = SharedVariables(space, corpus.dense.width);
  const std::size_t lanes = lattice::batch_lanes(space.rows().labels);
  corpus.for_each_shard([&](const EncodedTokens& tokens) {
    Round& round = rounds_.emplace_back(
        Round{split_work(tokens, space.rows(), team), std::vector<std::uint64_t>(team.size())});
    team.run([&](int member) {
      const Share& share = round.shares[member];
      parts_[member] = std::make_unique<Part>();
      Batches& batches = parts_[member]->take(share);
      if (!share.batched.empty()) batches = make_batches(tokens, space, share.batched, lanes);
      if (spool_) round.places[member] = spool_->write(batches);
    });
  });
}

Shard::~Shard() = default;

bool Shard::has_general_sequences() const {
  return std::ranges::any_of(rounds_, [](const Round& round) {
    return std::ranges::any_of(round.shares,
                               [](const Share& share) { return !share.general.empty(); });
  });
}

void Shard::enter(std::size_t round, int member) {
  if (!spool_) return;
  spool_->read(rounds_[round].places[member], parts_[member]->take(rounds_[round].shares[member]));
}

template <class Real>
double Shard::add_up(std::span<Real> gradient, bool is_first) {
  team_.run([&](int member) {
    const Range variables = split_range(gradient.size(), team_.size(), member, 64);
    if (is_first) std::ranges::fill(gradient.subspan(variables.begin, variables.size()), 0);
    for (const auto& part : parts_) part->add_batch_gradient(variables, gradient);
  });
  was_out_of_range_ =
      (was_out_of_range_ && !is_first) || std::ranges::any_of(parts_, &Part::out_of_range);
  double loss = 0;
  for (const auto& part : parts_) loss += part->loss();
  return loss;
}

template <class Real>
double Shard::evaluate_as(std::span<const Real> x, std::span<Real> gradient) {
  double loss = 0;
  for (std::size_t round = 0; round < rounds_.size(); ++round) {
    team_.run([&](int member) {
      enter(round, member);
      parts_[member]->run_batches(x, !gradient.empty());
    });
    loss += add_up(gradient, round == 0);
    if (std::ranges::any_of(parts_, &Part::needs_exact)) loss += add_exact(round, x, gradient);
  }
  return loss;
}

void Shard::descend_in_blocks(BlockMomentum& momentum, std::uint16_t pass) {
  std::vector<int> members;
  std::size_t batches = 0;
  for (int member = 0; member < team_.size(); ++member) {
    batches += parts_[member]->batches();
    if (parts_[member]->batches() > 0) members.push_back(member);
  }
  if (members.empty()) return;
  const BlockSchedule schedule(members.size(), batches);
  for (std::size_t turn = 0; turn < schedule.turns; ++turn) {
    for (std::size_t group = 0; group < schedule.groups; ++group) {
      std::vector<bool> descends(team_.size());
      std::vector<std::span<const float>> moves;
      for (std::size_t i = group; i < members.size(); i += schedule.groups) {
        descends[members[i]] = true;
        moves.push_back(parts_[members[i]]->moves());
      }
      team_.run([&](int member) {
        if (descends[member])
          parts_[member]->descend(momentum.start(), turn, schedule.turns, mix_bits(pass) + member);
      });
      team_.run([&](int member) {
        momentum.merge(moves, schedule,
                       split_range(shared_.variables.size(), team_.size(), member, 64));
      });
    }
  }
}

std::optional<SgdOutcome> Shard::descend(std::span<const float> x, const SgdPass& pass,
                                         std::span<float> change) {
  if (has_general_sequences()) return std::nullopt;
  std::vector<std::size_t> order(rounds_.size());
  std::iota(order.begin(), order.end(), 0);
  Random(mix_bits(pass.number)).shuffle(std::span(order));
  // A round goes on from where the last one ended. By then `change` has lost any corrections.
  SgdPass kept = pass;
  AlignedVector<float> correction, moved;
  if (spool_)
    kept.correction = correction =
        AlignedVector<float>(pass.correction.begin(), pass.correction.end());
  BlockMomentum momentum(shared_, x, pass.number);
  const bool moves = !pass.rates.empty();
  SgdOutcome outcome{0, 0};
  for (const std::size_t round : order) {
    const bool is_first = round == order.front();
    if (!is_first) {
      moved.resize(x.size());
      std::ranges::transform(x, change, moved.begin(), std::plus{});
    }
    const std::span<const float> start = is_first ? x : moved;
    team_.run([&](int member) {
      enter(round, member);
      parts_[member]->start_descent(start, x, kept, shared_.variables);
    });
    if (moves) {
      descend_in_blocks(momentum, pass.number);
      team_.run([&](int member) { parts_[member]->finish_descent(start); });
    }
    outcome.loss += add_up(change, is_first);
    if (was_out_of_range_) return std::nullopt;
    if (std::ranges::any_of(parts_, &Part::batches)) outcome.shards = 1;
    for (std::size_t s = 0; moves && s < shared_.variables.size(); ++s)
      change[shared_.variables[s]] = momentum.point()[s] - x[shared_.variables[s]];
  }
  return outcome;
}

template <class Real>
double Shard::add_exact(std::size_t round, std::span<const Real> x, std::span<Real> gradient) {
  const auto for_each_feature = [&](auto visit) {
    constexpr std::size_t rows_at_once = 64;
    const std::size_t rows = space_.all_rows().end;
    team_.for_each((rows + rows_at_once - 1) / rows_at_once, [&](std::size_t block, int) {
      space_.for_each_feature({block * rows_at_once, std::min(rows, (block + 1) * rows_at_once)},
                              visit);
    });
  };
  weights_.resize(space_.features.cells.size());
  // The leader stands for all its twins, as it does in the batches.
  for_each_feature([&](std::size_t row, std::size_t k, std::size_t variable) {
    weights_[k] = space_.leader[row] == row ? x[variable] / space_.unit(row) : 0;
  });
  EncodedTokens room;
  const EncodedTokens& tokens = corpus_.shard(round, room);
  team_.run([&](int member) { parts_[member]->run_exact(tokens, space_, weights_); });
  for_each_feature([&](std::size_t row, std::size_t k, std::size_t variable) {
    if (space_.leader[row] != row || gradient.empty()) return;
    double sum = 0;
    for (const auto& part : parts_) sum += part->needs_exact() ? part->exact_gradient()[k] : 0;
    gradient[variable] += static_cast<Real>(sum / space_.unit(row));
  });
  double loss = 0;
  for (const auto& part : parts_) loss += part->loss();
  return loss;
}

double Shard::evaluate(std::span<const float> x, std::span<float> gradient) {
  return evaluate_as(x, gradient);
}

double Shard::evaluate(std::span<const double> x, std::span<double> gradient) {
  return evaluate_as(x, gradient);
}

int useful_threads(int threads, const CorpusData& corpus) {
  if (corpus.is_streamed()) return threads;
  constexpr std::size_t work_per_thread = 100'000;
  const std::size_t labels = corpus.labels.size();
  const std::size_t values = corpus.occurrences.size() + corpus.dense.size();
  const std::size_t work = corpus.gold.size() * labels * labels + 8 * values;
  return static_cast<int>(std::min<std::size_t>(threads, 1 + work / work_per_thread));
}

}  // namespace suitei::crf
