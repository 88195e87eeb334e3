#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "crf/corpus/corpus_data.h"
#include "suitei/crf/corpus.h"

namespace suitei::crf {

/// Whether any spans overlap, so that one labelling cannot mark them all.
[[nodiscard]] bool has_overlaps(std::span<const Document> documents);

/// The training data of a nested_model(): for each span, the spans that lost to it.
class NestedSpans {
 public:
  /// A piece of annotated text, and its position in the corpus.
  void add(const Sequence& piece, std::size_t position);

  /// How many generations have a child, and how many tokens one reaches past its parent.
  [[nodiscard]] std::size_t depth() const { return depth_; }
  [[nodiscard]] std::size_t overhang() const { return overhang_; }

  /// Whether that piece has such a span.
  [[nodiscard]] bool has(std::size_t position, Range tokens, std::string_view type) const;

  /// A sequence for each span, with the attributes that its tokens have in `prepared`.
  [[nodiscard]] Corpus corpus(const CorpusData& prepared) const;

 private:
  struct Member {
    Range tokens;
    std::string type;
  };
  struct Family {
    Member parent;
    std::vector<Member> children;
    std::size_t depth;
  };
  struct Piece {
    /// Its tokens have only their columns.
    Sequence words;
    std::vector<Family> families;
  };

  void add_family(const Family& family, const Sequence& words, const EncodedTokens& shard,
                  std::size_t sequence, CorpusData& to) const;

  std::map<std::size_t, Piece> pieces_;
  std::size_t depth_ = 0;
  std::size_t overhang_ = 0;
};

}  // namespace suitei::crf
