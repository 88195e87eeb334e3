#include "suitei/regression/prior.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/text.h"
#include "io/text/json.h"
#include "io/text/text_reader.h"
#include "regression/priors/prior.h"
#include "suitei/error.h"
#include "suitei/option.h"

namespace suitei::regression {
namespace {

constexpr std::array<std::string_view, 5> scale_names = {"integrate", "evidence", "ard", "adaptive",
                                                         "weak"};

double prior_number(const io::Json& value, const std::string& key) {
  if (!value.is_number())
    throw InvalidArgument(fmt::format("{} must hold numbers, without quotes", key));
  return value.get<double>();
}

// A number, a list or, if `may_be_matrix`, a square list of rows.
std::vector<double> prior_numbers(const io::Json& value, const std::string& key,
                                  bool may_be_matrix) {
  if (!value.is_array()) return {prior_number(value, key)};
  std::vector<double> numbers;
  for (const io::Json& item : value) {
    if (!may_be_matrix || !value[0].is_array()) {
      numbers.push_back(prior_number(item, key));
      continue;
    }
    if (!item.is_array() || item.size() != value.size()) {
      throw InvalidArgument(fmt::format("{} is not a square matrix", key));
    }
    for (const io::Json& entry : item) numbers.push_back(prior_number(entry, key));
  }
  return numbers;
}

void read_prior_field(Prior& prior, const std::string& key, const io::Json& value) {
  if (key == "weight_precision") {
    prior.weight_precision = prior_numbers(value, key, true);
  } else if (key == "weight_mean") {
    prior.weight_mean = prior_numbers(value, key, false);
  } else if (key == "known_weights") {
    prior.known_weights = prior_numbers(value, key, false);
  } else if (key == "scaled_by_noise") {
    if (!value.is_boolean()) throw InvalidArgument("scaled_by_noise must be true or false");
    prior.scaled_by_noise = value.get<bool>();
  } else if (key == "ridge") {
    prior.ridge = prior_number(value, key);
  } else if (key == "noise_sd") {
    prior.noise_sd = prior_number(value, key);
  } else if (key == "noise_shape") {
    prior.noise_shape = prior_number(value, key);
  } else if (key == "noise_rate") {
    prior.noise_rate = prior_number(value, key);
  } else if (key == "scale") {
    prior.scale = parse_prior_scale(value.is_string() ? value.get<std::string>() : "");
  } else {
    throw InvalidArgument(fmt::format("a prior has no key '{}'", printable(key)),
                          "the keys are weight_mean, weight_precision, scaled_by_noise, ridge, "
                          "known_weights, noise_sd, noise_shape, noise_rate and scale");
  }
}

io::Json parse_prior_json(std::string_view text) {
  std::set<std::string> keys;
  const auto check = [&](int depth, io::Json::parse_event_t event, const io::Json& value) {
    if (depth > 3) throw InvalidArgument("a prior is nested no deeper than a matrix");
    if (event == io::Json::parse_event_t::key &&
        !keys.insert(ascii_lower(value.get<std::string>())).second) {
      throw InvalidArgument(
          fmt::format("the key '{}' is given twice", printable(value.get<std::string>())));
    }
    return true;
  };
  try {
    return io::Json::parse(text, check, true, /*ignore_comments=*/true);
  } catch (const io::Json::exception& error) {
    const std::string_view message = error.what();
    throw InvalidArgument(fmt::format("the prior is not valid JSON: {}",
                                      printable(message.substr(message.find(' ') + 1), 200)),
                          R"(write it like {"weight_precision": 0.1, "noise_sd": 0.015})");
  }
}

}  // namespace

std::string_view to_string(PriorScale scale) {
  return scale_names.at(static_cast<std::size_t>(scale));
}

PriorScale parse_prior_scale(std::string_view name) {
  return static_cast<PriorScale>(choose("the prior's scale", name, scale_names));
}

std::string Prior::to_json() const {
  io::Json json = io::Json::object();
  if (!weight_mean.empty()) json["weight_mean"] = weight_mean;
  if (!weight_precision.empty()) json["weight_precision"] = weight_precision;
  if (scaled_by_noise) json["scaled_by_noise"] = true;
  if (ridge) json["ridge"] = *ridge;
  if (!known_weights.empty()) json["known_weights"] = known_weights;
  if (noise_sd) json["noise_sd"] = *noise_sd;
  if (noise_shape != 0) json["noise_shape"] = noise_shape;
  if (noise_rate != 0) json["noise_rate"] = noise_rate;
  if (scale != PriorScale::weak) json["scale"] = to_string(scale);
  return io::to_text(json, -1);
}

Prior Prior::from_json(std::string_view json) {
  const io::Json object = parse_prior_json(json);
  if (!object.is_object()) throw InvalidArgument("a prior must be a JSON object");
  Prior prior;
  for (const auto& [key, value] : object.items()) {
    if (!value.is_null() && key != "$schema") read_prior_field(prior, ascii_lower(key), value);
  }
  return prior;
}

Prior Prior::load(const std::filesystem::path& path) {
  io::TextReader reader(path);
  try {
    return from_json(reader.read_rest());
  } catch (const InvalidArgument& error) {
    throw InputError({reader.name()}, error.what());
  }
}

bool detail::replaces_default(const Prior& prior) {
  return prior.ridge || !prior.weight_precision.empty() || !prior.known_weights.empty();
}

FitOptions detail::standard_form(FitOptions options) {
  check_prior(options.prior);
  if (options.noise == Noise::uneven && options.estimate != Estimate::bayes) {
    throw InvalidArgument("uneven noise needs the estimate bayes",
                          "with ml, the standard errors hc3 allow for it");
  }
  if (options.noise == Noise::uneven && (options.prior.noise_sd || options.prior.noise_shape > 0))
    throw InvalidArgument("the noise cannot be both uneven and given by the prior");
  if (options.reml && options.estimate != Estimate::ml) {
    throw InvalidArgument("reml is a kind of maximum likelihood, and needs the estimate ml",
                          "bayes already allows for the weights that are estimated");
  }
  const PriorScale scale = options.prior.scale;
  if ((scale == PriorScale::integrate || scale == PriorScale::adaptive) &&
      (options.estimate == Estimate::ml || replaces_default(options.prior))) {
    options.prior.scale = PriorScale::weak;
  }
  return options;
}

FitOptions detail::merge_options(FitOptions ours, const FitOptions& theirs) {
  const auto require_same = [](bool are_same, std::string_view name) {
    if (are_same) return;
    throw InvalidArgument(fmt::format("cannot merge: the models differ in their {}", name),
                          "a saved model keeps its own, which `suitei inspect` shows");
  };
  require_same(ours.estimate == theirs.estimate, "estimate");
  require_same(ours.reml == theirs.reml, "reml");
  require_same(ours.prior == theirs.prior, "prior");
  require_same(!ours.noise || !theirs.noise || ours.noise == theirs.noise, "noise");
  if (!ours.noise) ours.noise = theirs.noise;
  return ours;
}

void detail::check_prior(const Prior& prior) {
  const auto require = [](bool holds, std::string_view message) {
    if (!holds) throw InvalidArgument(message);
  };
  const auto is_moderate = [](double value) { return std::abs(value) <= 1e100; };
  for (const auto* values : {&prior.weight_precision, &prior.weight_mean, &prior.known_weights}) {
    require(std::ranges::all_of(*values, is_moderate),
            "the prior's numbers must be within 1e100 of zero");
  }
  require(prior.weight_precision.size() != 1 || prior.weight_precision[0] >= 0,
          "weight_precision must not be negative");
  require(!prior.ridge || (*prior.ridge >= 0 && is_moderate(*prior.ridge)),
          "ridge must be from 0 to 1e100");
  require(!prior.noise_sd || (*prior.noise_sd >= 1e-100 && is_moderate(*prior.noise_sd)),
          "noise_sd must be positive, from 1e-100 to 1e100");
  const bool has_gamma = prior.noise_shape != 0 || prior.noise_rate != 0;
  require(!has_gamma || (prior.noise_shape > 0 && prior.noise_rate > 0 &&
                         is_moderate(prior.noise_shape + prior.noise_rate)),
          "noise_shape and noise_rate must both be positive and finite");
  require(!has_gamma || !prior.noise_sd, "give either noise_sd or noise_shape and noise_rate");
  const std::array choices = {
      !prior.weight_precision.empty(), prior.ridge.has_value(), !prior.known_weights.empty(),
      prior.scale == PriorScale::evidence || prior.scale == PriorScale::ard};
  require(std::ranges::count(choices, true) <= 1,
          "give only one of weight_precision, ridge, known_weights and the default prior's scale");
  require(prior.weight_mean.empty() || choices[0] || choices[1],
          "weight_mean needs weight_precision or ridge");
  require(!prior.scaled_by_noise || choices[0], "scaled_by_noise needs weight_precision");
}

}  // namespace suitei::regression
