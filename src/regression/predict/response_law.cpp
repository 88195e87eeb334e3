#include "regression/predict/response_law.h"

#include <algorithm>
#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <tuple>

#include "linalg/kernels.h"
#include "stats/quadrature.h"

namespace suitei::regression::detail {

ResponseLaw::ResponseLaw(const FamilyFit& fit, double eta, double sd,
                         std::span<const double> offsets, double precision)
    : fit_(fit),
      likelihood_(*fit.likelihood),
      eta_(eta),
      sd_(sd),
      offsets_(offsets),
      precision_(precision) {}

// The trapezoid rule, which converges geometrically against a Normal density.
std::vector<ResponseLaw::Node> ResponseLaw::nodes(double resolution) const {
  if (!(sd_ > 0)) return {{eta_, 1}};
  if (sd_ < resolution / 8) {
    const double gap = std::numbers::sqrt3 * sd_;
    return {{eta_ - gap, 1.0 / 6}, {eta_, 2.0 / 3}, {eta_ + gap, 1.0 / 6}};
  }
  if (fit_.kernel_centres.rows() > 0) return binned_offsets(resolution);
  const double step = std::clamp(resolution / sd_, 0.05, 1.0);
  // Under the log link, the mean comes from one more sd out for each unit of sd.
  const double reach = 5 + (likelihood_.link == Link::log ? std::min(sd_, 10.0) : 0);
  const auto last = static_cast<int>(reach / step);
  std::vector<double> shares;
  for (int at = -last; at <= last; ++at) shares.push_back(-std::pow(at * step, 2) / 2);
  softmax(shares);
  std::vector<Node> result;
  for (int at = -last; at <= last; ++at)
    result.push_back({eta_ + at * step * sd_, shares[at + last]});
  return result;
}

// Each offset is shared between its two neighbours on a grid, which adds step^2 / 6 to the
// variance.
std::vector<ResponseLaw::Node> ResponseLaw::binned_offsets(double resolution) const {
  const auto count = static_cast<double>(offsets_.size());
  const double step = std::clamp(resolution, sd_ / 20, sd_ / 4);
  const double stretch = std::sqrt((sd_ * sd_ - step * step / 6) * count /
                                   dot(offsets_.data(), offsets_.data(), offsets_.size()));
  if (!std::isfinite(stretch)) return {{eta_, 1}};
  const auto [least, most] = std::ranges::minmax(offsets_);
  std::vector<Node> result(static_cast<std::size_t>((most - least) * stretch / step) + 2);
  for (std::size_t at = 0; at < result.size(); ++at)
    result[at].eta = eta_ + least * stretch + static_cast<double>(at) * step;
  for (const double offset : offsets_) {
    const double place = (offset - least) * stretch / step;
    const auto left = static_cast<std::size_t>(place);
    result[left].share += (static_cast<double>(left) + 1 - place) / count;
    result[left + 1].share += (place - static_cast<double>(left)) / count;
  }
  std::erase_if(result, [](const Node& node) { return node.share == 0; });
  return result;
}

double ResponseLaw::width() const {
  const Outcome typical{inverse_link(likelihood_.link, eta_), precision_};
  const double sd = 1 / std::sqrt(likelihood_.work(typical, eta_, fit_.parameters).weight);
  return likelihood_.link == Link::identity ? sd : std::fmin(sd, 1);
}

ResponseLaw::Moments ResponseLaw::moments() const {
  const bool is_linear = likelihood_.link == Link::identity;
  const std::vector<Node> points = nodes(is_linear ? HUGE_VAL : 1);
  const double centre = inverse_link(likelihood_.link, eta_);
  double shift = 0;
  double squares = 0;
  double noise = 0;
  for (const auto& [eta, share] : points) {
    const double mean = inverse_link(likelihood_.link, eta);
    shift += share * (mean - centre);
    squares += share * (mean - centre) * (mean - centre);
    noise += share * likelihood_.variance(mean, precision_, fit_.parameters);
  }
  if (likelihood_.tail_df != nullptr) noise *= t_variance(likelihood_.tail_df(fit_.parameters));
  const double variance = std::max(squares - shift * shift, 0.0);
  return {centre + (is_linear ? 0 : shift), std::sqrt(variance), std::sqrt(variance + noise)};
}

// It starts `z` widths from the centre, and takes doubling steps until it has a bracket.
double ResponseLaw::quantile(std::span<const Node> nodes, double probability, double z) const {
  const Link link = likelihood_.link;
  const bool is_count = likelihood_.is_discrete;
  // The variable is a count, or else y on the scale of the predictor.
  const auto y_of = [&](double x) { return is_count ? x / precision_ : inverse_link(link, x); };
  const auto excess = [&](double x) {
    if (is_count && x < 0) return -probability;
    double sum = -probability;
    for (const auto& [eta, share] : nodes)
      sum +=
          share * likelihood_.cdf({y_of(x), precision_}, inverse_link(link, eta), fit_.parameters);
    return sum;
  };
  double step = std::hypot(width(), sd_);
  double low = eta_ + z * step;
  if (is_count) {
    low = std::floor(precision_ * inverse_link(link, low));
    step = std::ceil(std::sqrt(low + 1) / 4);
  }
  double high = low;
  double at_low = excess(low);
  double at_high = at_low;
  for (int round = 0; round < 200 && (at_low >= 0 || at_high < 0); ++round, step *= 2) {
    if (at_low >= 0) {
      std::tie(high, at_high) = std::pair(low, at_low);
      at_low = excess(low = is_count ? std::max(low - step, -1.0) : low - step);
    } else {
      std::tie(low, at_low) = std::pair(high, at_high);
      at_high = excess(high += step);
    }
  }
  if (!(at_low < 0 && at_high >= 0)) return not_available;
  if (!is_count) {
    std::uintmax_t most = 60;
    const double tolerance = 1e-7 * width();
    std::tie(low, high) = boost::math::tools::toms748_solve(
        excess, low, high, at_low, at_high, [&](double a, double b) { return b - a < tolerance; },
        most);
    return y_of((low + high) / 2);
  }
  while (high - low > std::max(1.0, 1e-15 * high)) {
    const double middle = std::floor((low + high) / 2);
    (excess(middle) < 0 ? low : high) = middle;
  }
  return link == Link::logit ? std::min(y_of(high), 1.0) : y_of(high);
}

std::pair<double, double> ResponseLaw::interval(double level) const {
  const double tail = (1 - level) / 2;
  if (likelihood_.link == Link::logit && precision_ == 1) {
    const double p = moments().mean;
    return {1 - p >= tail ? 0 : 1, p <= tail ? 0 : 1};
  }
  const std::vector<Node> points = nodes(width());
  const double z = two_sided_quantile(level, HUGE_VAL);
  return {quantile(points, tail, -z), quantile(points, 1 - tail, z)};
}

double ResponseLaw::log_density(double y) const {
  const Outcome outcome{y, precision_};
  std::vector<double> logs;
  // A large count's likelihood would fall between the nodes, so these lie about its own peak.
  const double peak = apply_link(likelihood_.link, likelihood_.start(outcome));
  const double own_sd = 1 / std::sqrt(likelihood_.work(outcome, peak, fit_.parameters).weight);
  if (likelihood_.link != Link::identity && own_sd < std::min(sd_ / 10, 0.2)) {
    for (int at = -16; at <= 16; ++at) {
      const double eta = peak + at * own_sd / 2;
      logs.push_back(likelihood_.work(outcome, eta, fit_.parameters).log_kernel -
                     std::pow((eta - eta_) / sd_, 2) / 2);
    }
    return softmax(logs) + std::log(own_sd / 2 / sd_) - std::log(2 * std::numbers::pi) / 2 +
           likelihood_.log_constant(outcome, fit_.parameters);
  }
  for (const auto& [eta, share] : nodes(width() / 2))
    logs.push_back(std::log(share) + likelihood_.work(outcome, eta, fit_.parameters).log_kernel);
  return softmax(logs) + likelihood_.log_constant(outcome, fit_.parameters);
}

}  // namespace suitei::regression::detail
