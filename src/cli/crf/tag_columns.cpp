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

void append_path(const TagContext& context, const TaggedSequence& tagged, const crf::Path& path,
                 std::string& out) {
  const std::vector<std::string>& names = context.model.labels();
  const TagDetails& details = context.details;
  crf::Prediction& prediction = tagged.prediction;
  const bool echoes = tagged.batch != nullptr && !crf::traits_of(context.format).ready_made;
  std::vector<crf::Uncertainty> uncertainty;
  if (details.uncertainty) uncertainty = prediction.uncertainty();
  std::vector<crf::Contribution> contributions;
  if (details.explain) contributions = prediction.explain(path);
  auto part = contributions.begin();
  const auto sink = std::back_inserter(out);

  for (std::size_t t = 0; t < path.size(); ++t) {
    if (echoes) {
      out += tagged.batch->lines_before(tagged.position, t);
      out += tagged.batch->line(tagged.position, t);
      out += '\t';
    } else if (tagged.document != nullptr) {
      out.append(tagged.sequence.word(t)) += '\t';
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
      append_contribution(context.model, *part, out);
    }
  }
  if (echoes) out += tagged.batch->lines_before(tagged.position, path.size());
}

/// The input's lines, or a text's tokens, with their labels; and then an empty line.
class ColumnWriter final : public TagWriter {
 public:
  explicit ColumnWriter(const TagContext& context) : context_(context) {}

  void add(const TaggedSequence& tagged) override {
    if (!has_lists()) return append_path(context_, tagged, tagged.prediction.labels(), out_);
    const TagDetails& details = context_.details;
    std::size_t number = 0;
    for (const crf::ScoredPath& path :
         details.nbest > 0 ? tagged.prediction.nbest(details.nbest)
                           : tagged.prediction.sample(details.samples, tagged.seed + out_.size())) {
      fmt::format_to(std::back_inserter(out_), "# {} {:.6g}\n", number++,
                     std::exp(path.log_probability));
      append_path(context_, tagged, path.labels, out_);
      out_ += '\n';
    }
  }

  std::string finish() override { return std::move(has_lists() ? out_ : out_ += '\n'); }

 private:
  [[nodiscard]] bool has_lists() const {
    return context_.details.nbest + context_.details.samples > 0;
  }

  const TagContext& context_;
  std::string out_;
};

}  // namespace

const OutputFormat column_output{
    .name = "columns", .writer = make_writer<ColumnWriter>, .has_details = true};

}  // namespace suitei::cli
