#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "base/team.h"
#include "cli/common/console.h"
#include "cli/common/pipeline.h"
#include "cli/crf/commands.h"
#include "cli/crf/tag_output.h"
#include "cli/crf/tagger_flags.h"
#include "crf/formats/read_options.h"
#include "crf/mecab/path_writer.h"
#include "io/bytes/byte_source.h"
#include "io/text/json.h"
#include "suitei/crf/segment.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::cli {
namespace {

struct TagArguments {
  TaggerFlags flags;
  std::string data = "-";
  crf::Details details{.offsets = false, .confidence = false, .entities = false};
  const OutputFormat* output = &column_output;
  bool json = false;
  bool keep_going = false;
  bool sentences = false;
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
  const crf::Details& details = arguments.details;
  const std::size_t line =
      1 + (details.marginals ? model.labels().size() : 0) + (details.explanation ? 40 : 0);
  const std::size_t bulk = line * std::max(1, details.nbest + details.samples);
  return std::max<std::size_t>(
      20'000 / bulk, 4 * static_cast<std::size_t>(resolve_threads(arguments.flags.threads())));
}

/// Reads the next documents, which with --sentences are one for each sentence.
bool read_documents(const TagArguments& arguments, crf::DocumentReader& reader,
                    std::vector<crf::Document>& documents) {
  if (!reader.read(documents)) return false;
  if (!arguments.sentences) return true;
  for (const crf::Document& whole : std::exchange(documents, {})) {
    std::uint64_t line = whole.line;
    for (std::size_t done = 0; const crf::Extent bytes : crf::split_sentences(whole.text)) {
      const crf::Extent passed{std::exchange(done, bytes.begin), bytes.begin};
      if (whole.fills_file) line += std::ranges::count(passed.of(whole.text), '\n');
      documents.push_back({.text = std::string(bytes.of(whole.text)),
                           .file = whole.file,
                           .line = line,
                           .fills_file = whole.fills_file,
                           .other_keys = whole.other_keys});
    }
  }
  return true;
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

  void print_early(std::size_t position, std::string& start) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    print_ready();
    if (printed_ != position) return;
    print(start);
    start.clear();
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
  TagPrinter(const TagArguments& arguments, const crf::Tagger& tagger, crf::Format format,
             std::optional<crf::LabelField> label_field)
      : arguments_(arguments),
        output_(*arguments.output),
        tagger_(tagger),
        details_(arguments.details),
        context_{tagger.model(), details_, format, label_field},
        at_once_(arguments.keep_going ? 1 : sequences_at_once(arguments, tagger.model())) {
    for (const std::string& label : tagger.model().labels())
      context_.line_endings.push_back('\t' + label + '\n' + std::string(TagContext::block, ' '));
    if (output_.ask != nullptr) output_.ask(tagger.model(), details_);
  }

  void print_all(crf::DocumentReader reader) {
    // A program at the other end of a pipe may wait for each batch before it sends more.
    for (std::vector<crf::Document> documents; read_documents(arguments_, reader, documents);
         flush_output()) {
      for (std::size_t first = 0; first < documents.size(); first += at_once_) {
        print_part<crf::Document>(documents, first,
                                  [&](std::size_t i, crf::DocumentPrediction& found) {
                                    return Tagged{.found = found, .document = &documents[i]};
                                  });
      }
    }
  }

  void print_all(crf::SequenceReader reader) {
    for (crf::SequenceBatch batch; read_batch(reader, tagger_.model(), batch); flush_output()) {
      for (std::size_t first = 0; first < batch.sequences().size(); first += at_once_) {
        try {
          batch.check(first);
          print_part(batch.sequences(), first, [&](std::size_t i, crf::DocumentPrediction& found) {
            return Tagged{.found = found, .batch = &batch, .position = i};
          });
        } catch (const InputError& error) {
          if (!arguments_.keep_going) throw;
          const io::Json answer{{"line", batch.sequences()[first].line()}, {"error", error.what()}};
          print(io::to_text(answer, -1) + '\n');
          ++details_.first_position;
        }
      }
      if (is_streamlined()) return print_rest(reader);
    }
  }

  void finish() const {
    if (output_.is_array) print(details_.first_position == 0 ? "[]\n" : "\n]\n");
  }

 private:
  /// Whether the input never keeps a thread waiting, and the output is of about its size.
  [[nodiscard]] bool is_streamlined() const {
    std::error_code no_file;
    return arguments_.data != "-" && std::filesystem::is_regular_file(arguments_.data, no_file) &&
           !arguments_.keep_going && !details_.marginals && !details_.explanation &&
           details_.nbest + details_.samples == 0;
  }

  /// Each thread takes parts that are short enough to stay in its cache from reading to printing.
  /// The first batch is not read so, because it is reviewed, and lets all threads compile the
  /// model.
  void print_rest(crf::SequenceReader& reader) {
    constexpr std::size_t part_bytes = std::size_t{1} << 16U;
    Team team(arguments_.flags.threads());
    std::vector<crf::SequenceBatch> batches(team.size());
    const auto take = [&](int member) {
      return reader.read_lines(batches[member], part_bytes) > 0;
    };
    run_pipeline(team, take, [&](int member, std::string& out) {
      crf::SequenceBatch& batch = batches[member];
      reader.parse_lines(batch);
      out.reserve(2 * part_bytes);
      const auto write = [&](std::size_t i, crf::DocumentPrediction& found) {
        if (output_.is_array) out += ",\n";
        output_.write(context_, {.found = found, .batch = &batch, .position = i}, out);
      };
      tagger_.predict(batch.sequences(), details_, write, 1);
    });
  }

  /// Prints as many inputs from `first` on as may be held at once.
  template <class Input>
  void print_part(std::span<const Input> inputs, std::size_t first, const auto& make_tagged) {
    inputs = inputs.subspan(first, std::min(at_once_, inputs.size() - first));
    OrderedOutput ordered(inputs.size());
    const auto write = [&](std::size_t i, crf::DocumentPrediction& found) {
      std::string text;
      if (output_.is_array) text = details_.first_position + i == 0 ? "[\n" : ",\n";
      Tagged tagged = make_tagged(first + i, found);
      tagged.print_early = [&ordered, i](std::string& start) { ordered.print_early(i, start); };
      output_.write(context_, tagged, text);
      ordered.set(i, std::move(text));
    };
    tagger_.predict(inputs, details_, write, arguments_.flags.threads());
    ordered.print_ready();
    details_.first_position += inputs.size();
  }

  const TagArguments& arguments_;
  const OutputFormat& output_;
  const crf::Tagger& tagger_;
  crf::Details details_;
  TagContext context_;
  std::size_t at_once_;
};

/// Prints what `write(text, out)` appends for each document.
void print_texts(const TagArguments& arguments, crf::DocumentReader reader,
                 const std::function<void(std::string_view, std::string&)>& write) {
  Team team(arguments.flags.threads());
  std::vector<std::string> outputs(8 * static_cast<std::size_t>(team.size()));
  for (std::vector<crf::Document> documents; read_documents(arguments, reader, documents);
       flush_output()) {
    team.for_each(outputs.size(), [&](std::size_t part, int /*member*/) {
      std::string out = std::move(outputs[part]);
      out.clear();
      for (auto [i, end] = split_range(documents.size(), static_cast<int>(outputs.size()),
                                       static_cast<int>(part));
           i < end; ++i) {
        write(documents[i].text, out);
      }
      outputs[part] = std::move(out);
    });
    for (const std::string& output : outputs) print(output);
  }
}

/// The same as wakati_output writes, without the time that tags would take.
void write_words(const crf::Model& model, std::string_view text, std::string& out) {
  thread_local std::vector<crf::Extent> words;
  words.clear();
  crf::split_words(model, text, words);
  for (const crf::Extent word : words) out.append(word.of(text)) += ' ';
  out += '\n';
}

/// MeCab's own layouts need no list of labels, and making one reads the whole dictionary. Returns
/// false if the job needs more than that.
bool print_as_mecab(const TagArguments& arguments) {
  const TaggerFlags& flags = arguments.flags;
  const bool is_wakati = arguments.output == &wakati_output;
  crf::ReadOptions reading = flags.reading(std::nullopt, /*labelled=*/false);
  // Without a model, a file of no known ending is taken for columns.
  if (!reading.format && crf::format_of(arguments.data, reading) == crf::Format::columns)
    reading.format = crf::Format::text;
  if ((!is_wakati && arguments.output != &mecab_output) || reading.format != crf::Format::text ||
      flags.has_user_dictionary() || !crf::mecab::is_dictionary(flags.model_path())) {
    return false;
  }
  const auto dictionary = crf::mecab::Dictionary::open(flags.model_path());
  crf::mecab::Settings settings;
  if (is_wakati) settings.add("output-format-type", "wakati");
  const crf::mecab::PathWriter writer(settings, dictionary);
  print_texts(arguments, crf::DocumentReader(arguments.data, reading),
              [&](std::string_view text, std::string& out) {
                thread_local crf::mecab::WordLattice lattice;
                lattice.load(dictionary, text);
                writer.write(lattice, out);
              });
  return true;
}

void tag_data(const TagArguments& arguments) {
  expect_much_output();
  if (print_as_mecab(arguments)) return;
  const TaggerFlags& flags = arguments.flags;
  const crf::Model model = flags.open_model();
  crf::ReadOptions reading = flags.reading(model, /*labelled=*/false);
  reading.keep_going = arguments.keep_going;
  const crf::Format format = crf::format_of(arguments.data, reading);
  if (arguments.output == &wakati_output && format == crf::Format::text) {
    return print_texts(arguments, crf::DocumentReader(arguments.data, reading),
                       std::bind_front(write_words, model));
  }
  if (arguments.sentences && !crf::holds_text(format))
    throw InvalidArgument("--sentences needs raw text");
  const crf::Tagger tagger = flags.tagger_of(model);
  TagPrinter printer(
      arguments, tagger, format,
      crf::complete_options(reading, format, io::display_name(arguments.data)).label_field);
  if (crf::holds_text(format)) {
    printer.print_all(crf::DocumentReader(arguments.data, reading));
  } else {
    printer.print_all(crf::SequenceReader(arguments.data, reading));
  }
  printer.finish();
}

void declare_output_format(Command& command, const OutputFormat** target) {
  std::vector<std::pair<std::string, const OutputFormat*>> choices;
  for (const OutputFormat* format :
       {&column_output, &json_output, &conllu_output, &span_output, &doccano_output,
        &label_studio_output, &field_output, &mecab_output, &wakati_output}) {
    choices.emplace_back(format->name, format);
  }
  command.choice("--output-format", target, choices, "What to print; Prodigy imports spans");
}

}  // namespace

void add_crf_tag(Command parent) {
  const auto arguments = std::make_shared<TagArguments>();
  crf::Details& details = arguments->details;
  Command command = parent.add("tag", "Label sequences with a model",
                               "suitei crf tag tagger.suitei text.txt --confidence\n"
                               "suitei crf tag entities.suitei comments.txt --json\n"
                               "suitei crf tag entities.suitei comments.txt --output-format spans");
  arguments->flags.declare(command, {"keep_going"});
  command.option("DATA", &arguments->data,
                 "Text, or sequences with or without labels; - is standard input");
  arguments->flags.declare_keep_labels(command);
  command.flag("--confidence", &details.confidence, "Add the probability of each token's label");
  command.flag("--uncertainty", &details.uncertainty,
               "Add each token's entropy, and the part of it that more data would remove");
  command.flag("--marginals", &details.marginals, "Add the probability of every label");
  command.option("--nbest", &details.nbest, "Print this many of the likeliest labellings");
  command.option("--samples", &details.samples, "Print this many random labellings");
  command.seed(&details.seed);
  command.flag("--explain", &details.explanation,
               "List what each feature adds to the labels' score");
  command.flag("--json", &arguments->json,
               "Print a line of JSON for each sequence, with its entities and probabilities");
  command.flag("--keep-going", &arguments->keep_going,
               "With --json, answer a malformed sequence with its \"error\", and go on");
  command.flag("--sentences", &arguments->sentences,
               "Split text into sentences, and tag each alone");
  declare_output_format(command, &arguments->output);
  command.run([arguments, command] {
    const crf::Details& asked = arguments->details;
    check_tag_count(command, "--nbest", asked.nbest, limits::crf_nbest);
    check_tag_count(command, "--samples", asked.samples, limits::crf_samples);
    if (arguments->json && command.given("--output-format") && arguments->output != &json_output) {
      throw InvalidArgument("give either --json or --output-format");
    }
    if (arguments->json) arguments->output = &json_output;
    if (!arguments->output->has_details && (asked.nbest + asked.samples > 0 || asked.marginals ||
                                            asked.uncertainty || asked.explanation)) {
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
