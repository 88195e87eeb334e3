#include "regression/model/family_file.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

namespace suitei::regression::detail {
namespace {

std::vector<double> read_numbers(const io::Container& file, const std::string& name,
                                 std::size_t count) {
  const auto numbers = file.array<double>(name);
  file.require(numbers.size() == count && are_finite(numbers), name);
  return {numbers.begin(), numbers.end()};
}

void write_rows(RegressionWriter& file, const std::string& name, const Matrix& matrix) {
  std::vector<double>& numbers = file.new_array();
  for (std::size_t row = 0; row < matrix.rows(); ++row)
    numbers.insert(numbers.end(), matrix[row], matrix[row] + matrix.columns());
  file.add(name, numbers);
}

Matrix read_matrix(const io::Container& file, const std::string& name, std::size_t columns) {
  const std::size_t rows = file.array<double>(name).size() / std::max<std::size_t>(columns, 1);
  const std::vector<double> numbers = read_numbers(file, name, rows * columns);
  Matrix matrix(rows, columns);
  for (std::size_t row = 0; row < rows; ++row)
    std::copy_n(&numbers[row * columns], columns, matrix[row]);
  return matrix;
}

}  // namespace

// The reference sums are a whole container of their own.
void write_linearisation(RegressionWriter& file, const Linearisation& linear) {
  RegressionWriter reference("regression-statistics");
  reference.add_totals(*linear.model->reference);
  file.add_strings("reference", std::vector{reference.to_bytes()});
  file.add("working_coefficients", linear.coefficients);
}

std::shared_ptr<const Linearisation> read_linearisation(const io::Container& file,
                                                        std::shared_ptr<const Totals> working,
                                                        const FitOptions& options) {
  std::vector<std::string> bytes = file.strings("reference");
  file.require(bytes.size() == 1, "reference");
  auto reference = std::make_shared<const Totals>(
      read_totals(io::Container(io::Blob::hold(std::move(bytes[0]), file.blob().name()))));
  reference->layout.basis().check_same_terms(working->layout.basis());
  file.require(reference->rows > 0 && reference->rows == working->rows &&
                   reference->layout.levels() == working->layout.levels() &&
                   reference->scheme->ones() == working->scheme->ones() &&
                   std::ranges::equal(reference->categories.cells, working->categories.cells, {},
                                      &Cells::levels, &Cells::levels),
               "reference");
  auto model = std::make_shared<const WorkingModel>(std::move(reference), options);
  std::vector<double> at = read_numbers(file, "working_coefficients", model->problem.terms);
  return std::make_shared<const Linearisation>(std::move(model), std::move(working), std::move(at));
}

void write_family(RegressionWriter& file, const FamilyFit& fit) {
  write_linearisation(file, *fit.linear);
  file.set("likelihood", fit.likelihood->name);
  file.add("parameters", fit.parameters);
  file.add("weights", fit.position.weights);
  file.add("columns", fit.position.columns);
  file.add("coefficients", fit.position.coefficients);
  file.add("variances", fit.variances);
  write_rows(file, "extra_information", fit.extra_information);
  write_rows(file, "kernel_centres", fit.kernel_centres);
  file.set("kernel_variance", fit.kernel_variance);
}

std::shared_ptr<const FamilyFit> read_family(const io::Container& file,
                                             std::shared_ptr<const Totals> working,
                                             const FitOptions& options, Scales scales) {
  auto fit = std::make_shared<FamilyFit>();
  fit->likelihood = likelihood_of(working->layout.basis().family);
  if (file.text("likelihood") != fit->likelihood->name)
    fit->likelihood = fit->likelihood->overdispersed;
  file.require(fit->likelihood != nullptr, "likelihood");
  std::ranges::copy(read_numbers(file, "parameters", fit->parameters.size()),
                    fit->parameters.begin());
  for (std::size_t at = 0; at < fit->likelihood->parameters.size(); ++at)
    file.require(fit->parameters.at(at) > 0, "parameters");
  fit->linear = read_linearisation(file, std::move(working), options);
  const WorkingModel& model = fit->model();
  const auto weights = file.array<double>("weights");
  file.require(weights.size() == model.places.size(), "weights");
  fit->position = {{weights.begin(), weights.end()},
                   read_numbers(file, "columns", model.design->size()),
                   read_numbers(file, "coefficients", model.problem.terms)};
  fit->variances = read_numbers(file, "variances", fit->linear->system.variance_count());
  fit->scales = std::move(scales);
  fit->extra_information = read_matrix(file, "extra_information", model.design->flat);
  fit->kernel_centres = read_matrix(file, "kernel_centres", model.problem.terms);
  fit->kernel_variance = file.number("kernel_variance");
  const std::size_t extra = fit->extra_information.rows();
  const bool is_sampled = fit->kernel_centres.rows() > 0;
  file.require(extra == 0 || extra == model.design->flat, "extra_information");
  file.require(is_sampled ? fit->kernel_variance > 0 && fit->kernel_variance < 1 &&
                                model.design->blocks.empty()
                          : fit->kernel_variance == 1,
               "kernel_variance");
  return fit;
}

}  // namespace suitei::regression::detail
