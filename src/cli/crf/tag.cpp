#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "base/random.h"
#include "base/team.h"
#include "cli/common/console.h"
#include "cli/crf/commands.h"
#include "cli/crf/json_text.h"
#include "cli/crf/tag_output.h"
#include "cli/crf/tagger_flags.h"
#include "crf/formats/read_options.h"
#include "io/bytes/byte_source.h"
#include "suitei/crf/segment.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::cli {
namespace {

struct TagArguments {
  TaggerFlags flags;
  std::string data = "-";
  TagDetails details;
  std::uint64_t seed = 0;
  const OutputFormat* output = &column_output;
  bool json = false;
  bool keep_going = false;
};

void check_tag_count(const Command& command, const std::string& name, int count,
                     std::uint64_t limit) {
  if (command.given(name) && (count < 1 || std::cmp_greater(count, limit))) {
    throw InvalidArgument(fmt::format("{} must be from 1 to {}, not {}", name, limit, count));
  }
}

/// How many sequences to hold the output of at once, so that long lists of paths or marginals take
/// no more memory than plain labels.
std::size_t sequences_at_once(const TagArguments& arguments, const crf::Model& model) {
  const TagDetails& details = arguments.details;
  const std::size_t line =
      1 + (details.marginals ? model.labels().size() : 0) + (details.explain ? 40 : 0);
  const std::size_t bulk = line * std::max(1, details.nbest + details.samples);
  return std::max<std::size_t>(
      20'000 / bulk, 4 * static_cast<std::size_t>(resolve_threads(arguments.flags.threads())));
}

/// Prints texts in their order as threads finish them, so that writing and tagging overlap.
class OrderedOutput {
 public:
  explicit OrderedOutput(std::size_t count) : texts_(count), is_ready_(count) {}

  void set(std::size_t position, std::string text) {
    texts_[position] = std::move(text);
    is_ready_[position] = true;
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) print_ready();
  }

  /// Call it once more when the threads are done.
  void print_ready() {
    while (printed_ < texts_.size() && is_ready_[printed_])
      print(std::exchange(texts_[printed_++], {}));
  }

 private:
  std::vector<std::string> texts_;
  std::vector<std::atomic<bool>> is_ready_;
  std::mutex mutex_;
  std::size_t printed_ = 0;
};

/// Tags batches of sequences or documents, and prints each in turn.
class TagPrinter {
 public:
  TagPrinter(const TagArguments& arguments, const TagContext& context)
      : arguments_(arguments),
        context_(context),
        at_once_(arguments.keep_going ? 1 : sequences_at_once(arguments, context.model)) {}

  /// `predict(positions, add)` must call `add(position, tagged, is_last)` for each piece.
  template <class Predict>
  void print_batch(std::size_t count, Predict predict) {
    for (std::size_t first = 0; first < count; first += at_once_) {
      const Range part{first, std::min(first + at_once_, count)};
      std::vector<std::unique_ptr<TagWriter>> writers(part.size());
      OrderedOutput output(part.size());
      predict(part, [&](std::size_t i, TaggedSequence tagged, bool is_last) {
        if (!writers[i]) writers[i] = arguments_.output->writer(context_);
        tagged.seed = Random(arguments_.seed, done_ + i).bits();
        writers[i]->add(tagged);
        if (!is_last) return;
        std::string text = std::exchange(writers[i], nullptr)->finish();
        if (arguments_.output->is_array) text.insert(0, done_ + i == 0 ? "[\n" : ",\n");
        output.set(i, std::move(text));
      });
      output.print_ready();
      done_ += part.size();
    }
    // A program at the other end of a pipe may wait for these before it sends more.
    flush_output();
  }

  /// Runs `tag`. With --keep-going, its fault becomes the answer to the sequence.
  void attempt(const crf::Sequence& sequence, const std::function<void()>& tag) const {
    try {
      tag();
    } catch (const InputError& error) {
      if (!arguments_.keep_going) throw;
      print(JsonItems()
                .set("line", std::size_t{sequence.line()})
                .set("error", error.what())
                .as_object() +
            '\n');
    }
  }

  void finish() const {
    if (arguments_.output->is_array) print(done_ == 0 ? "[]\n" : "\n]\n");
  }

 private:
  const TagArguments& arguments_;
  const TagContext& context_;
  std::size_t at_once_;
  std::uint64_t done_ = 0;
};

void tag_documents(const crf::Tagger& tagger, crf::DocumentReader reader, int threads,
                   TagPrinter& printer) {
  for (std::vector<crf::Document> documents; reader.read(documents);) {
    printer.print_batch(documents.size(), [&](Range part, const auto& add) {
      const std::span some = std::span(documents).subspan(part.begin, part.size());
      std::vector<std::size_t> bytes_done(some.size());
      const auto visit = [&](std::size_t i, const crf::Sequence& piece,
                             crf::Prediction& prediction) {
        bytes_done[i] += piece.text().size();
        add(i, {piece, prediction, 0, &some[i], nullptr, 0}, bytes_done[i] == some[i].text.size());
      };
      tagger.predict_pieces(some, visit, threads);
    });
  }
}

void tag_sequences(const crf::Tagger& tagger, crf::SequenceReader reader, int threads,
                   TagPrinter& printer) {
  for (crf::SequenceBatch batch; read_batch(reader, tagger.model(), batch);) {
    printer.print_batch(batch.sequences().size(), [&](Range part, const auto& add) {
      const std::span some = batch.sequences().subspan(part.begin, part.size());
      const auto visit = [&](std::size_t i, crf::Prediction& prediction) {
        add(i, {some[i], prediction, 0, nullptr, &batch, part.begin + i}, true);
      };
      printer.attempt(some.front(), [&] {
        batch.check(part.begin);
        tagger.predict(some, visit, threads);
      });
    });
  }
}

/// The same as wakati_output writes, without the time that tags would take.
void print_words(const crf::Model& model, crf::DocumentReader reader, int threads) {
  Team team(threads);
  std::vector<std::string> outputs(8 * static_cast<std::size_t>(team.size()));
  for (std::vector<crf::Document> documents; reader.read(documents); flush_output()) {
    team.for_each(outputs.size(), [&](std::size_t part, int /*member*/) {
      std::string out = std::move(outputs[part]);
      out.clear();
      std::vector<crf::Extent> words;
      for (auto [i, end] = split_range(documents.size(), static_cast<int>(outputs.size()),
                                       static_cast<int>(part));
           i < end; ++i, out += '\n') {
        words.clear();
        crf::split_words(model, documents[i].text, words);
        for (const crf::Extent word : words) out.append(word.of(documents[i].text)) += ' ';
      }
      outputs[part] = std::move(out);
    });
    for (const std::string& output : outputs) print(output);
  }
}

void tag_data(const TagArguments& arguments) {
  expect_much_output();
  const TaggerFlags& flags = arguments.flags;
  const crf::Model model = flags.open_model();
  crf::ReadOptions reading = flags.reading(model, /*labelled=*/false);
  reading.keep_going = arguments.keep_going;
  const crf::Format format = crf::format_of(arguments.data, reading);
  if (arguments.output == &wakati_output && format == crf::Format::text) {
    return print_words(model, crf::DocumentReader(arguments.data, reading), flags.threads());
  }
  const crf::Tagger tagger = flags.tagger_of(model);
  const TagContext context{
      tagger.model(), arguments.details, format,
      crf::complete_options(reading, format, io::display_name(arguments.data)).label_field};
  TagPrinter printer(arguments, context);
  if (crf::holds_text(format)) {
    tag_documents(tagger, crf::DocumentReader(arguments.data, reading), flags.threads(), printer);
  } else {
    tag_sequences(tagger, crf::SequenceReader(arguments.data, reading), flags.threads(), printer);
  }
  printer.finish();
}

void declare_output_format(Command& command, const OutputFormat** target) {
  std::vector<std::pair<std::string, const OutputFormat*>> choices;
  for (const OutputFormat* format :
       {&column_output, &json_output, &conllu_output, &span_output, &doccano_output,
        &label_studio_output, &mecab_output, &wakati_output}) {
    choices.emplace_back(format->name, format);
  }
  command.choice("--output-format", target, choices, "What to print; Prodigy imports spans");
}

}  // namespace

void add_crf_tag(Command parent) {
  const auto arguments = std::make_shared<TagArguments>();
  TagDetails& details = arguments->details;
  Command command = parent.add("tag", "Label sequences with a model",
                               "suitei crf tag tagger.suitei text.txt --confidence\n"
                               "suitei crf tag entities.suitei comments.txt --json\n"
                               "suitei crf tag entities.suitei comments.txt --output-format spans");
  arguments->flags.declare(command, {"keep_going"});
  command.option("DATA", &arguments->data,
                 "Text, or sequences with or without labels; - is standard input");
  command.reads({&arguments->data});
  arguments->flags.declare_keep_labels(command);
  command.flag("--confidence", &details.confidence, "Add the probability of each token's label");
  command.flag("--uncertainty", &details.uncertainty,
               "Add each token's entropy, and the part of it that more data would remove");
  command.flag("--marginals", &details.marginals, "Add the probability of every label");
  command.option("--nbest", &details.nbest, "Print this many of the likeliest labellings");
  command.option("--samples", &details.samples, "Print this many random labellings");
  command.seed(&arguments->seed);
  command.flag("--explain", &details.explain, "List what each feature adds to the labels' score");
  command.flag("--json", &arguments->json,
               "Print a line of JSON for each sequence, with its entities and probabilities");
  command.flag("--keep-going", &arguments->keep_going,
               "With --json, answer a malformed sequence with its \"error\", and go on");
  declare_output_format(command, &arguments->output);
  command.run([arguments, command] {
    const TagDetails& asked = arguments->details;
    check_tag_count(command, "--nbest", asked.nbest, limits::crf_nbest);
    check_tag_count(command, "--samples", asked.samples, limits::crf_samples);
    if (arguments->json && command.given("--output-format") && arguments->output != &json_output) {
      throw InvalidArgument("give either --json or --output-format");
    }
    if (arguments->json) arguments->output = &json_output;
    if (!arguments->output->has_details && (asked.nbest + asked.samples > 0 || asked.marginals ||
                                            asked.uncertainty || asked.explain)) {
      throw InvalidArgument(
          fmt::format("{} has room only for the best labels", arguments->output->name),
          "for more, use --json");
    }
    if (asked.nbest > 0 && asked.samples > 0 && arguments->output != &json_output) {
      throw InvalidArgument("--nbest and --samples go together only with --json");
    }
    if (arguments->keep_going && arguments->output != &json_output)
      throw InvalidArgument("--keep-going needs --json");
    tag_data(*arguments);
  });
}

}  // namespace suitei::cli
