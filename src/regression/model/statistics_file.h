#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/container/container.h"
#include "regression/statistics/totals.h"

/// The sums of a regression in a file. The readers throw InputError if it is damaged.
namespace suitei::regression::detail {

/// A container only views its arrays. This one also owns those that are made for the file.
class RegressionWriter : public io::ContainerWriter {
 public:
  using ContainerWriter::ContainerWriter;

  /// An empty array that lives as long as the writer.
  std::vector<double>& new_array() { return arrays_.emplace_back(); }

  /// Each number as its high part and then its low part.
  void add_wide(const std::string& name, const WideVector& values);
  /// The upper triangle of a square matrix, row by row.
  void add_triangle(const std::string& name, const WideMatrix& matrix);
  /// With their formula. They must outlive the writer.
  void add_totals(const Totals& totals);

 private:
  void add_categories(const Totals& totals);

  std::deque<std::vector<double>> arrays_;
};

[[nodiscard]] bool are_finite(std::span<const double> values);
[[nodiscard]] WideVector read_wide(const io::Container& file, const std::string& name,
                                   std::size_t count);
[[nodiscard]] WideMatrix read_triangle(const io::Container& file, const std::string& name,
                                       std::size_t size);

[[nodiscard]] std::shared_ptr<const Basis> read_basis(const io::Container& file);
[[nodiscard]] Totals read_totals(const io::Container& file);

/// The three steps of read_totals(): the levels, counts and weights; the sums; the inputs' ranges.
[[nodiscard]] Totals read_counts(const io::Container& file,
                                 const std::shared_ptr<const Basis>& basis);
void read_sums(const io::Container& file, Totals& totals);
void read_ranges(const io::Container& file, Totals& totals);

}  // namespace suitei::regression::detail
