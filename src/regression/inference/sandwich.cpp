#include "regression/inference/sandwich.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/table/cells.h"
#include "linalg/kernels.h"
#include "suitei/error.h"

namespace suitei::regression {

Names names_of(StandardErrors /*kind*/) {
  static constexpr std::array<std::string_view, 3> names = {"classical", "hc1", "hc3"};
  return names;
}

Names names_of(Noise /*kind*/) {
  static constexpr std::array<std::string_view, 2> names = {"even", "uneven"};
  return names;
}

Options ErrorOptions::list() {
  return {{"se", &se, "The kind of standard errors; hc1 and hc3 allow for uneven noise"},
          {"cluster", &cluster,
           "One or two columns, as firm,year, within whose values the noise may be "
           "correlated"},
          {"newey_west", &newey_west,
           "Allow for noise that is correlated up to this many rows apart", between(0, 100'000)}};
}

namespace detail {

ErrorOptions checked_errors(ErrorOptions options) {
  suitei::check(options.list());
  for (const std::string& entry : std::exchange(options.cluster, {})) {
    for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = entry.find(',', start);
      options.cluster.push_back(io::compose(io::trim_cell(entry.substr(start, end - start))));
    }
  }
  const bool clustered = !options.cluster.empty();
  if (options.cluster.size() > 2) throw InvalidArgument("cluster takes one or two columns");
  if ((options.newey_west && (clustered || options.se != StandardErrors::classical)) ||
      (clustered && options.se == StandardErrors::hc3)) {
    throw InvalidArgument("choose one kind of standard errors: se, cluster or newey_west");
  }
  return options;
}

std::string describe_errors(const ErrorOptions& options) {
  if (options.newey_west) return fmt::format("Newey-West to lag {}", *options.newey_west);
  if (options.cluster.size() == 1) return "clustered by " + options.cluster[0];
  if (options.cluster.size() == 2) {
    return fmt::format("clustered by {} and {}", options.cluster[0], options.cluster[1]);
  }
  if (options.se == StandardErrors::classical) return "classical";
  return options.se == StandardErrors::hc1 ? "HC1" : "HC3";
}

Meat::Meat(std::size_t width, const ErrorOptions& options)
    : width_(width),
      options_(options),
      half_(width, width),
      recent_(options.newey_west.value_or(0) + 1),
      sums_(options.cluster.size() == 2 ? 3 : options.cluster.size()),
      is_met_(sums_.size()) {}

void Meat::add(std::span<const double> score, std::span<const std::uint32_t> clusters,
               double frequency) {
  for (std::size_t way = 0; way < sums_.size(); ++way) {
    const std::size_t index =
        way < 2 ? clusters[way]
                : pairs_.try_emplace({clusters[0], clusters[1]}, pairs_.size()).first->second;
    sums_[way].resize(std::max(sums_[way].size(), (index + 1) * width_));
    is_met_[way].resize(std::max(is_met_[way].size(), index + 1));
    is_met_[way][index] = true;
    add_scaled(sums_[way].data() + index * width_, frequency, score.data(), width_);
  }
  if (!sums_.empty()) return;

  // The score times its own half plus the earlier ones, with Bartlett's weights.
  const std::size_t span = recent_.size();
  std::vector<double>& partner = recent_[++rows_ % span];
  partner.assign(width_, 0);
  add_scaled(partner.data(), frequency / 2, score.data(), width_);
  for (std::size_t lag = 1; lag < std::min<std::uint64_t>(span, rows_); ++lag) {
    add_scaled(partner.data(), 1 - static_cast<double>(lag) / static_cast<double>(span),
               recent_[(rows_ - lag) % span].data(), width_);
  }
  for (std::size_t i = 0; i < width_; ++i) add_scaled(half_[i], score[i], partner.data(), width_);
  partner.assign(score.begin(), score.end());
}

Matrix Meat::total(double observations, double parameters, Correction correction) const {
  const double df = observations - parameters;
  Matrix meat(width_, width_);
  const double factor = options_.se == StandardErrors::hc1 ? observations / df : 1;
  for (std::size_t i = 0; i < width_; ++i) {
    for (std::size_t j = 0; j < width_; ++j) meat[i][j] = factor * (half_[i][j] + half_[j][i]);
  }
  // Cameron, Gelbach and Miller: by the first, plus by the second, less by both.
  for (std::size_t way = 0; way < sums_.size(); ++way) {
    const auto groups =
        static_cast<double>(correction == Correction::each ? clusters_of(way) : clusters());
    const double scale = (way < 2 ? 1 : -1) * groups / (groups - 1) * (observations - 1) / df;
    for (std::size_t cluster = 0; cluster < is_met_[way].size(); ++cluster) {
      const double* sum = &sums_[way][cluster * width_];
      for (std::size_t i = 0; i < width_; ++i) add_scaled(meat[i], scale * sum[i], sum, width_);
    }
  }
  return meat;
}

std::size_t Meat::clusters() const {
  if (sums_.empty()) return 0;
  return sums_.size() == 1 ? clusters_of(0) : std::min(clusters_of(0), clusters_of(1));
}

std::size_t Meat::clusters_of(std::size_t way) const {
  return std::count(is_met_[way].begin(), is_met_[way].end(), true);
}

Matrix sandwich(const Matrix& bread, const Matrix& meat) {
  return multiply(multiply(bread, meat), bread.transposed());
}

}  // namespace detail
}  // namespace suitei::regression
