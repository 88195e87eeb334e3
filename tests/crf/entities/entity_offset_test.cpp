#include "crf/entities/entity_offset.h"

#include <gtest/gtest.h>

#include <string>

#include "crf/corpus/prepare.h"

namespace suitei::crf {
namespace {

// One word is a name six times in seven, and another once in seven: log odds of 1.8 and -1.8. The
// best F1 comes from taking the first and leaving the second.
TEST(EntityOffset, MovesOnlyAsFarAsTheHeldOutEntitiesAsk) {
  Corpus corpus;
  for (int i = 0; i < 420; ++i) {
    Sequence sequence;
    const bool is_likely = i % 2 == 0;
    sequence.add_token().add_column(is_likely ? "Zed" : "may");
    sequence.add_label((i % 7 == 0) != is_likely ? "B-PER" : "O");
    for (const char* word : {"is", "on", "page"})
      sequence.add_token().add_column(word).add_label("O");
    corpus.add(sequence.add_token().add_column(std::to_string(i)).add_label("O"));
  }
  const PreparedCorpus prepared(corpus);
  TrainOptions options;
  options.c2 = 0.5;
  options.tolerance = 1e-3;
  const TrainResult fit = train(prepared.corpus(), options);
  HeldOutFits fits(prepared.data(), fit, options);
  EXPECT_EQ(best_offset_change(fits), 0);
  fits.change_weights(entity_offsets(fit.model, 2.5));
  EXPECT_EQ(best_offset_change(fits), -1.5);
  fits.change_weights(entity_offsets(fit.model, -5));
  EXPECT_EQ(best_offset_change(fits), 1.5);
}

}  // namespace
}  // namespace suitei::crf
