#include "crf/sources/word_vectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/text.h"
#include "crf/features/word_forms.h"
#include "crf/sources/word_table.h"
#include "crf/text/unicode.h"
#include "io/bytes/signature.h"
#include "io/container/container.h"
#include "io/text/scanning.h"
#include "io/text/text_reader.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

/// Each vector has this length, so that it weighs as much as a few ordinary attributes.
constexpr double vector_length = 2;

/// Takes numbers from the end of a line, at most `most`, since a word may itself hold a space.
void take_last_numbers(std::string_view& line, std::size_t most, std::vector<double>& numbers) {
  numbers.clear();
  while (numbers.size() < most) {
    std::size_t begin = line.size();
    while (begin > 0 && !is_space(line[begin - 1])) --begin;
    std::string_view field = line.substr(begin);
    const std::optional<double> number = take_number(field);
    if (begin == 0 || !number || !field.empty() || !std::isfinite(*number)) break;
    numbers.push_back(*number);
    line = trim_end(line.substr(0, begin));
  }
  std::ranges::reverse(numbers);
}

/// word2vec cuts a long word at a count of bytes, which may fall inside its last character.
bool ends_in_cut_character(std::string_view word) {
  const std::string_view rest = word.substr(valid_utf8_prefix(word));
  return !rest.empty() && rest.size() <= 3 && static_cast<unsigned char>(rest[0]) >= 0xC2 &&
         std::ranges::all_of(rest.substr(1), is_continuation);
}

/// The rows of word2vec or GloVe text, one at a time. Throws InputError for a malformed file.
class VectorReader {
 public:
  VectorReader(const std::filesystem::path& path, std::string_view encoding)
      : reader_(path, encoding), takes_any_bytes_(ascii_lower(encoding) == "bytes") {
    reader_.leave_checks_to_caller();
    line_.file = reader_.name();
  }

  [[nodiscard]] const std::string& name() const { return reader_.name(); }

  /// Returns false at the end. `word` is valid until the next call.
  bool read(std::string_view& word, std::vector<double>& numbers) {
    while (next_line()) {
      word = line_.excerpt;
      if (word.empty() || (dimensions_ == 0 && take_header())) continue;
      take_last_numbers(word, dimensions_ > 0 ? dimensions_ : limits::vector_dimensions + 1,
                        numbers);
      check_width(word, numbers.size());
      dimensions_ = numbers.size();
      if (stated_rows_ == rows_++) refuse_row_count("more");
      if (!takes_any_bytes_ && ends_in_cut_character(word)) continue;
      reader_.check(word, line_.line);
      return true;
    }
    if (stated_rows_ && rows_ < *stated_rows_) refuse_row_count(std::to_string(rows_));
    return false;
  }

 private:
  bool next_line() {
    if (rest_.empty() && reader_.read(block_)) rest_ = block_.text;
    if (rest_.empty()) return false;
    line_.excerpt = trim_end(take_line(rest_));
    ++line_.line;
    return true;
  }

  /// word2vec's first line gives the number of words and of dimensions.
  bool take_header() {
    std::string_view text = trim_start(line_.excerpt);
    const std::optional<std::size_t> rows = take_count(text);
    const std::optional<std::size_t> width = take_count(text = trim_start(text));
    if (!rows || width.value_or(0) == 0 || !text.empty()) return false;
    check_limit(*width);
    stated_rows_ = rows;
    dimensions_ = *width;
    return true;
  }

  void check_limit(std::size_t width) const {
    if (width <= limits::vector_dimensions) return;
    throw InputError(line_,
                     fmt::format("the vector has more than {} numbers", limits::vector_dimensions));
  }

  /// A number at the end of the word is one too many, unless a tab shows where the word ends.
  void check_width(std::string_view word, std::size_t width) const {
    check_limit(width);
    const bool is_set_apart =
        !contains(word, '\t') && line_.excerpt.substr(word.size()).starts_with('\t');
    std::vector<double> surplus;
    if (!is_set_apart) take_last_numbers(word, limits::vector_dimensions, surplus);
    if (width >= std::max<std::size_t>(dimensions_, 1) && surplus.empty()) return;
    if (rows_ == 0) refuse_binary();
    reader_.check(line_.excerpt, line_.line);
    throw InputError(line_,
                     dimensions_ == 0 ? "expected a word and numbers"
                                      : fmt::format("expected a word and {} numbers, but found {}",
                                                    dimensions_, width + surplus.size()),
                     "give word2vec or GloVe vectors as text, all of one width");
  }

  /// The bytes of floats show as control characters, or as bytes that are not UTF-8.
  void refuse_binary() const {
    const auto is_control = [](char c) {
      return static_cast<unsigned char>(c) < ' ' && c != '\t' && c != '\n';
    };
    const std::string_view text = block_.text;
    const bool has_controls = std::ranges::any_of(text, is_control);
    if (has_controls) io::refuse_known_binary(text, name());
    const bool is_fasttext = text.starts_with("\xBA\x16\x4F\x2F");
    if (!is_fasttext && (!stated_rows_ || (!has_controls && !has_stray_bytes_after_word()))) return;
    throw InputError(
        {name()},
        fmt::format("this is {}'s binary format, not text", is_fasttext ? "fastText" : "word2vec"),
        "give the vectors as text: fastText's .vec file, or what gensim's "
        "save_word2vec_format writes with binary=False");
  }

  [[nodiscard]] bool has_stray_bytes_after_word() const {
    std::string_view values = line_.excerpt;
    take_until(values, ' ');
    return valid_utf8_prefix(values) < values.size();
  }

  [[noreturn]] void refuse_row_count(const std::string& found) const {
    throw InputError(
        {name(), line_.line},
        fmt::format("the first line says {} vectors, but the file has {}", *stated_rows_, found),
        "copy the file again; or if you changed its rows on purpose, remove its first line");
  }

  io::TextReader reader_;
  bool takes_any_bytes_;
  io::TextBlock block_;
  std::string_view rest_;
  Location line_;
  std::size_t dimensions_ = 0;
  std::size_t rows_ = 0;
  std::optional<std::size_t> stated_rows_;
};

}  // namespace

WordVectors::WordVectors(const std::filesystem::path& path, std::string_view encoding,
                         std::size_t most_rows) {
  VectorReader reader(path, encoding);
  file_name_ = reader.name();
  std::vector<double> numbers;
  std::string buffer;
  for (std::string_view word; distinct_rows_.size() < most_rows && reader.read(word, numbers);) {
    dimensions_ = numbers.size();
    add(normalized(word, buffer), numbers);
  }
  if (own_rows_.empty()) throw InputError({reader.name()}, "the file has no vectors");
  words_ = own_words_.index();
  rows_ = own_rows_;
  codes_ = distinct_rows_.index().bytes;
}

void WordVectors::add(std::string_view word, std::span<const double> vector) {
  const double largest =
      std::abs(std::ranges::max(vector, {}, [](double x) { return std::abs(x); }));
  if (largest == 0 || own_words_.intern(word) < own_rows_.size()) return;
  std::string codes;
  for (const double x : vector) codes += static_cast<char>(std::lround(x / largest * 127));
  own_rows_.push_back(distinct_rows_.intern(codes));
}

WordVectors::WordVectors(const io::Container& container)
    : dimensions_(container.count("vectors.dimensions", limits::vector_dimensions)),
      words_{container.array<char>("vectors.words.bytes"),
             container.array<std::uint64_t>("vectors.words.starts"),
             container.array<std::uint64_t>("vectors.words.slots")},
      rows_(container.array<std::uint32_t>("vectors.rows")),
      codes_(container.array<char>("vectors.codes")),
      file_(container.blob()) {
  container.require(
      dimensions_ > 0 && words_.is_valid() && rows_.size() == words_.size() &&
          std::ranges::all_of(rows_,
                              [&](std::size_t row) { return row < codes_.size() / dimensions_; }),
      "vectors");
}

void WordVectors::save(io::ContainerWriter& writer) const {
  writer.set("vectors.dimensions", static_cast<double>(dimensions_));
  writer.add("vectors.words.bytes", words_.bytes);
  writer.add("vectors.words.starts", words_.starts);
  writer.add("vectors.words.slots", words_.slots);
  writer.add("vectors.rows", rows_);
  writer.add("vectors.codes", codes_);
}

std::string WordVectors::dense_attribute(std::size_t column) const {
  return column < dimensions_ ? fmt::format("vector[{}]", column) : "vector[known]";
}

std::uint32_t WordVectors::find(std::string_view word) const {
  const std::uint32_t id = words_.find(word);
  return id != StringIndex::absent ? id : words_.find(folded(word));
}

void WordVectors::review(const TrainingText& text, std::vector<Warning>& warnings) const {
  review_known_words(
      file_name_, text, [&](std::string_view word) { return find(word) != StringIndex::absent; },
      warnings);
}

void WordVectors::write_rows(const Sequence& sequence, float* rows, std::size_t stride) const {
  const std::size_t dimensions = dimensions_;
  std::string buffer;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    if (sequence.columns().count(t) == 0) continue;
    const std::uint32_t id = find(composed_word(sequence.columns().at(t, 0), buffer));
    if (id == StringIndex::absent) continue;
    const auto* codes = reinterpret_cast<const std::int8_t*>(&codes_[rows_[id] * dimensions]);
    int square = 0;
    for (std::size_t d = 0; d < dimensions; ++d) square += codes[d] * codes[d];
    const auto scale = static_cast<float>(vector_length / std::sqrt(std::max(square, 1)));
    float* const row = rows + t * stride;
    for (std::size_t d = 0; d < dimensions; ++d) row[d] = scale * static_cast<float>(codes[d]);
    row[dimensions] = 1;
  }
}

}  // namespace suitei::crf
