#pragma once

#include "crf/corpus/corpus_data.h"

namespace suitei::crf {

/// Rewrites BIO labels as BIOES, which lets a model learn how entities end: B-X becomes S-X and I-X
/// becomes E-X unless I-X follows. Returns false, and does nothing, if the labels are of another
/// kind. With `expected`, labels that mark no entity at all count as BIO.
bool hide_ends(CorpusData& corpus, bool expected);

}  // namespace suitei::crf
