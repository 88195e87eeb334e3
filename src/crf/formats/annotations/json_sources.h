#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "crf/formats/annotations/json_records.h"
#include "crf/formats/annotations/tool.h"
#include "crf/formats/document_source.h"

namespace suitei::crf {

/// Appends the record, or each of those that NER Annotator wraps in it, and counts them in `count`.
/// Throws InputError.
void parse_records(const JsonRecord& text, std::string_view file, std::uint64_t& count,
                   std::vector<Record>& records);

/// The annotated texts of a JSON file, read by the rules of the tool that wrote it.
[[nodiscard]] std::unique_ptr<DocumentSource> open_annotated_json(const DocumentInput& input);

}  // namespace suitei::crf
