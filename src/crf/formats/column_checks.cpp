#include "crf/formats/column_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "crf/formats/line_parser.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

constexpr std::string_view unless_meant = "; if the file is as you meant it, add --format columns";

/// How often each value of a column occurs.
using ValueCounts = std::map<std::string_view, std::size_t>;

bool begins_entity(std::string_view value) { return value.size() > 2 && value.starts_with("B-"); }
bool continues_entity(std::string_view value) {
  return value.size() > 2 && value.starts_with("I-");
}

bool are_bio_tags(const ValueCounts& column) {
  const auto is_tag = [](std::string_view value) {
    return value == "O" || begins_entity(value) || continues_entity(value);
  };
  return column.size() > 1 && std::ranges::all_of(column | std::views::keys, is_tag);
}

/// Words are many, and by Zipf's law most of them occur once; labels are few.
bool are_words(const ValueCounts& last, const ValueCounts& first) {
  const auto once = static_cast<std::size_t>(std::ranges::count(last | std::views::values, 1));
  return first.size() > 1 && last.size() >= 15 && last.size() >= 2 * first.size() &&
         2 * once > last.size();
}

bool seem_swapped(const ValueCounts& first, const ValueCounts& last) {
  return are_words(last, first) || (are_bio_tags(first) && !are_bio_tags(last));
}

/// Whether there are many values, all numbers and some not whole.
bool are_measurements(const ValueCounts& column) {
  const auto is_number = [](std::string_view value) { return take_number(value) && value.empty(); };
  const auto has_point = [](std::string_view value) { return contains(value, '.'); };
  return column.size() >= 15 && std::ranges::all_of(column | std::views::keys, is_number) &&
         std::ranges::any_of(column | std::views::keys, has_point);
}

/// Sequences of one token may be meant, but not if one continues an entity, or if longer runs of
/// blank lines show where the sentences end.
bool is_double_spaced(std::span<const Location> lines, const ValueCounts& labels) {
  std::map<std::uint64_t, std::size_t> steps;
  for (std::size_t i = 1; i < lines.size(); ++i) ++steps[lines[i].line - lines[i - 1].line];
  if (lines.size() < 5 || steps.begin()->first != 2) return false;
  const bool has_sentence_ends = steps.size() > 1 && 2 * steps.begin()->second > lines.size();
  return has_sentence_ends || std::ranges::any_of(labels | std::views::keys, continues_entity);
}

}  // namespace

void refuse_mislaid_columns(std::span<const Location> lines, bool tabs) {
  ValueCounts first;
  ValueCounts last;
  Fields fields;
  for (const Location& line : lines) {
    (tabs ? split_at_tabs : split_at_spaces)(line.excerpt, fields);
    if (fields.size() < 2) continue;
    ++first[fields.front()];
    ++last[fields.back()];
  }
  const auto refuse = [&](const std::string& message, std::string_view hint) {
    throw InputError(lines.front(), message, std::string(hint).append(unless_meant));
  };
  if (are_measurements(last)) {
    refuse("the last column holds measurements, not labels",
           "put a label last; to predict a number, use `suitei regress`");
  }
  if (seem_swapped(first, last)) {
    refuse(fmt::format("the columns seem to be swapped: the first has {} different values, and the "
                       "last, which should hold the labels, has {}",
                       first.size(), last.size()),
           "put the word first and its label last");
  }
  if (is_double_spaced(lines, last)) {
    refuse("a blank line follows every token, so no context could be learnt",
           "put blank lines only between sequences");
  }
}

void refuse_mislaid_labels(std::span<const Sequence> sequences) {
  constexpr std::size_t enough = 1000;
  ValueCounts words;
  ValueCounts labels;
  std::size_t sampled = 0;
  for (const Sequence& sequence : sequences) {
    for (std::size_t t = 0; t < sequence.size() && sampled < enough; ++t) {
      if (sequence.columns().count(t) == 0 || sequence.labels().count(t) != 1) continue;
      ++words[sequence.columns().at(t, 0)];
      ++labels[sequence.labels().at(t, 0)];
      ++sampled;
    }
  }
  const std::string if_meant = "; if they are as you meant them, name a template, such as builtin";
  if (are_measurements(labels)) {
    throw InputError("the labels are measurements",
                     "to predict a number, use regression" + if_meant);
  }
  if (seem_swapped(words, labels)) {
    throw InputError(
        fmt::format("the words and the labels seem to be swapped: {} tokens have {} different "
                    "words, and {} different labels",
                    sampled, words.size(), labels.size()),
        "give the words as X, and their labels as y" + if_meant);
  }
}

}  // namespace suitei::crf
