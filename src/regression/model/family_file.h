#pragma once

#include <memory>

#include "regression/model/statistics_file.h"
#include "regression/reweighting/family_fit.h"

/// A FamilyFit in a file. The readers throw InputError if it is damaged.
namespace suitei::regression::detail {

/// The file's own totals must be the working sums. What is written must outlive the writer.
void write_linearisation(RegressionWriter& file, const Linearisation& linear);
[[nodiscard]] std::shared_ptr<const Linearisation> read_linearisation(
    const io::Container& file, std::shared_ptr<const Totals> working, const FitOptions& options);

/// All but the scales, which are saved as under the family gaussian.
void write_family(RegressionWriter& file, const FamilyFit& fit);
[[nodiscard]] std::shared_ptr<const FamilyFit> read_family(const io::Container& file,
                                                           std::shared_ptr<const Totals> working,
                                                           const FitOptions& options,
                                                           Scales scales);

}  // namespace suitei::regression::detail
