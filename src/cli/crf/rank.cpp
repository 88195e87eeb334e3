#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <unordered_set>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/crf/commands.h"
#include "cli/crf/tagger_flags.h"
#include "io/text/json.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

struct RankArguments {
  TaggerFlags flags;
  std::string data = "-";
  int top = 0;
  bool sequences = false;
  bool json = false;
};

struct RankedOutput {
  double priority;
  std::string text;
};

/// Equal for sequences that the model cannot tell apart; one label serves for them all.
std::size_t fingerprint(const crf::Sequence& sequence) {
  std::string text;
  for (std::size_t t = 0; t < sequence.size(); ++t, text += '\n') {
    for (std::size_t i = 0; i < sequence.columns().count(t); ++i)
      text.append(sequence.columns().at(t, i)) += '\t';
    for (std::size_t i = 0; i < sequence.attributes().count(t); ++i) {
      text += fmt::format("{}:{}\t", sequence.attributes().at(t, i), sequence.value(t, i));
    }
  }
  return std::hash<std::string>()(text);
}

std::string describe_ranked(const RankArguments& arguments, const crf::SequenceBatch& batch,
                            const crf::RankedSequence& ranked, std::size_t earlier) {
  const crf::Sequence& sequence = batch.sequences()[ranked.position];
  if (arguments.sequences && sequence.has_text()) {
    std::string text(sequence.text());
    std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    return text + '\n';
  }
  if (arguments.sequences) {
    std::string lines;
    for (std::size_t t = 0; t < sequence.size(); ++t) {
      lines.append(batch.lines_before(ranked.position, t)).append(batch.line(ranked.position, t));
      lines += '\n';
    }
    return lines.append(batch.lines_before(ranked.position, sequence.size())) + '\n';
  }
  const std::string text = sequence.words(0, sequence.size());
  if (!arguments.json) {
    return fmt::format("{:.6f}\t{}\t{}\t{}\n", ranked.priority, sequence.line(), sequence.size(),
                       printable(text, 80));
  }
  io::Json json{{"sequence", earlier + ranked.position},
                {"line", sequence.line()},
                {"length", sequence.size()},
                {"priority", ranked.priority},
                {"text", text}};
  if (const std::string_view id = batch.id(ranked.position); !id.empty()) json["id"] = id;
  return io::to_text(json, -1) + '\n';
}

void rank_data(const RankArguments& arguments) {
  if (arguments.top < 0) throw InvalidArgument("--top must not be negative");
  if (arguments.sequences && arguments.json) {
    throw InvalidArgument("give either --sequences or --json");
  }
  const TaggerFlags& flags = arguments.flags;
  const crf::Tagger tagger = flags.open();
  crf::SequenceReader reader(arguments.data, flags.reading(tagger.model(), /*labelled=*/false));
  const std::size_t wanted = arguments.top > 0 ? arguments.top : SIZE_MAX;
  std::vector<RankedOutput> outputs;
  const auto keep_the_best = [&] {
    std::ranges::stable_sort(outputs, std::greater{}, &RankedOutput::priority);
    outputs.resize(std::min(outputs.size(), wanted));
  };
  std::unordered_set<std::size_t> seen;
  std::size_t done = 0;
  for (crf::SequenceBatch batch; read_batch(reader, tagger.model(), batch);
       done += batch.sequences().size()) {
    std::vector<crf::RankedSequence> ranking =
        crf::rank(tagger, batch.sequences(), flags.threads());
    std::erase_if(ranking, [&](const crf::RankedSequence& ranked) {
      return !seen.insert(fingerprint(batch.sequences()[ranked.position])).second;
    });
    ranking.resize(std::min(ranking.size(), wanted));
    for (const crf::RankedSequence& ranked : ranking) {
      outputs.push_back({ranked.priority, describe_ranked(arguments, batch, ranked, done)});
    }
    if (outputs.size() / 2 > wanted) keep_the_best();
  }
  keep_the_best();
  if (!arguments.sequences && !arguments.json) print("priority\tline\tlength\ttext\n");
  for (const RankedOutput& output : outputs) print(output.text);
}

}  // namespace

void add_crf_rank(Command parent) {
  const auto arguments = std::make_shared<RankArguments>();
  Command command =
      parent.add("rank", "List the sequences most worth labelling next",
                 "suitei crf rank tagger.suitei pool.txt --top 100 --sequences > next.txt");
  arguments->flags.declare(command, {"decoder", "keep_going"});
  command.option("DATA", &arguments->data,
                 "Sequences, with or without labels; - is standard input");
  arguments->flags.declare_keep_labels(command);
  command.option("--top", &arguments->top, "How many to list; 0 lists all");
  command.flag("--sequences", &arguments->sequences,
               "Print the sequences' own lines, ready to be labelled");
  command.flag("--json", &arguments->json, "Print a line of JSON for each sequence");
  command.run([arguments] { rank_data(*arguments); });
}

}  // namespace suitei::cli
