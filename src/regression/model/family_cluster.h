#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "regression/reweighting/passes.h"

/// A family's passes over rows that are on other machines. The caller carries the messages.
namespace suitei::regression::detail {

/// Some of the rows, where they are.
class FamilyPartition {
 public:
  /// `all` are the merged statistics of every partition.
  FamilyPartition(const Statistics& all, const Data& data, const RunOptions& run);

  [[nodiscard]] std::string answer(std::string_view request) const;

 private:
  std::unique_ptr<LocalPasses> passes_;
  Family family_;
  int threads_;
};

/// Gives every partition's answer to a request, always in the same order.
using Exchange = std::function<std::vector<std::string>(const std::string& request)>;

[[nodiscard]] Model fit_family_on_cluster(const Statistics& all, const FitOptions& options,
                                          const Exchange& exchange, const RunOptions& run);

}  // namespace suitei::regression::detail
