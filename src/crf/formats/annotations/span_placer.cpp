#include "crf/formats/annotations/span_placer.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

bool has_any(const Placement& placement, Countings countings) {
  return (placement.countings & countings).any();
}

bool counts_characters(const Placement& placement) {
  return placement.countings != countings_of(OffsetUnit::bytes);
}

/// Null if the user chose another unit.
const Placement* by_bytes(std::span<const Placement> placements) {
  const Placement& last = placements.back();
  return has_any(last, countings_of(OffsetUnit::bytes)) ? &last : nullptr;
}

/// Of the placements that count characters and fit, the first with the fewest ragged spans.
const Placement* least_ragged(std::span<const Placement> placements) {
  const Placement* best = nullptr;
  for (const Placement& one : placements) {
    if (one.misfit != nullptr || !counts_characters(one)) continue;
    if (best == nullptr || one.ragged < best->ragged) best = &one;
  }
  return best;
}

std::string name_span(const StatedSpan& span) {
  return fmt::format("the {} span from {} to {}", printable(span.type), span.start, span.end);
}

InputError misfit_error(const Placement& placement, std::string_view text) {
  const StatedSpan& span = *placement.misfit;
  const std::string what =
      placement.found
          ? fmt::format("states '{}', but the text there is '{}'", printable(span.text),
                        printable(*placement.found))
          : fmt::format("is no part of a text of {} characters", count_characters(text));
  return InputError(name_span(span) + " " + what,
                    "check that the text was not changed after it was annotated");
}

}  // namespace

void SpanPlacer::vote(const StatedDocument& stated, std::span<const Placement> placements) {
  if (placements.size() < 2) return;
  const Placement* best = least_ragged(placements);
  if (const Placement* bytes = by_bytes(placements);
      bytes != nullptr && !counts_characters(*bytes)) {
    if (best == nullptr && bytes->misfit == nullptr && bytes->ragged == 0) ++lead_of_bytes_;
    if (best != nullptr && (bytes->misfit != nullptr || bytes->ragged > best->ragged)) {
      --lead_of_bytes_;
    }
  }
  // A text whose spans are mostly ragged in every counting is damaged, and proves nothing.
  if (best == nullptr || (2 * best->ragged > stated.spans.size() && !states_text(stated.spans))) {
    return;
  }
  for (const Placement& one : placements) {
    if (one.misfit != nullptr || one.ragged > best->ragged || !counts_characters(one)) continue;
    for (std::size_t i = 0; i < counting_count; ++i) votes_[i] += one.countings[i] ? 1 : 0;
  }
}

std::size_t SpanPlacer::votes_for(const Placement& placement) const {
  const Countings characters = placement.countings & ~countings_of(OffsetUnit::bytes);
  std::size_t most = 0;
  for (std::size_t i = 0; i < counting_count; ++i) {
    if (characters[i]) most = std::max(most, votes_[i]);
  }
  return most;
}

const Placement& SpanPlacer::choose(const StatedDocument& stated,
                                    std::span<const Placement> placements,
                                    const StatedSpan*& culprit) const {
  const std::string_view text = stated.document.text;
  const std::optional<OffsetUnit> usual = unit_ ? unit_ : stated.offsets.usual;
  const Countings preferred =
      usual ? plain_counting_of(*usual)
            : plain_counting_of(OffsetUnit::code_points) | plain_counting_of(OffsetUnit::utf16);
  const bool is_certain = stated.offsets.is_certain;
  const auto support = [&](const Placement& one) {
    return std::tuple(is_certain ? 0 : votes_for(one), has_any(one, preferred),
                      one.misfit == nullptr);
  };
  const Placement* bytes = by_bytes(placements);
  const bool file_counts_bytes = bytes != nullptr && lead_of_bytes_ > 0 && !is_certain;
  const Placement& expected =
      file_counts_bytes ? *bytes : *std::ranges::max_element(placements, {}, support);
  if (expected.misfit == nullptr && (is_certain || file_counts_bytes || placements.size() == 1)) {
    return expected;
  }
  const Placement* best = least_ragged(placements);
  if (expected.misfit != nullptr) {
    const bool has_proof = states_text(stated.spans);
    if (has_proof && best == nullptr && bytes != nullptr && bytes->misfit == nullptr) return *bytes;
    if (!has_proof || best == nullptr) {
      culprit = expected.misfit;
      throw misfit_error(expected, text);
    }
  }
  const auto is_candidate = [&, fewest = best->ragged](const Placement& one) {
    return one.misfit == nullptr && counts_characters(one) && one.ragged == fewest;
  };
  for (const Placement& one : placements) {
    if (is_candidate(one) && support(one) > support(*best)) best = &one;
  }
  for (const Placement& rival : placements) {
    if (!is_candidate(rival) || support(rival) < support(*best)) continue;
    const auto [own, other] = std::ranges::mismatch(best->extents, rival.extents);
    if (own == best->extents.end()) continue;
    culprit = &stated.spans[own - best->extents.begin()];
    throw InputError(
        fmt::format("{} is '{}' or '{}', depending on what its offsets count", name_span(*culprit),
                    printable(own->of(text)), printable(other->of(text))),
        "say what offsets count with --offset-unit code-points or utf16");
  }
  return *best;
}

std::vector<Span> SpanPlacer::join_fragments(const StatedDocument& stated,
                                             std::span<const Extent> extents) {
  const std::string_view text = stated.document.text;
  std::vector<Span> spans;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const StatedSpan& span = stated.spans[i];
    if (span.continues && are_adjacent(text, spans.back().bytes, extents[i])) {
      spans.back().bytes.end = extents[i].end;
      continue;
    }
    if (span.continues) {
      log_.add(warning::span_fragments, "further fragments of a span, each taken as an entity",
               stated.place.file, span.line, extents[i].of(text));
    }
    spans.push_back({extents[i], span.type});
  }
  return spans;
}

void SpanPlacer::count_starts(const StatedDocument& stated, std::span<const Extent> extents) {
  if (unit_ || stated.offsets.is_certain || states_text(stated.spans)) return;
  unproven_ += extents.size();
  for (const Extent extent : extents) {
    if (is_mid_word(stated.document.text, extent.begin) && mid_word_++ == 0) {
      first_mid_word_ = stated.place;
    }
  }
}

void SpanPlacer::check_starts() const {
  constexpr std::size_t enough = 10;
  // Offsets that fall at random start mid-word more often than not, and real spans seldom do.
  if (mid_word_ < enough || 3 * mid_word_ < unproven_) return;
  throw InputError(
      {first_mid_word_.file, first_mid_word_.line},
      fmt::format("{} of {} spans start in the middle of a word, the first of them here", mid_word_,
                  unproven_),
      "offsets must count the text's characters from 0, and not its tokens; if they "
      "do, add --offset-unit code-points");
}

void SpanPlacer::place(std::vector<StatedDocument> batch, std::vector<Document>& documents) {
  std::vector<std::vector<Placement>> placements(batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (batch[i].spans.empty()) continue;
    placements[i] = placements_of(batch[i].document.text, batch[i].spans, unit_);
    vote(batch[i], placements[i]);
    for (const StatedSpan& span : batch[i].spans) tags_.add_type(span.type);
  }
  for (std::size_t i = 0; i < batch.size(); ++i) {
    StatedDocument& stated = batch[i];
    Document& document = stated.document;
    const StatedSpan* culprit = nullptr;
    try {
      if (document.tokens.empty()) document.spans.emplace();
      if (!stated.spans.empty()) {
        const Placement& chosen = choose(stated, placements[i], culprit);
        count_starts(stated, chosen.extents);
        document.spans = tags_.join(document.text, join_fragments(stated, chosen.extents));
      }
      documents.push_back(std::move(document));
    } catch (const InputError& fault) {
      if (culprit->line == 0) {
        log_.add_fault(fault, stated.place);
      } else {
        log_.add_fault({{stated.place.file, culprit->line}, fault.what()}, stated.place.number);
      }
    }
  }
  check_starts();
}

}  // namespace suitei::crf
