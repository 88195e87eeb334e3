#include <algorithm>

#include "crf/analyser/lattice_analyser.h"
#include "crf/features/resources.h"
#include "crf/model/model_data.h"
#include "crf/model/user_names.h"
#include "crf/segment/boundary_model.h"
#include "crf/segment/sources.h"
#include "crf/text/pieces.h"
#include "io/bytes/byte_source.h"
#include "suitei/crf/segment.h"
#include "suitei/crf/warnings.h"

namespace suitei::crf {
namespace {

const Segmenter* segmenter_of(const Model& model) {
  return crf::segmenter_of(model.feature_template().resources());
}

const LatticeAnalyser* lattice_of(const Model& model) {
  return lattice_analyser_of(model.feature_template().resources());
}

Resources fit_segmenter(const SegmentedText& text, const TrainOptions& options) {
  KnownWords known;
  StringTable corpus_words;
  std::string buffer;
  for (const Sequence& sentence : text.sentences) {
    for (std::size_t t = 0; !text.lexicons.empty() && t < sentence.size(); ++t)
      corpus_words.intern(word_column(sentence.word(t), buffer));
  }
  for (const std::string& path : text.lexicons) {
    bool has_match = false;
    const auto add = [&](const DictionaryEntry& entry) {
      known.add_entry(entry);
      has_match =
          has_match || corpus_words.find(word_column(entry.word, buffer)) != StringIndex::absent;
    };
    read_dictionary(path, text.lexicon_encoding, add, text.on_warning);
    if (has_match || !text.on_warning) continue;
    text.on_warning(warning::no_matches(
        path +
        ": none of its words is in the training data, so nothing is learnt from it; check its "
        "layout and encoding"));
  }
  const Model model = boundary::fit(text.sentences, known, options);
  const io::Container tables(io::Blob::hold(boundary::compile(model, known), "segmenter"));
  Resources resources;
  resources.tokenizer = std::make_shared<Segmenter>(tables);
  open_dictionary_tags(tables, resources);
  return resources;
}

/// The words as Segmenter::split() would give them, with their labels.
void copy_as_split(const Sequence& sentence, Sequence& words) {
  words.set_origin(sentence.file(), sentence.line());
  words.set_weight(sentence.weight());
  std::string buffer;
  for (std::size_t t = 0; t < sentence.size(); ++t) {
    if (sentence.word(t).find_first_not_of(" \t") == std::string_view::npos) continue;
    words.add_token().add_column(word_column(sentence.word(t), buffer));
    for (std::size_t i = 0; i < sentence.labels().count(t) && !is_stretch(sentence, t); ++i)
      words.add_label(sentence.labels().at(t, i));
  }
}

}  // namespace

void SegmentedText::read(std::span<const std::filesystem::path> paths, const ReadOptions& options) {
  for (const std::filesystem::path& path : paths) {
    SequenceReader reader(path, options);
    const std::size_t before = sentences.size();
    for (SequenceBatch batch; reader.read(batch);) {
      for (const Sequence& sentence : batch.sequences())
        sentences.emplace_back(sentence).set_origin({}, 0);
    }
    if (sentences.size() == before)
      throw InputError({io::display_name(path)}, "the file has no tokens");
  }
}

Corpus learn_segmentation(const SegmentedText& text, const TrainOptions& options) {
  if (std::ranges::all_of(text.sentences,
                          [](const Sequence& sentence) { return sentence.columns().empty(); })) {
    throw InputError("there are no words to learn the boundaries of",
                     "give columns, CoNLL-U or MeCab's format");
  }
  Corpus corpus(FeatureTemplate().with_resources(fit_segmenter(text, options)));
  std::vector<Sequence> words(text.sentences.size());
  for (std::size_t i = 0; i < words.size(); ++i) copy_as_split(text.sentences[i], words[i]);
  corpus.add(words, options.threads);
  return corpus;
}

Model with_user_dictionary(const Model& analyser, const std::filesystem::path& path,
                           std::string_view encoding,
                           const std::function<void(const Warning&)>& on_warning) {
  ModelData data = analyser.data();
  Resources resources = data.features.resources();
  if (!resources.splitter().finds_words()) {
    if (analyser.marks_entities()) return with_user_names(analyser, path, encoding, on_warning);
    throw InvalidArgument(
        "a user dictionary needs a MeCab dictionary, or a model that marks entities or was trained "
        "with --segment");
  }
  auto words = std::make_shared<UserDictionary>(path, encoding, analyser.labels(), on_warning);
  if (const LatticeAnalyser* lattice = lattice_of(analyser)) {
    resources.tokenizer = lattice->with(std::move(words));
  } else {
    const auto segmenter = std::make_shared<Segmenter>(*segmenter_of(analyser));
    segmenter->user_dictionary = std::move(words);
    segmenter->user_labels = analyser.labels();
    resources.tokenizer = segmenter;
  }
  data.features = data.features.with_resources(std::move(resources));
  return seal(std::move(data));
}

void split_words(const Model& model, std::string_view text, std::vector<Extent>& words) {
  const Tokenizer& tokenizer = model.feature_template().resources().splitter();
  thread_local std::vector<Extent> found;
  for (std::size_t done = 0, size = 0; done < text.size(); done += size) {
    size = first_piece_size(text.substr(done), tokenizer);
    if (const LatticeAnalyser* lattice = lattice_of(model)) {
      found = lattice->analyse(text.substr(done, size), {.confidence = false}).tokens;
    } else if (const Segmenter* segmenter = segmenter_of(model)) {
      segmenter->find_words(text.substr(done, size), found);
    } else {
      found = token_extents(text.substr(done, size), tokenizer);
    }
    for (const auto [begin, end] : found) words.push_back({done + begin, done + end});
  }
}

std::string dictionary_entry(const Model& model, std::string_view word, std::string_view label) {
  if (const LatticeAnalyser* lattice = lattice_of(model))
    return std::string(lattice->fields(word, label));
  const Segmenter* segmenter = segmenter_of(model);
  return segmenter == nullptr ? "" : segmenter->entry(word, label);
}

std::size_t dictionary_width(const Model& model) {
  if (const LatticeAnalyser* lattice = lattice_of(model)) return lattice->layout().width;
  const Segmenter* segmenter = segmenter_of(model);
  return segmenter == nullptr ? 0 : segmenter->width();
}

void WordScores::add(const Tagger& tagger, std::span<const Sequence> sequences, int threads) {
  std::vector<Document> documents(sequences.size());
  std::vector<std::vector<Extent>> gold(sequences.size());
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    std::string& text = documents[i].text;
    for (std::size_t t = 0; t < sequences[i].size(); ++t) {
      const std::size_t begin = text.size();
      gold[i].push_back({begin, text.append(sequences[i].word(t)).size()});
    }
  }
  const std::vector<DocumentPrediction> analyses = tagger.tag_text(documents, threads);
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    const DocumentPrediction& found = analyses[i];
    words.predicted += found.tokens.size();
    for (std::size_t t = 0; t < gold[i].size(); ++t) {
      // The spaces of a corpus that lists them are no words of an analysis.
      if (sequences[i].word(t).find_first_not_of(" \t") == std::string_view::npos) continue;
      ++words.gold;
      const auto match = std::ranges::lower_bound(found.tokens, gold[i][t]);
      if (match == found.tokens.end() || *match != gold[i][t]) continue;
      ++words.correct;
      const TokenTexts& labels = sequences[i].labels();
      if (labels.count(t) == 1 &&
          labels.at(t, 0) == tagger.model().labels()[found.labels[match - found.tokens.begin()]])
        ++tagged_words.correct;
    }
  }
  tagged_words.predicted = words.predicted;
  tagged_words.gold = words.gold;
}

}  // namespace suitei::crf
