#pragma once

#include <cstdint>

/// Input past one of these bounds is refused at once. All lie well above real use.
namespace suitei::limits {

inline constexpr std::uint64_t line_bytes = std::uint64_t{64} << 20;

/// Compressed input may expand to this size, or to `expansion_ratio` times its own if that is more.
inline constexpr std::uint64_t expanded_bytes = std::uint64_t{256} << 20;
inline constexpr std::uint64_t expansion_ratio = 500;

inline constexpr std::uint64_t threads = 1024;

inline constexpr std::uint64_t table_columns = 100'000;
inline constexpr std::uint64_t formula_bytes = std::uint64_t{1} << 20;
inline constexpr std::uint64_t formula_depth = 100;
inline constexpr std::uint64_t polynomial_degree = 100;

/// Columns of a design matrix, counting every category and the responses.
inline constexpr std::uint64_t regression_terms = 10'000;
inline constexpr std::uint64_t compared_formulas = 200;

inline constexpr std::uint64_t crf_labels = 10'000;
inline constexpr std::uint64_t crf_features = 4'000'000'000;
inline constexpr std::uint64_t crf_draws = 10'000;
inline constexpr std::uint64_t crf_columns = 1'000;
/// The text of one sequence in a file.
inline constexpr std::uint64_t sequence_bytes = std::uint64_t{1} << 30;
/// A JSON record, or a text of brat.
inline constexpr std::uint64_t document_bytes = std::uint64_t{64} << 20;
inline constexpr std::uint64_t json_depth = 100;
/// A name in a lexicon, and the types of all the names.
inline constexpr std::uint64_t name_bytes = 1'000;
inline constexpr std::uint64_t name_types = 1'000;
inline constexpr std::uint64_t vector_dimensions = 4'096;

inline constexpr std::uint64_t template_bytes = std::uint64_t{1} << 20;
inline constexpr std::uint64_t template_rules = 10'000;
/// How far from its token a template may look.
inline constexpr std::uint64_t template_offset = 1'000;
/// Distinct regular expressions in a template, and the length of each.
inline constexpr std::uint64_t template_expressions = 1'000;
inline constexpr std::uint64_t expression_bytes = 256;
/// Paths asked for one sequence.
inline constexpr std::uint64_t crf_nbest = 100'000;
inline constexpr std::uint64_t crf_samples = 1'000'000;

}  // namespace suitei::limits
