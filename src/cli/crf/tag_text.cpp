#include <fmt/core.h>

#include <cmath>
#include <iterator>

#include "base/text.h"
#include "cli/crf/tag_output.h"
#include "crf/formats/format.h"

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

void append_path(const TaggedSequence& tagged, const TagDetails& details, const crf::Path& path,
                 std::string& out) {
  const std::vector<std::string>& names = tagged.model.labels();
  crf::Prediction& prediction = tagged.prediction;
  const bool echoes = !crf::traits_of(tagged.format).ready_made;
  std::vector<crf::Uncertainty> uncertainty;
  if (details.uncertainty) uncertainty = prediction.uncertainty();
  std::vector<crf::Contribution> contributions;
  if (details.explain) contributions = prediction.explain(path);
  auto part = contributions.begin();
  const auto sink = std::back_inserter(out);

  for (std::size_t t = 0; t < path.size(); ++t) {
    if (echoes) {
      out += tagged.batch.lines_before(tagged.position, t);
      out += tagged.batch.line(tagged.position, t);
      out += '\t';
    }
    out += names[path[t]];
    if (details.confidence) fmt::format_to(sink, "\t{:.6f}", prediction.marginal(t, path[t]));
    if (details.uncertainty) {
      fmt::format_to(sink, "\t{:.6f}\t{:.6f}", uncertainty[t].total, uncertainty[t].reducible);
    }
    for (std::size_t label = 0; details.marginals && label < names.size(); ++label) {
      fmt::format_to(sink, "\t{}/{:.6f}", names[label], prediction.marginal(t, label));
    }
    out += '\n';
    for (; part != contributions.end() && part->token == t; ++part) {
      append_contribution(tagged.model, *part, out);
    }
  }
  if (echoes) out += tagged.batch.lines_before(tagged.position, path.size());
  out += '\n';
}

}  // namespace

void append_tagged_text(const TaggedSequence& tagged, const TagDetails& details, std::string& out) {
  crf::Prediction& prediction = tagged.prediction;
  if (details.nbest == 0 && details.samples == 0) {
    return append_path(tagged, details, prediction.labels(), out);
  }
  std::size_t number = 0;
  for (const crf::ScoredPath& path : details.nbest > 0
                                         ? prediction.nbest(details.nbest)
                                         : prediction.sample(details.samples, tagged.seed)) {
    fmt::format_to(std::back_inserter(out), "# {} {:.6g}\n", number++,
                   std::exp(path.log_probability));
    append_path(tagged, details, path.labels, out);
  }
}

}  // namespace suitei::cli
