#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "suitei/crf/reader.h"
#include "support/files.h"

namespace suitei::crf {

/// All that comes of reading a file of annotations.
struct Reading {
  std::vector<Document> documents;
  std::vector<Warning> warnings;
  std::string note;
  std::string error;

  /// The error, or else each document as "text {PER Ada}|". One in tokens has "text [label]|".
  [[nodiscard]] std::string summary() const {
    if (!error.empty()) return error;
    std::string result;
    for (const Document& document : documents) {
      result += document.text;
      std::vector<Span> spans = document.spans.value_or(std::vector<Span>());
      std::ranges::sort(spans);
      for (const Span& span : spans) {
        result += fmt::format(" {{{} {}}}", span.type, span.bytes.of(document.text));
      }
      for (const std::string& label : document.labels) result += fmt::format(" [{}]", label);
      result += document.is_partial ? " ...|" : "|";
    }
    return result;
  }

  /// The message of the warning with this code, or nothing.
  [[nodiscard]] std::string warning(std::string_view code) const {
    const auto found = std::ranges::find(warnings, code, &Warning::code);
    return found == warnings.end() ? "" : found->message;
  }
};

inline Reading read_path(const std::filesystem::path& path, ReadOptions options = {}) {
  Reading reading;
  options.on_warning = [&](const Warning& warning) { reading.warnings.push_back(warning); };
  options.on_note = [&](std::string_view note) { reading.note = note; };
  try {
    DocumentReader reader(path, options);
    for (std::vector<Document> batch; reader.read(batch);) {
      reading.documents.insert(reading.documents.end(), batch.begin(), batch.end());
    }
  } catch (const InputError& error) {
    reading.error = error.what();
  }
  return reading;
}

inline Reading read_json(std::string_view text, const ReadOptions& options = {}) {
  const test::ScratchDirectory folder;
  return read_path(folder.write("a.jsonl", text), options);
}

}  // namespace suitei::crf
