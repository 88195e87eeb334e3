#include <unistd.h>

#include <fstream>
#include <string>
#include <vector>

#include "suitei/crf/segment.h"
#include "targets.h"

namespace suitei::fuzz {
namespace {

constexpr std::string_view analysed_corpus =
    "東京\t名詞,地名\nへ\t助詞,*\nEOS\nｶﾞｽ\t名詞,一般\nだ\t判定詞\nEOS\n";

crf::Model analyser_of(std::string_view corpus, std::vector<std::string> lexicons) {
  crf::SegmentedText text{{}, std::move(lexicons)};
  crf::ReadOptions reading;
  reading.format = crf::parse_format("mecab");
  text.read(std::vector{as_file(corpus)}, reading);
  crf::TrainOptions options;
  options.threads = 1;
  options.max_iterations = 3;
  return crf::train(crf::learn_segmentation(text, options), options).model;
}

/// The words must lie in order, and hold every byte that is no space.
void analyse(const crf::Model& model, std::string_view text) {
  const crf::DocumentPrediction tagged = crf::Tagger(model).tag_text(text, {.entries = true});
  std::size_t done = 0;
  for (std::size_t t = 0; t < tagged.tokens.size(); ++t) {
    const crf::Extent word = tagged.tokens[t];
    expect(done <= word.begin && word.begin < word.end && word.end <= text.size(),
           "words are in order");
    for (; done < word.begin; ++done)
      expect(static_cast<unsigned char>(text[done]) <= ' ', "only spaces are skipped");
    done = word.end;
    expect(tagged.entries.size() == tagged.tokens.size(), "each word has an entry");
  }
}

void run_analysed_corpus(std::string_view input) { analyse(analyser_of(input, {}), input); }

void run_dictionary(std::string_view input) {
  // The name says that it is MeCab's format.
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("suitei-fuzz-" + std::to_string(getpid()) + ".csv");
  std::ofstream(path, std::ios::binary) << input;
  const std::shared_ptr<void> remover(nullptr, [&](void*) { std::filesystem::remove(path); });
  analyse(crf::with_user_dictionary(analyser_of(analysed_corpus, {path}), path), input);
}

/// The first byte chooses the file's name, on which the layout partly depends.
void run_word_list(std::string_view input) {
  const std::string ending = take_choice(input, 2) == 0 ? ".txt" : ".csv";
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("suitei-list-" + std::to_string(getpid()) + ending);
  std::ofstream(path, std::ios::binary) << input;
  const std::shared_ptr<void> remover(nullptr, [&](void*) { std::filesystem::remove(path); });
  crf::Corpus corpus(crf::FeatureTemplate().with({.lexicon = {path}}));
  crf::Sequence words;
  words.add_token().add_column("Kyoto").add_label("B-X").add_token().add_column("へ").add_label(
      "O");
  corpus.add(words);
  static_cast<void>(crf::Model::from_bytes(crf::train(corpus).model.to_bytes()));
  static const crf::Model analyser = analyser_of(analysed_corpus, {});
  analyse(crf::with_user_dictionary(analyser, path), input);
}

std::vector<std::string> word_list_seeds() {
  using namespace std::string_literals;
  return {"\0Kyoto\t助詞\nへ\n京,0,0,5,名詞,地名\n"s,
          "\1Places\ntype;Name\n助詞;\"Kyo;\"\"to\"\n;\n"s, "\1助詞,a\n助詞,b\n助詞,Kyoto\n"s,
          "\0{\"label\":\"助詞\",\"pattern\":[{\"LOWER\":\"kyoto\"}]}\n{\"pattern\":\"へ\"}\n"s};
}

void run_analyser(std::string_view input) {
  const crf::Model model = crf::Model::from_bytes(with_checksum(input));
  std::vector<crf::Extent> words;
  crf::split_words(model, "東京へ ｶﾞｽだ", words);
  static_cast<void>(crf::Tagger(model).tag_text("東京へ ｶﾞｽだ"));
}

}  // namespace

std::vector<Target> segment_targets() {
  return {{"analysed_corpus", run_analysed_corpus,
           [] { return std::vector{std::string(analysed_corpus)}; }},
          {"dictionary", run_dictionary,
           [] {
             return std::vector<std::string>{
                 "京へ,0,0,5,名詞,地名,*,*,京,きょう\n\"a,\"\"\",,,,助詞\n"};
           }},
          {"word_list", run_word_list, word_list_seeds},
          {"analyser", run_analyser,
           [] { return std::vector{analyser_of(analysed_corpus, {}).to_bytes()}; }}};
}

}  // namespace suitei::fuzz
