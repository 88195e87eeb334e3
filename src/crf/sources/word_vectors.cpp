#include "crf/sources/word_vectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "crf/features/word_forms.h"
#include "crf/text/unicode.h"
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

/// word2vec's first line gives the number of words and of dimensions.
bool is_vector_header(std::string_view line) {
  return take_count(line) && take_count(line = trim_start(line)) && line.empty();
}

}  // namespace

WordVectors::WordVectors(const std::filesystem::path& path, std::string_view encoding,
                         std::size_t most_rows) {
  io::TextReader reader(path, encoding);
  std::vector<double> numbers;
  std::string buffer;
  for (io::TextBlock block; distinct_rows_.size() < most_rows && reader.read(block);) {
    Location line{reader.name(), block.first_line};
    for (std::string_view rest = block.text; !rest.empty() && distinct_rows_.size() < most_rows;
         ++line.line) {
      std::string_view word = line.excerpt = trim_end(take_line(rest));
      if (word.empty() || (dimensions_ == 0 && is_vector_header(word))) continue;
      take_last_numbers(word, dimensions_ > 0 ? dimensions_ : limits::vector_dimensions + 1,
                        numbers);
      if (numbers.size() > limits::vector_dimensions) {
        throw InputError(
            line, fmt::format("the vector has more than {} numbers", limits::vector_dimensions));
      }
      if (numbers.size() < std::max<std::size_t>(dimensions_, 1)) {
        throw InputError(line,
                         fmt::format("expected a word and {}numbers",
                                     dimensions_ > 0 ? fmt::format("{} ", dimensions_) : ""),
                         "give word2vec or GloVe vectors as text");
      }
      dimensions_ = numbers.size();
      add(normalized(word, buffer), numbers);
    }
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

void WordVectors::write_rows(const Sequence& sequence, float* rows, std::size_t stride) const {
  const std::size_t dimensions = dimensions_;
  std::string buffer;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    if (sequence.columns().count(t) == 0) continue;
    const std::string_view word = composed_word(sequence.columns().at(t, 0), buffer);
    std::uint32_t id = words_.find(word);
    if (id == StringIndex::absent) id = words_.find(folded(word));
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
