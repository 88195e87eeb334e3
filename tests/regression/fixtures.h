#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/random.h"
#include "suitei/regression/model.h"
#include "support/files.h"

namespace suitei::regression {

using Numbers = std::vector<double>;
using test::error_from;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

inline const FitOptions by_ml{Estimate::ml};

/// A table that owns its numbers.
class Columns {
 public:
  Columns(std::initializer_list<std::pair<std::string, Numbers>> columns)
      : table_(columns.begin()->second.size()) {
    for (const auto& [name, values] : columns) add(name, values);
  }
  Columns(Columns&&) = default;

  void add(const std::string& name, const Numbers& values) {
    table_.add(name, values_.emplace_back(values));
  }
  Columns with_text(const std::string& name, Table::Text values) && {
    table_.add(name, std::move(values));
    return std::move(*this);
  }
  operator Data() const { return std::cref(table_); }  // NOLINT(*-explicit-*)

 private:
  std::deque<Numbers> values_;
  Table table_;
};

inline Numbers mapped(Numbers values, double scale, double shift = 0) {
  for (double& value : values) value = value * scale + shift;
  return values;
}

inline Numbers normals(Random& random, std::size_t count) {
  Numbers values(count);
  for (double& value : values) value = random.normal();
  return values;
}

inline ResponseSummary report_of(const Model& model) { return model.summary().responses[0]; }

inline Prediction predict_at(const Model& model, const Numbers& x) {
  return model.predict(Columns{{"x", x}}).responses[0];
}

inline std::vector<std::string> codes_of(const std::vector<Warning>& warnings) {
  std::vector<std::string> codes;
  for (const Warning& warning : warnings) codes.push_back(warning.code);
  return codes;
}

/// Relative agreement of each entry; absolute where the expected one is zero.
inline testing::AssertionResult agree(const Numbers& actual, const Numbers& expected,
                                      double digits) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  for (std::size_t at = 0; at < actual.size(); ++at) {
    const double error =
        std::abs(actual[at] - expected[at]) / (expected[at] == 0 ? 1 : std::abs(expected[at]));
    if (!(error <= std::pow(10, -digits))) {
      return testing::AssertionFailure() << "entry " << at << " is " << actual[at] << ", not "
                                         << expected[at] << ": " << -std::log10(error) << " digits";
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace suitei::regression
