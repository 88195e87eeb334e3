#pragma once

#include "io/bytes/blob.h"
#include "suitei/crf/model.h"

namespace suitei::interop {

/// crf::open_model() for a file that is already open.
[[nodiscard]] crf::Model open_blob(const io::Blob& blob);

}  // namespace suitei::interop
