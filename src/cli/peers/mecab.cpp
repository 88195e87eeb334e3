#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "base/team.h"
#include "cli/peers/commands.h"
#include "crf/mecab/path_writer.h"
#include "io/bytes/atomic_file.h"
#include "io/text/scanning.h"
#include "io/text/text_reader.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

namespace mecab = crf::mecab;

struct MecabFlag {
  std::string_view letter;
  /// Also its key in a mecabrc.
  std::string_view name;
  std::string_view help;
};

constexpr MecabFlag mecab_flags[] = {
    {"d", "dicdir", "The dictionary's folder, compiled or in source (default: the mecabrc's)"},
    {"u", "userdic", "User dictionaries, compiled or .csv, with commas between"},
    {"r", "rcfile", "The settings (default: ~/.mecabrc, $MECABRC or /etc/mecabrc)"},
    {"O", "output-format-type", "wakati, none, or a format of the dictionary's, such as chasen"},
    {"N", "nbest", "Print this many of the cheapest analyses"},
    {"F", "node-format", "The format of a word, such as '%m\\t%f[0]\\n'"},
    {"U", "unk-format", "That of an unknown word (default: the same)"},
    {"B", "bos-format", "What comes before a sentence"},
    {"E", "eos-format", "What comes after it"},
    {"S", "eon-format", "What comes after all its analyses, with --nbest"},
    {"t", "theta", "For %pP: a path's probability goes as exp(-theta * cost) (default: 0.75)"},
    {"M", "max-grouping-size", "The most like characters to join to an unknown word (default: 24)"},
    {"b", "input-buffer-size", "Has no effect: no line is split"}};

struct MecabArguments {
  std::vector<std::string> files;
  std::string output = "-";
  std::map<std::string_view, std::optional<std::string>> values;
  int threads = 0;
  bool ignored = false;
};

std::filesystem::path default_mecabrc() {
  const auto variable = [](const char* name) -> std::string {
    const char* const value = std::getenv(name);
    return value == nullptr ? "" : value;
  };
  std::error_code absent;
  for (const std::string& path :
       {variable("HOME") + "/.mecabrc", variable("MECABRC"), std::string("/etc/mecabrc"),
        std::string("/usr/local/etc/mecabrc")}) {
    if (std::filesystem::exists(path, absent)) return path;
  }
  return {};
}

/// The flags come first, then the mecabrc, and then the dicrc. Gives the dictionary's folder.
std::filesystem::path read_mecab_settings(const MecabArguments& arguments,
                                          mecab::Settings& settings) {
  for (const auto& [name, value] : arguments.values) {
    if (value) settings.add(name, *value);
  }
  // A format that was asked for wins over the dictionary's default one.
  if (settings.has("node-format")) settings.add("output-format-type", "");
  const std::filesystem::path mecabrc = settings.text("rcfile", default_mecabrc().string());
  if (!mecabrc.empty()) settings.read(mecabrc);
  const std::string written = settings.text("dicdir");
  if (written.empty()) {
    throw InvalidArgument("no dictionary is named",
                          "give its folder with -d, or install one, such as mecab-ipadic-utf8");
  }
  std::string_view rest = written;
  std::filesystem::path folder = written;
  if (take(rest, "$(rcpath)")) folder = absolute(mecabrc).parent_path().concat(rest);
  if (std::error_code absent; exists(folder / "dicrc", absent)) settings.read(folder / "dicrc");
  return folder;
}

void run_mecab(const MecabArguments& arguments) {
  mecab::Settings settings;
  const std::filesystem::path folder = read_mecab_settings(arguments, settings);
  std::vector<std::filesystem::path> user_dictionaries;
  const std::string listed = settings.text("userdic");
  for (std::string_view rest = listed; !rest.empty();)
    user_dictionaries.emplace_back(trim_label(take_until(rest, ',')));
  const auto dictionary = mecab::Dictionary::open(folder, user_dictionaries);
  const mecab::PathWriter writer(settings, dictionary);

  Team team(arguments.threads);
  std::vector<mecab::WordLattice> lattices(
      team.size(), mecab::WordLattice(settings.count("max-grouping-size", 24)));
  std::vector<std::string> parts(4 * lattices.size());
  std::vector<std::string_view> lines;
  io::AtomicFile output(arguments.output);
  for (const std::string& file :
       arguments.files.empty() ? std::vector<std::string>{"-"} : arguments.files) {
    io::TextReader reader(file);
    // Blocks are small enough for their output to stay in the processor's cache.
    for (io::TextBlock block; reader.read(block, lattices.size() << 16U);) {
      lines.clear();
      for (std::string_view rest = block.text; !rest.empty();) lines.push_back(take_line(rest));
      team.for_each(parts.size(), [&](std::size_t part, int member) {
        std::string out = std::move(parts[part]);
        out.clear();
        for (auto [i, end] =
                 split_range(lines.size(), static_cast<int>(parts.size()), static_cast<int>(part));
             i < end; ++i) {
          lattices[member].load(dictionary, lines[i]);
          writer.write(lattices[member], out);
        }
        parts[part] = std::move(out);
      });
      for (const std::string& part : parts) output.write(part);
    }
  }
  output.commit();
}

}  // namespace

void add_mecab(Command program) {
  const auto arguments = std::make_shared<MecabArguments>();
  Command command = program.add("mecab", "Analyse Japanese with a MeCab dictionary, as MeCab does",
                                "suitei mecab -d /var/lib/mecab/dic/ipadic-utf8 text.txt");
  command.last_value_wins();
  command.option("FILES", &arguments->files, "Text in UTF-8 (default: standard input)");
  for (const auto& [letter, name, help] : mecab_flags) {
    command.option(fmt::format("-{},--{}", letter, name), &arguments->values[name],
                   std::string(help));
  }
  command.flag("-m,--marginal", &arguments->ignored, "Has no effect: %pP always works");
  command.option("-o,--output", &arguments->output, "Write to this file");
  command.threads(&arguments->threads);
  command.version("-v,--version");
  command.writes(&arguments->output);
  command.run([arguments] { run_mecab(*arguments); });
}

}  // namespace suitei::cli
