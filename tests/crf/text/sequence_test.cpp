#include "suitei/crf/sequence.h"

#include <gtest/gtest.h>

namespace suitei::crf {
namespace {

TEST(Sequence, TakesAColumnFromItsOwnTexts) {
  const std::string word(40, 'w');
  Sequence sequence;
  sequence.add_token().add_column(word);
  for (std::size_t column = 1; column < 30; ++column) {
    sequence.add_column(sequence.word(0));
    ASSERT_EQ(sequence.columns().at(0, column), word);
  }
}

TEST(Sequence, GivesTheValue1ToAttributesBeforeTheFirstThatHasAnother) {
  Sequence sequence;
  sequence.add_token().add_attribute("a").add_token().add_attribute("b", 1);
  EXPECT_FALSE(sequence.has_values());
  sequence.add_attribute("c", 0.5).add_attribute("d");
  EXPECT_EQ(sequence.value(0, 0), 1);
  EXPECT_EQ(sequence.value(1, 0), 1);
  EXPECT_EQ(sequence.value(1, 1), 0.5);
  EXPECT_EQ(sequence.value(1, 2), 1);
}

}  // namespace
}  // namespace suitei::crf
