#pragma once

#include <cstddef>

#include "linalg/matrix.h"

namespace suitei::linalg {

/// Mixes the rows of `rows` by an orthogonal map until their first `length` entries are orthogonal;
/// the other entries are carried along. This is a singular value decomposition, with each row
/// ending as a singular value times its right singular vector. Small values keep their digits.
void orthogonalize_rows(Matrix& rows, std::size_t length);

}  // namespace suitei::linalg
