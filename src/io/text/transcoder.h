#pragma once

#include <memory>
#include <string>

#include "io/bytes/byte_source.h"

namespace suitei::io {

/// Converts `source` from `encoding` to UTF-8. The first sequence that is not in the encoding
/// becomes the byte 0xFF, never valid in UTF-8, and ends the stream; the reader then finds its
/// line. Throws InvalidArgument for an encoding that iconv does not know.
[[nodiscard]] std::unique_ptr<ByteSource> to_utf8(std::unique_ptr<ByteSource> source,
                                                  const std::string& encoding);

}  // namespace suitei::io
