#include "suitei/crf/sequence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "crf/text/words.h"
#include "suitei/error.h"

namespace suitei::crf {

void TokenTexts::grow_and_add(std::size_t tokens, std::string_view text) {
  if (tokens == 0) throw InvalidArgument("the sequence has no token yet", "call add_token() first");
  while (firsts_.size() < tokens) firsts_.push_back(ends_.size());
  // `text` may be one of these texts, which a string's own append allows for.
  bytes_.resize(ends_.empty() ? 0 : ends_.back());
  bytes_ += text;
  ends_.push_back(bytes_.size());
  bytes_.resize(std::max(bytes_.size() + bytes_.size() / 2, std::string().capacity()));
}

void TokenTexts::clear() {
  ends_.clear();
  firsts_.clear();
}

Sequence& Sequence::add_attribute(std::string_view name, double value) {
  if (!std::isfinite(value)) {
    throw InputError(fmt::format("attribute '{}' has the value {}, which is not a finite number",
                                 printable(name), value));
  }
  attributes_.add(size_, name);
  if (value == 1 && !has_values()) return *this;
  if (!has_values()) values_.assign(attributes_.ends_.size() - 1, 1);
  values_.push_back(value);
  return *this;
}

Sequence& Sequence::add_label(std::string_view label) {
  labels_.add(size_, label);
  return *this;
}

Sequence& Sequence::allow_label(std::string_view label) {
  allowed_labels_.add(size_, label);
  return *this;
}

void Sequence::set_weight(double weight) {
  if (!std::isfinite(weight) || weight < 0) {
    throw InputError(
        fmt::format("a sequence's weight must be finite and not negative, not {}", weight));
  }
  weight_ = weight;
}

void Sequence::set_origin(std::string_view file, std::uint64_t line) {
  file_ = file;
  line_ = line;
}

void Sequence::set_text(std::string_view text) {
  if (!empty()) throw InvalidArgument("a sequence's text must be set before its tokens");
  text_ = text;
}

Sequence& Sequence::add_token(Extent bytes) {
  if (!has_text() || bytes.begin > bytes.end || bytes.end > text_.size() ||
      (!empty() && bytes.begin < extents_.back().end)) {
    throw InvalidArgument(fmt::format("bytes {} to {} are no part of the text after the last token",
                                      bytes.begin, bytes.end));
  }
  extents_.push_back(bytes);
  return add_token();
}

std::string Sequence::words(std::size_t begin, std::size_t end) const {
  if (begin >= end) return {};
  if (!has_text()) return join_words(*this, {begin, end});
  return std::string(Extent{extents_[begin].begin, extents_[end - 1].end}.of(text_));
}

void Sequence::clear() {
  text_.clear();
  extents_.clear();
  spans_.reset();
  size_ = 0;
  for (TokenTexts* texts : {&columns_, &attributes_, &labels_, &allowed_labels_}) texts->clear();
  values_.clear();
  weight_ = 1;
  set_origin({}, 0);
}

}  // namespace suitei::crf
