#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "cli/crf/tag_output.h"
#include "crf/formats/format.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

void append_contribution(const crf::Model& model, const crf::Contribution& part, std::string& out) {
  const crf::Feature feature = model.feature(part.feature);
  fmt::format_to(std::back_inserter(out), "#\t{:+.6f}\t", part.score);
  if (feature.attribute) out += printable(*feature.attribute, 1000);
  if (part.value != 1) fmt::format_to(std::back_inserter(out), " * {}", part.value);
  if (feature.previous_label) {
    fmt::format_to(std::back_inserter(out), "{}after {}", feature.attribute ? " " : "",
                   model.labels()[*feature.previous_label]);
  }
  out += '\n';
}

/// The usual job, which has only labels to add to the lines. Most of its time would go to branching
/// on the lengths of short texts, so it copies a block of fixed size wherever one may be read.
void append_labelled_lines(const TagContext& context, const Tagged& tagged, const crf::Path& labels,
                           std::string& out) {
  const auto copy = [](std::string_view text, const char* readable_end, char* to) {
    if (text.size() <= TagContext::block &&
        std::cmp_greater_equal(readable_end - text.data(), TagContext::block)) {
      std::memcpy(to, text.data(), TagContext::block);
    } else {
      text.copy(to, text.size());
    }
    return to + text.size();
  };
  const crf::SequenceBatch& batch = *tagged.batch;
  const std::size_t sequence = tagged.position;
  const std::string_view after = batch.lines_before(sequence, labels.size());
  const char* from = batch.lines_before(sequence, 0).data();
  const char* const end = after.data() + after.size();
  const std::vector<std::string>& names = context.model.labels();
  std::size_t size = out.size() + (end - from) + 1;
  for (const std::size_t label : labels) size += 1 + names[label].size();
  const std::size_t start = out.size();
  out.resize(size + TagContext::block);
  char* to = &out[start];
  for (std::size_t t = 0; t < labels.size(); ++t) {
    const std::string_view line = batch.line(sequence, t);
    to = copy({from, line.data() + line.size()}, end, to);
    const std::string& ending = context.line_endings[labels[t]];
    to =
        copy({ending.data(), ending.size() - TagContext::block}, ending.data() + ending.size(), to);
    from = line.data() + line.size() + 1;
  }
  *std::ranges::copy(after, to).out = '\n';
  out.resize(size);
}

void append_labelling(const TagContext& context, const Tagged& tagged,
                      const crf::Labelling& labelling, std::string& out) {
  const std::vector<std::string>& names = context.model.labels();
  const crf::Details& details = context.details;
  const crf::DocumentPrediction& found = tagged.found;
  const bool echoes = tagged.batch != nullptr && !crf::traits_of(context.format).ready_made;
  if (echoes && !labelling.labels.empty() && !details.confidence && !details.uncertainty &&
      !details.marginals && !details.explanation) {
    return append_labelled_lines(context, tagged, labelling.labels, out);
  }
  auto part = labelling.explanation.begin();
  const auto sink = std::back_inserter(out);

  for (std::size_t t = 0; t < labelling.labels.size(); ++t) {
    if (echoes) {
      out += tagged.batch->lines_before(tagged.position, t);
      out += tagged.batch->line(tagged.position, t);
      out += '\t';
    } else if (tagged.document != nullptr) {
      out.append(tagged.word(labelling, t)) += '\t';
    }
    out += names[labelling.labels[t]];
    if (details.confidence) fmt::format_to(sink, "\t{:.6f}", labelling.confidence[t]);
    if (details.uncertainty) {
      fmt::format_to(sink, "\t{:.6f}\t{:.6f}", found.uncertainty[t].total,
                     found.uncertainty[t].reducible);
    }
    for (std::size_t label = 0; details.marginals && label < names.size(); ++label) {
      fmt::format_to(sink, "\t{}/{:.6f}", names[label], found.marginals[t * names.size() + label]);
    }
    out += '\n';
    for (; part != labelling.explanation.end() && part->token == t; ++part) {
      append_contribution(context.model, *part, out);
    }
  }
  if (echoes) out += tagged.batch->lines_before(tagged.position, tagged.size());
  out += '\n';
}

/// The input's lines, or a text's tokens, with their labels; and then an empty line.
void write_columns(const TagContext& context, const Tagged& tagged, std::string& out) {
  const auto& list = context.details.nbest > 0 ? tagged.found.nbest : tagged.found.samples;
  if (!list.empty() && !list.front().tokens.empty() &&
      (context.details.marginals || context.details.uncertainty)) {
    throw InvalidArgument(
        "each analysis has its own words, so columns have no room for the marginals "
        "or the uncertainty of the best",
        "use --json");
  }
  if (list.empty()) append_labelling(context, tagged, tagged.found, out);
  for (std::size_t rank = 0; rank < list.size(); ++rank) {
    fmt::format_to(std::back_inserter(out), "# {} {:.6g}\n", rank,
                   std::exp(list[rank].log_probability));
    append_labelling(context, tagged, list[rank], out);
  }
}

void ask_for_columns(const crf::Model& /*model*/, crf::Details& details) {
  details.of_every_labelling = true;
}

}  // namespace

const OutputFormat column_output{
    .name = "columns", .write = write_columns, .ask = ask_for_columns, .has_details = true};

}  // namespace suitei::cli
