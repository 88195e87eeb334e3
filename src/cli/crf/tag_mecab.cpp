#include <algorithm>

#include "cli/crf/tag_output.h"
#include "suitei/crf/segment.h"

namespace suitei::cli {
namespace {

/// A word, a tab and its fields on each line, and then EOS. A word that the dictionary lacks has
/// its label in the dictionary's layout.
class MecabWriter final : public TagWriter {
 public:
  explicit MecabWriter(const TagContext& context) : model_(context.model) {}

  void add(const TaggedSequence& tagged) override {
    const crf::Path& path = tagged.prediction.labels();
    for (std::size_t t = 0; t < path.size(); ++t, out_ += '\n') {
      const std::string_view word = tagged.sequence.word(t);
      const std::string& label = model_.labels()[path[t]];
      if (crf::append_dictionary_fields(model_, word, label, out_.append(word) += '\t')) continue;
      const std::size_t width = crf::dictionary_width(model_);
      std::string fields = label;
      if (width > 1) std::ranges::replace(fields, '-', ',');
      out_ += fields;
      for (std::size_t count = std::ranges::count(fields, ',') + 1; count < width; ++count)
        out_ += ",*";
    }
  }

  std::string finish() override { return std::move(out_ += "EOS\n"); }

 private:
  const crf::Model& model_;
  std::string out_;
};

/// Each word and a space, as MeCab writes them.
class WakatiWriter final : public TagWriter {
 public:
  explicit WakatiWriter(const TagContext& /*context*/) {}

  void add(const TaggedSequence& tagged) override {
    for (std::size_t t = 0; t < tagged.sequence.size(); ++t)
      out_.append(tagged.sequence.word(t)) += ' ';
  }
  std::string finish() override { return std::move(out_ += '\n'); }

 private:
  std::string out_;
};

}  // namespace

const OutputFormat mecab_output{.name = "mecab", .writer = make_writer<MecabWriter>};
const OutputFormat wakati_output{.name = "wakati", .writer = make_writer<WakatiWriter>};

}  // namespace suitei::cli
