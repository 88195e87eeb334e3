#include "crf/interop/observations.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "crf/features/attribute_list.h"
#include "crf/features/rules.h"
#include "io/text/scanning.h"
#include "suitei/error.h"

namespace suitei::interop {
namespace {

using Syntax = crf::FeatureTemplate::Syntax;

std::uint64_t weights_owned_by(std::string_view observation, std::uint64_t labels) {
  const std::uint8_t pairing = crf::pairing_of(observation);
  return ((pairing & crf::pairs_with_label) != 0 ? labels : 0) +
         ((pairing & crf::pairs_with_transition) != 0 ? labels * labels : 0);
}

/// Rewrites rules and observations from one toolkit's spelling to the other's.
class Translator {
 public:
  Translator(const crf::TemplateRules& rules, Syntax to) : rules_(rules), to_(to) {
    if (rules.syntax != Syntax::crfpp && rules.syntax != Syntax::wapiti) {
      refuse("features that no template makes", "train with --template");
    }
    if (rules.syntax == to) return;
    if (rules.columns_are_attributes()) refuse("a model without patterns");
    for (const crf::View& view : rules.views) {
      if (view.transform != crf::Transform::none || view.lower || view.position)
        refuse("macros other than %x[offset,column]");
    }
    // Further out, Wapiti's marks for the ends of a sequence are all alike.
    for (const crf::Piece& piece : rules.pieces) {
      if (std::abs(piece.offset) > 4) refuse("the other toolkit's offsets beyond 4");
    }
  }

  [[nodiscard]] std::vector<std::string> rules() const {
    const bool from_wapiti = rules_.syntax == Syntax::wapiti;
    std::vector<std::string> lines;
    std::string_view text = rules_.text;
    for (take(text, byte_order_mark); !text.empty();) {
      std::string_view line = trim_start(take_line(text));
      if (line.ends_with('\r')) line.remove_suffix(1);
      if (from_wapiti) line = trim_end(take_until(line, '#'));
      if (line.empty() || !contains(from_wapiti ? "UuBb*" : "UB", line.front())) continue;
      if (to_ == Syntax::wapiti && (contains(line, '#') || line != trim_end(line)))
        refuse("a rule with '#' or a space at its end");
      const bool splits = to_ == Syntax::crfpp && line.front() == '*';
      lines.push_back(lead(line, !splits && crf::pairing_of(line) == crf::pairs_with_transition));
      if (splits) lines.push_back(lead(line, true));
    }
    if (to_ == Syntax::crfpp)
      std::ranges::stable_sort(lines, std::greater{},
                               [](const std::string& line) { return line.front(); });
    return lines;
  }

  [[nodiscard]] std::string observation(std::string_view attribute, bool is_edge) const {
    if (crf::pairing_of(attribute) == 0)
      refuse(fmt::format("the ready-made attribute '{}'", printable(attribute)));
    if (rules_.syntax == to_) return std::string(attribute);
    std::string name = lead(attribute, is_edge);
    const char from = to_ == Syntax::wapiti ? 'B' : 'x';
    for (std::size_t at = 1; at + 2 < name.size(); ++at) {
      if (name[at] == from && name[at - 1] == '_' && contains("+-", name[at + 1]) &&
          is_digit(name[at + 2])) {
        name[at] = from == 'B' ? 'x' : 'B';
      }
    }
    return name;
  }

 private:
  /// With the first letter that the target wants. CRF++ has no '*', which becomes U* and B*.
  [[nodiscard]] std::string lead(std::string_view text, bool is_edge) const {
    if (to_ == Syntax::wapiti) return ascii_lower(text.substr(0, 1)).append(text.substr(1));
    return (is_edge ? "B" : "U") + std::string(text.substr(text.front() == '*' ? 0 : 1));
  }

  [[noreturn]] void refuse(std::string_view what, std::string_view hint = {}) const {
    throw InputError(
        fmt::format("{} cannot express {}", to_ == Syntax::wapiti ? "Wapiti" : "CRF++", what),
        hint);
  }

  const crf::TemplateRules& rules_;
  Syntax to_;
};

}  // namespace

ObservationWeights::ObservationWeights(std::vector<std::string> labels,
                                       const crf::FeatureTemplate& features,
                                       const std::string& source)
    : labels_(labels.size()), features_(features), builder_(std::move(labels), features, source) {}

std::uint64_t ObservationWeights::owned_by(std::string_view observation) const {
  return weights_owned_by(observation, labels_);
}

void ObservationWeights::add(std::string_view observation, std::uint64_t index, double weight) {
  if (weight == 0) return;
  if ((crf::pairing_of(observation) & crf::pairs_with_label) != 0) {
    if (index < labels_) return builder_.add_state(observation, index, weight);
    index -= labels_;
  }
  // A bigram line that reads no column fires at every token, once for each time it is listed.
  const auto& lines = features_.rules().transition_lines;
  if (const auto line = lines.find(observation); line != lines.end()) {
    builder_.add_transition(index / labels_, index % labels_, line->second * weight);
  } else {
    builder_.add_edge(observation, index / labels_, index % labels_, weight);
  }
}

ObservationTable::ObservationTable(const crf::Model& model, Syntax syntax)
    : labels(model.labels()) {
  const crf::TemplateRules& source = model.feature_template().rules();
  const Translator translator(source, syntax);
  rules = translator.rules();
  columns = source.columns;
  if (syntax == Syntax::crfpp) std::ranges::sort(labels);
  std::vector<std::size_t> ids;
  for (const std::string& label : model.labels())
    ids.push_back(std::ranges::find(labels, label) - labels.begin());
  for (std::size_t k = 0; k < model.weights().size(); ++k) {
    crf::Feature feature = model.feature(k);
    if (feature.weight == 0) continue;
    if (!feature.attribute) {
      if (source.transition_lines.empty())
        throw InputError("the model has transitions, but its template no rule for them");
      // One constant bigram rule takes them all. It fires once for each time that it is listed.
      const auto& [line, count] = *source.transition_lines.begin();
      feature.attribute = line;
      feature.weight /= count;
    }
    const std::string name =
        translator.observation(*feature.attribute, feature.previous_label.has_value());
    std::size_t index = ids[feature.label];
    if (feature.previous_label)
      index += (ids[*feature.previous_label] + (name.front() == '*' ? 1 : 0)) * labels.size();
    weights[name].emplace_back(index, feature.weight);
  }
  for (auto& [name, own] : weights) std::ranges::sort(own);
}

std::size_t ObservationTable::owned_by(const std::string& observation) const {
  return weights_owned_by(observation, labels.size());
}

}  // namespace suitei::interop
