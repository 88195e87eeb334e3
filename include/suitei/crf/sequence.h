#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/document.h"

namespace suitei::crf {

/// A list of byte strings for each token, stored flat.
class TokenTexts {
 public:
  [[nodiscard]] std::size_t count(std::size_t token) const {
    return first(token + 1) - first(token);
  }
  [[nodiscard]] std::string_view at(std::size_t token, std::size_t index) const {
    const std::size_t item = first(token) + index;
    const std::size_t begin = item == 0 ? 0 : ends_[item - 1];
    return {bytes_.data() + begin, ends_[item] - begin};
  }
  /// Whether no token has any.
  [[nodiscard]] bool empty() const { return ends_.empty(); }

 private:
  friend class Sequence;

  [[nodiscard]] std::size_t first(std::size_t token) const {
    return token < firsts_.size() ? firsts_[token] : ends_.size();
  }
  void add(std::size_t tokens, std::string_view text) {
    const std::size_t begin = ends_.empty() ? 0 : ends_.back();
    if (tokens == 0 || begin + text.size() >= bytes_.size()) return grow_and_add(tokens, text);
    while (firsts_.size() < tokens) firsts_.push_back(ends_.size());
    if (!text.empty()) std::memcpy(&bytes_[begin], text.data(), text.size());
    ends_.push_back(begin + text.size());
  }
  void grow_and_add(std::size_t tokens, std::string_view text);
  void clear();

  /// The texts, and then room for more.
  std::string bytes_;
  std::vector<std::size_t> ends_;
  std::vector<std::size_t> firsts_;
};

/// One sentence, or any other run of tokens to be labelled. Build it a token at a time:
///
///     sequence.add_token().add_column("東京").add_label("B-LOC");
///
/// Each `add_` and `allow_` call applies to the latest token.
class Sequence {
 public:
  Sequence& add_token() {
    ++size_;
    return *this;
  }

  /// An observation, such as the word, from which a FeatureTemplate makes attributes.
  Sequence& add_column(std::string_view text) {
    columns_.add(size_, text);
    return *this;
  }

  /// A ready-made attribute. Repeats add up. Throws InputError if `value` is not finite.
  Sequence& add_attribute(std::string_view name, double value = 1);

  /// The right label, for training and evaluation. With none it is unknown; with several it is
  /// one of them.
  Sequence& add_label(std::string_view label);

  /// Restricts the token to the labels so named, in training and in tagging.
  Sequence& allow_label(std::string_view label);

  /// How many times the sequence counts in training. Throws InputError unless finite and >= 0.
  void set_weight(double weight);

  /// Where the sequence starts, for messages. `file` must outlive any use of the sequence.
  void set_origin(std::string_view file, std::uint64_t line);

  /// The raw text that the tokens are cut from, for a sequence that has no token yet.
  void set_text(std::string_view text);
  /// A token that is these bytes of the text. Throws InvalidArgument unless they lie in it, after
  /// those of the token before.
  Sequence& add_token(Extent bytes);
  /// As add_label(), for any token after the last that has one.
  void add_label_at(std::size_t token, std::string_view label) { labels_.add(token + 1, label); }
  /// The entities to score against, in place of those that the labels mark.
  void set_spans(std::vector<Span> spans) { spans_ = std::move(spans); }

  /// Empties the sequence and keeps its memory.
  void clear();

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const TokenTexts& columns() const { return columns_; }
  [[nodiscard]] const TokenTexts& attributes() const { return attributes_; }
  [[nodiscard]] double value(std::size_t token, std::size_t attribute) const {
    return has_values() ? values_[attributes_.first(token) + attribute] : 1;
  }
  /// Whether any attribute has a value other than 1.
  [[nodiscard]] bool has_values() const { return !values_.empty(); }
  [[nodiscard]] const TokenTexts& labels() const { return labels_; }
  [[nodiscard]] const TokenTexts& allowed_labels() const { return allowed_labels_; }
  [[nodiscard]] double weight() const { return weight_; }
  [[nodiscard]] std::string_view file() const { return file_; }
  [[nodiscard]] std::uint64_t line() const { return line_; }

  /// Whether every token is a part of text().
  [[nodiscard]] bool has_text() const { return extents_.size() == size_; }
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] Extent extent(std::size_t token) const { return extents_[token]; }
  [[nodiscard]] const std::optional<std::vector<Span>>& spans() const { return spans_; }

  /// A token as it was written: its part of text(), or else its first column, or else nothing.
  [[nodiscard]] std::string_view word(std::size_t token) const {
    if (has_text()) return extents_[token].of(text_);
    return columns_.count(token) > 0 ? columns_.at(token, 0) : std::string_view();
  }
  /// The tokens from `begin` up to `end` as they were written: a slice of text(), or else their
  /// first columns, with spaces where the script has them.
  [[nodiscard]] std::string words(std::size_t begin, std::size_t end) const;

 private:
  std::size_t size_ = 0;
  TokenTexts columns_;
  TokenTexts attributes_;
  std::vector<double> values_;
  TokenTexts labels_;
  TokenTexts allowed_labels_;
  double weight_ = 1;
  std::string_view file_;
  std::uint64_t line_ = 0;
  std::string text_;
  std::vector<Extent> extents_;
  std::optional<std::vector<Span>> spans_;
};

}  // namespace suitei::crf
