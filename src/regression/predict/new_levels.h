#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "regression/data/expander.h"
#include "suitei/regression/model.h"

namespace suitei::regression::detail {

/// The first few categories of new rows that a fit never saw. Many are only misspelt.
class NewLevels {
 public:
  NewLevels() = default;
  /// Of all that `rows` has met.
  NewLevels(const Layout& layout, const Expander& rows);

  void merge(const NewLevels& later);

  /// The end of the warning about `flag`: the levels that cause it, each with the nearest known
  /// one.
  [[nodiscard]] std::string describe(const Layout& layout, RowFlag flag) const;

 private:
  void add(std::size_t variable, const std::string& level);

  /// Each with its variable.
  std::vector<std::pair<std::size_t, std::string>> levels_;
};

}  // namespace suitei::regression::detail
