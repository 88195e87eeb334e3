#include "crf/train/objective/unbatch.h"

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "crf/scores/observations.h"

namespace suitei::crf {
namespace {

class Unbatcher {
 public:
  Unbatcher(const Batches& all, const FeatureSpace& space)
      : all_(all),
        space_(space),
        owners_(all.local_size, nobody),
        row_owners_(all.local_size / all.stride + 1) {
    std::size_t row = 0;
    for (const Batches::Run run : all.runs) {
      for (std::size_t i = 0; i < run.size; ++i) {
        while (space.leader[row] != row ||
               space.first_variable[row] + space.rows().row(row).size() <= run.variable + i)
          ++row;
        owners_[run.local + i] = row_owners_[(run.local + i) / all.stride] = row;
      }
    }
  }

  EncodedTokens run() && {
    for (const Batches::Batch& batch : all_.batches) {
      slots_.assign(batch.slots.size(), {});
      read_attributes(batch);
      for (auto [i, end] = batch.candidates; i < end; ++i)
        slots_[all_.candidates[i].slot].candidates.push_back(all_.candidates[i].label);
      const auto widths = std::span(all_.widths).subspan(batch.steps.begin, batch.steps.size());
      for (std::size_t sequence = 0; sequence < widths.front(); ++sequence) {
        for (std::size_t step = 0, slot = sequence; step < widths.size() && sequence < widths[step];
             slot += widths[step++])
          add_token(slots_[slot], batch.slots.begin + slot);
        out_.sequence_starts.push_back(out_.gold.size());
        out_.sequence_weights.push_back(all_.weights[batch.first_weight + sequence]);
      }
    }
    return std::move(out_);
  }

 private:
  static constexpr std::uint32_t nobody = UINT32_MAX;

  struct Slot {
    /// Their values are still divided by their units.
    std::vector<std::pair<std::uint32_t, double>> attributes;
    std::vector<std::uint32_t> candidates;
  };

  void read_attributes(const Batches::Batch& batch) {
    std::size_t i = batch.padded.begin;
    for (const auto [slot, rows] :
         std::span(all_.padded_groups).subspan(batch.slots.begin, batch.slots.size())) {
      for (const std::size_t end = i + rows; i < end; ++i) {
        slots_[slot].attributes.emplace_back(row_owners_[all_.padded_rows[i] / all_.stride],
                                             all_.padded_values[i]);
      }
    }
    for (const auto& [first_slot, singles] :
         std::span(all_.pages).subspan(batch.pages.begin, batch.pages.size())) {
      for (i = singles.begin; i < singles.end; ++i) {
        // An attribute's first feature stands for it.
        const std::uint32_t local = all_.single_weights[i];
        if (owners_[local] == owners_[local - 1]) continue;
        slots_[first_slot + all_.single_cells[i] / all_.stride].attributes.emplace_back(
            owners_[local], all_.single_values[i]);
      }
    }
    if (batch.matrices.size() == 0) return;
    for (std::size_t slot = all_.widths[batch.steps.begin]; slot < slots_.size(); ++slot) {
      const std::size_t matrix = all_.matrix_of[batch.first_matrix_of + slot];
      for (auto [r, end] = all_.matrices[batch.matrices.begin + matrix]; r < end; ++r) {
        const std::uint32_t attribute = owners_[all_.edge_runs[r].local];
        if (state_features(space_.rows(), attribute).size() == 0)
          slots_[slot].attributes.emplace_back(attribute, all_.edge_runs[r].value);
      }
    }
  }

  void add_token(const Slot& slot, std::size_t place) {
    for (const auto& [attribute, value] : slot.attributes)
      out_.add_occurrence(attribute, value * space_.unit(attribute));
    out_.token_starts.push_back(out_.occurrences.size());
    out_.dense.append(all_.dense, place, 1);
    const bool is_known = slot.candidates.empty();
    if (!is_known && slot.candidates.front() != Batches::Candidate::any)
      out_.candidates.set(out_.gold.size(), slot.candidates);
    out_.gold.push_back(is_known ? all_.gold[place] : EncodedTokens::unknown_label);
  }

  const Batches& all_;
  const FeatureSpace& space_;
  /// The attribute of each weight in the thread's copy, and of each padded row there.
  std::vector<std::uint32_t> owners_, row_owners_;
  /// Of the present batch.
  std::vector<Slot> slots_;
  EncodedTokens out_;
};

}  // namespace

EncodedTokens unbatch(const Batches& batches, const FeatureSpace& space) {
  return Unbatcher(batches, space).run();
}

}  // namespace suitei::crf
