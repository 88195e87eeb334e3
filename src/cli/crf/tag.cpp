#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/random.h"
#include "base/team.h"
#include "cli/common/console.h"
#include "cli/crf/commands.h"
#include "cli/crf/tag_output.h"
#include "cli/crf/tagger_flags.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::cli {
namespace {

struct TagArguments {
  TaggerFlags flags;
  std::string data = "-";
  TagDetails details;
  std::uint64_t seed = 0;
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

void tag_data(const TagArguments& arguments) {
  const TaggerFlags& flags = arguments.flags;
  const crf::Tagger tagger = flags.open();
  const crf::Model& model = tagger.model();
  crf::ReadOptions reading = flags.reading(model, /*labelled=*/false);
  reading.keep_going = arguments.keep_going;
  crf::SequenceReader reader(arguments.data, reading);
  const auto append = arguments.json ? append_tagged_json : append_tagged_text;
  const std::size_t at_once = arguments.keep_going ? 1 : sequences_at_once(arguments, model);
  std::uint64_t done = 0;
  for (crf::SequenceBatch batch; read_batch(reader, model, batch);
       done += batch.sequences().size()) {
    const std::span<const crf::Sequence> sequences = batch.sequences();
    for (std::size_t first = 0; first < sequences.size(); first += at_once) {
      std::vector<std::string> outputs(std::min(at_once, sequences.size() - first));
      const auto write = [&](std::size_t i, crf::Prediction& prediction) {
        const std::uint64_t seed = Random(arguments.seed, done + first + i).bits();
        thread_local std::string text;
        text.clear();
        append({model, batch, first + i, reader.format(), prediction, seed}, arguments.details,
               text);
        outputs[i] = text;
      };
      try {
        batch.check(first);
        tagger.predict(sequences.subspan(first, outputs.size()), write, flags.threads());
      } catch (const InputError& error) {
        if (!arguments.keep_going) throw;
        outputs = {error_json(sequences[first], error.what())};
      }
      for (const std::string& output : outputs) print(output);
    }
    // A program at the other end of a pipe may wait for these before it sends more.
    flush_output();
  }
}

}  // namespace

void add_crf_tag(Command parent) {
  const auto arguments = std::make_shared<TagArguments>();
  TagDetails& details = arguments->details;
  Command command = parent.add("tag", "Label sequences with a model",
                               "suitei crf tag tagger.suitei text.txt --confidence\n"
                               "suitei crf tag entities.suitei text.txt --scheme bio --json");
  arguments->flags.declare(command);
  command.option("DATA", &arguments->data,
                 "Sequences, with or without labels; - is standard input");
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
  command.run([arguments, command] {
    const TagDetails& asked = arguments->details;
    check_tag_count(command, "--nbest", asked.nbest, limits::crf_nbest);
    check_tag_count(command, "--samples", asked.samples, limits::crf_samples);
    if (asked.nbest > 0 && asked.samples > 0 && !arguments->json) {
      throw InvalidArgument("--nbest and --samples go together only with --json");
    }
    if (arguments->keep_going && !arguments->json)
      throw InvalidArgument("--keep-going needs --json");
    tag_data(*arguments);
  });
}

}  // namespace suitei::cli
