#include <algorithm>

#include "cli/crf/tag_output.h"
#include "suitei/crf/segment.h"

namespace suitei::cli {
namespace {

/// A word, a tab and its fields on each line, and then EOS. A word that the dictionary lacks has
/// its label in the dictionary's layout.
void write_mecab(const TagContext& context, const Tagged& tagged, std::string& out) {
  const crf::Model& model = context.model;
  for (std::size_t t = 0; t < tagged.size(); ++t, out += '\n') {
    out.append(tagged.word(t)).append(1, '\t').append(tagged.found.entries[t]);
    if (!tagged.found.entries[t].empty()) continue;
    const std::size_t width = crf::dictionary_width(model);
    std::string fields = model.labels()[tagged.found.labels[t]];
    if (width > 1) std::ranges::replace(fields, '-', ',');
    out += fields;
    for (std::size_t count = std::ranges::count(fields, ',') + 1; count < width; ++count)
      out += ",*";
  }
  out += "EOS\n";
}

/// Each word and a space, as MeCab writes them.
void write_wakati(const TagContext& /*context*/, const Tagged& tagged, std::string& out) {
  for (std::size_t t = 0; t < tagged.size(); ++t) out.append(tagged.word(t)) += ' ';
  out += '\n';
}

void ask_for_entries(const crf::Model& /*model*/, crf::Details& details) { details.entries = true; }

}  // namespace

const OutputFormat mecab_output{.name = "mecab", .write = write_mecab, .ask = ask_for_entries};
const OutputFormat wakati_output{.name = "wakati", .write = write_wakati};

}  // namespace suitei::cli
