#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "crf/features/resources.h"
#include "crf/model/packing.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

/// A model's attributes, to be kept in order of the length of their rows of weights.
class Shrinker {
 public:
  explicit Shrinker(const ModelData& model)
      : model_(model), by_name_(model.attributes.size()), ranks_(by_name_.size()) {
    std::vector<double> squares(by_name_.size());
    for (std::size_t row = 0; row < squares.size(); ++row) {
      for (auto [k, end] = model.rows.row(row); k < end; ++k)
        squares[row] += model.weights[k] * model.weights[k];
    }
    // Dense attributes occur at nearly every token, so their weights matter however small they are.
    for (const std::string& name : model.features.resources().dense_attributes()) {
      const std::uint32_t row = model.attributes.find(name);
      if (row != StringIndex::absent) squares[row] = HUGE_VAL;
    }
    std::iota(by_name_.begin(), by_name_.end(), 0);
    std::ranges::stable_sort(by_name_, std::greater{},
                             [&](std::uint32_t row) { return squares[row]; });
    for (std::size_t rank = 0; rank < by_name_.size(); ++rank) ranks_[by_name_[rank]] = rank;
    std::erase_if(by_name_, [&](std::uint32_t row) { return squares[row] == 0; });
    std::ranges::sort(by_name_, {}, [&](std::uint32_t row) { return model.attributes[row]; });
  }

  struct Attempt {
    std::size_t attributes;
    std::size_t bytes;
    ModelData model;
  };

  [[nodiscard]] std::size_t attributes() const { return by_name_.size(); }

  /// Its model has only what saving needs.
  [[nodiscard]] Attempt keep(std::size_t count) const {
    std::vector<std::uint32_t> kept;
    std::ranges::copy_if(by_name_, std::back_inserter(kept),
                         [&](std::uint32_t row) { return ranks_[row] < count; });
    ModelData small;
    small.labels = model_.labels;
    small.columns = model_.columns;
    small.estimate = model_.estimate == Estimate::bayes ? Estimate::map : model_.estimate;
    small.metadata = model_.metadata;
    small.packed = small.keep(pack_model(model_, kept));
    const std::size_t bytes = Model(std::make_shared<const ModelData>(small)).to_bytes().size();
    return {count, bytes, std::move(small)};
  }

 private:
  const ModelData& model_;
  std::vector<std::uint32_t> by_name_;
  std::vector<std::uint32_t> ranks_;
};

}  // namespace

Model Model::within_size(std::size_t bytes) const {
  if (to_bytes().size() <= bytes) return *this;
  const Shrinker shrinker(*data_);
  Shrinker::Attempt fits = shrinker.keep(0);
  if (fits.bytes > bytes) {
    throw InvalidArgument(
        fmt::format("the model takes {} bytes even without its features", fits.bytes),
        "allow more, or train it with fewer vectors or a smaller lexicon");
  }
  Shrinker::Attempt large = shrinker.keep(shrinker.attributes());
  if (large.bytes <= bytes) fits = large;
  // Size grows almost evenly with the attributes. Aiming a little low makes the guesses fit.
  const double target = 0.99 * static_cast<double>(bytes);
  for (int round = 0; round < 8 && fits.attributes + 1 < large.attributes &&
                      static_cast<double>(fits.bytes) < 0.98 * target;
       ++round) {
    const double share =
        (target - static_cast<double>(fits.bytes)) / static_cast<double>(large.bytes - fits.bytes);
    const auto step =
        static_cast<std::size_t>(share * static_cast<double>(large.attributes - fits.attributes));
    Shrinker::Attempt next = shrinker.keep(fits.attributes + std::max<std::size_t>(step, 1));
    (next.bytes <= bytes ? fits : large) = std::move(next);
  }
  unpack_model(fits.model, "model");
  return seal(std::move(fits.model));
}

}  // namespace suitei::crf
