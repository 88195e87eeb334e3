#pragma once

#include <memory>
#include <string>
#include <vector>

#include "crf/analyser/user_dictionary.h"
#include "crf/segment/tables.h"
#include "crf/text/tokenizer.h"
#include "io/container/container.h"

namespace suitei::crf {

/// Finds words with the compiled boundary CRF of tables.h.
class Segmenter final : public Tokenizer {
 public:
  explicit Segmenter(const io::Container& container);

  [[nodiscard]] std::string_view name() const override { return "segmenter-1"; }
  void split(Sequence& sequence) const override;
  void save(io::ContainerWriter& writer) const override;
  [[nodiscard]] bool finds_words() const override { return true; }

  /// A word's coarse or fine tags in the dictionary, as one text; "?" if it is not there.
  [[nodiscard]] std::string_view dictionary_tags(std::string_view word, bool fine) const;
  /// Replaces `words` by the bytes of each word.
  void find_words(std::string_view text, std::vector<Extent>& words) const;
  /// As dictionary_entry().
  [[nodiscard]] std::string entry(std::string_view word, std::string_view label) const;
  [[nodiscard]] std::size_t width() const { return width_; }

  std::shared_ptr<const UserDictionary> user_dictionary;
  /// The labels that its rows refer to.
  std::vector<std::string> user_labels;

 private:
  struct Work;

  [[nodiscard]] boundary::Node node(std::size_t slot) const {
    return {nodes_[2 * slot], nodes_[2 * slot + 1]};
  }
  /// The number of the node with this key, or 0.
  [[nodiscard]] std::size_t find(std::uint64_t key) const;
  [[nodiscard]] boundary::Node find_word(std::string_view word) const;
  void score(Work& work) const;
  static void part_at_spaces(Work& work);
  void decode(Work& work) const;

  io::Blob storage_;
  std::span<const std::uint64_t> nodes_;
  std::span<const std::int16_t> rows_, script_rows_, word_rows_, transitions_;
  std::span<const char> fields_;
  std::span<const std::uint32_t> kind_tags_;
  std::vector<std::string> tags_;
  std::size_t width_;
  /// Tells this dictionary from any other that the process has opened.
  std::uint64_t serial_ = 0;
};

}  // namespace suitei::crf
