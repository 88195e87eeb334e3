#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/document.h"

namespace suitei::crf {

/// What a record says that one of its fields holds.
struct FieldValue {
  std::string type;
  std::string text;
  /// Where the record's text has it.
  std::vector<Extent> places = {};
};

struct FieldRecord {
  Document document;
  std::vector<FieldValue> values = {};
};

/// Fills in the places of each value: wherever it stands, whatever its case, width and spaces,
/// without parting two digits or two letters of a word.
void find_values(FieldRecord& record);

/// Gives each document a span for each value that has a place. Of several places, it takes one that
/// no other value has, and then the one most like the places of that field in the other records.
void choose_places(std::span<FieldRecord> records);

}  // namespace suitei::crf
