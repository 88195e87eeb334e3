#pragma once

#include <vector>

#include "io/container/container.h"
#include "regression/bases/layout.h"

/// The formula and its facts, in a model file.
namespace suitei::regression::detail {

/// `numbers` must outlive the writer.
void write_basis(io::ContainerWriter& file, const Basis& basis, std::vector<double>& numbers);
/// Only a design keeps them, so that a model's file holds nothing of single rows.
void write_samples(io::ContainerWriter& file, const DataFacts& facts, std::vector<double>& numbers);
[[nodiscard]] Formula read_formula(const io::Container& file);
[[nodiscard]] DataFacts read_facts(const io::Container& file);

}  // namespace suitei::regression::detail
