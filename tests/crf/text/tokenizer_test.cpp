#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "base/random.h"
#include "crf/text/pieces.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

std::string split_with_bars(std::string_view text, bool normal = false) {
  Sequence sequence;
  sequence.set_text(text);
  unicode_tokenizer()->split(sequence);
  std::string joined;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    joined.append(t > 0 ? "|" : "").append(normal ? sequence.columns().at(t, 0) : sequence.word(t));
  }
  return joined;
}

// Saved models name this tokeniser, so these answers may never change.
TEST(UnicodeTokenizer, SplitsWordsWhereAScriptHasSpacesAndCharactersElsewhere) {
  EXPECT_EQ(split_with_bars("Levi's don't cost $1,200.50..."),
            "Levi|'s|do|n't|cost|$|1,200.50|...");
  EXPECT_EQ(split_with_bars("l'Europe, O'Neil\r\nH&M e-mail"),
            "l|'|Europe|,|O|'|Neil|H|&|M|e|-|mail");
  EXPECT_EQ(split_with_bars("NTTドコモは2010年"), "NTT|ド|コ|モ|は|2010|年");
  EXPECT_EQ(split_with_bars("서울에 ที่นี่ Москва नई दिल्ली"), "서|울|에|ที่|นี่|Москва|नई|दिल्ली");
  EXPECT_EQ(split_with_bars("a👩🏽‍🍳🇯🇵🇫🇷❤️b\u200Bc"),
            "a|👩🏽‍🍳|🇯🇵|🇫🇷|❤️|b|c");
  EXPECT_EQ(split_with_bars("ＮＴＴ ｶﾞ cafe\u0301’s", true), "NTT|ガ|café|'s");
}

TEST(Pieces, TileAnyTextAndKeepItsTokens) {
  constexpr std::array parts{"word", " ",   "Dr. ",    "ends here. ",     "\n\n",
                             "東",   "。",  "e\u0301", "👩🏽‍🍳", "\xFF",
                             "\x80", "\r\n"};
  Random random(1);
  for (int round = 0; round < 40; ++round) {
    // Each text has only some kinds of place to cut.
    std::vector<std::string> used{" "};
    for (const char* part : parts) {
      if (random.below(3) == 0) used.emplace_back(part);
    }
    Document document;
    while (document.text.size() < 3 * piece_bytes) document.text += used[random.below(used.size())];
    std::string text;
    std::string tokens;
    Sequence piece;
    for (Pieces pieces(document, *unicode_tokenizer()); !pieces.done();) {
      pieces.next(piece);
      ASSERT_LE(piece.text().size(), piece_bytes);
      text += piece.text();
      for (std::size_t t = 0; t < piece.size(); ++t)
        tokens.append(tokens.empty() ? "" : "|").append(piece.word(t));
    }
    EXPECT_TRUE(text == document.text) << round;
    EXPECT_TRUE(tokens == split_with_bars(document.text)) << round;
  }
}

TEST(Pieces, EndWithASentence) {
  std::string text;
  while (text.size() < 2 * piece_bytes) text += "We met Dr. Watt at the station. ";
  EXPECT_THAT(text.substr(0, first_piece_size(text)), testing::EndsWith("station. "));
}

}  // namespace
}  // namespace suitei::crf
