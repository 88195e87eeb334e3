#pragma once

#include <string>

#include "regression/model/statistics_file.h"
#include "regression/noise/variance_function.h"

/// The noise in a file. Each array's name starts with `prefix`, and no object need outlive the
/// writer. The readers throw InputError if the file is damaged.
namespace suitei::regression::detail {

void write_noise_sums(RegressionWriter& file, const std::string& prefix, const NoiseSums& sums);
[[nodiscard]] NoiseSums read_noise_sums(const io::Container& file, const std::string& prefix,
                                        const Basis& basis);

/// Its covariates are those of the sums.
void write_variance_function(RegressionWriter& file, const std::string& name,
                             const VarianceFunction& function);
[[nodiscard]] VarianceFunction read_variance_function(const io::Container& file,
                                                      const std::string& name,
                                                      const VarianceSums& sums,
                                                      const Layout& layout);

/// A model file's sums, or each saved model's among merged statistics.
[[nodiscard]] std::string noise_prefix(std::size_t part, std::size_t response);

/// The rows of a reservoir, for statistics on their way between machines.
void write_reservoir(RegressionWriter& file, const Reservoir& reservoir);
[[nodiscard]] Reservoir read_reservoir(const io::Container& file, const Layout& layout);

}  // namespace suitei::regression::detail
