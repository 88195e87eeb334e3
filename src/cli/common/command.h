#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "suitei/option.h"

namespace CLI {
class App;
}

namespace suitei::cli {

struct ArgumentHelp {
  [[nodiscard]] bool is_positional() const { return !names[0].starts_with('-'); }

  std::vector<std::string> names;
  /// A type, or choices with bars between; empty for a flag.
  std::string value;
  std::string initial;
  std::string help;
  bool is_required;
  bool repeats;
};

struct CommandHelp {
  /// As it is typed: "suitei crf train".
  std::string path;
  std::string description;
  std::string example;
  std::vector<std::string> subcommands = {};
  std::vector<ArgumentHelp> arguments = {};
};

/// A subcommand. Only command.cpp includes CLI11, which is slow to compile.
class Command {
 public:
  /// Where a value goes. It must live until the command has run.
  using Target =
      std::variant<std::string*, int*, std::uint64_t*, double*, std::vector<std::string>*,
                   std::optional<std::string>*, std::optional<int>*, std::optional<double>*>;

  explicit Command(CLI::App& app) : app_(&app) {}

  /// `example` is one or more command lines, shown at the end of --help.
  Command add(const std::string& name, const std::string& description, const std::string& example);

  /// Another name for this command.
  void alias(const std::string& name);
  /// An option that takes one value may be repeated, and the last counts, here and in the commands
  /// below. Call it before declaring them.
  void last_value_wins();
  /// A flag that prints the version.
  void version(const std::string& names);

  /// A positional argument or an option ("-o,--output") that must be given.
  void required(const std::string& names, Target target, const std::string& help);
  /// One that may be left out; --help shows the target's present value as the default.
  void option(const std::string& names, Target target, const std::string& help);
  void flag(const std::string& names, bool* target, const std::string& help);

  /// A flag --some-name for each of the core's options, apart from those named in `except`.
  void options(const Options& list, std::initializer_list<std::string_view> except = {});

  /// Declares that an argument names a file to write. It must be writable before the command runs,
  /// and the command is refused as soon as it opens that file as an input.
  using Path = std::variant<const std::string*, const std::optional<std::string>*>;
  void writes(Path argument);

  /// An option that takes one of `values`, in any letter case.
  template <class T, class Value = T>
  void choice(const std::string& names, T* target,
              const std::vector<std::pair<std::string, Value>>& values, const std::string& help) {
    std::vector<std::string> words;
    std::string default_word;
    for (const auto& [word, value] : values) {
      words.push_back(word);
      if (*target == value) default_word = word;
    }
    add_choice(names, words, default_word, help,
               [target, values](std::size_t index) { *target = values[index].second; });
  }

  // Options that mean the same wherever they apply.
  void json(bool* target);
  void threads(int* target);
  void encoding(std::string* target);
  void seed(std::uint64_t* target);
  /// --quiet, which silences progress and warnings.
  void quiet();

  /// Whether the user gave this option; for use while the command runs.
  [[nodiscard]] bool given(const std::string& name) const;

  void run(std::function<void()> action);

  /// What --help says of this command, and then of each one below it.
  [[nodiscard]] std::vector<CommandHelp> describe() const;

 private:
  void add_choice(const std::string& names, const std::vector<std::string>& words,
                  const std::string& default_word, const std::string& help,
                  const std::function<void(std::size_t)>& select);

  CLI::App* app_;
  std::shared_ptr<std::vector<Path>> outputs_ = std::make_shared<std::vector<Path>>();
};

/// Declares the commands through `declare`, runs the chosen one and returns the exit status: 1 for
/// an Error, and 2 for wrong usage, which includes InvalidArgument.
int run_program(int argc, char** argv, const std::function<void(Command)>& declare);

}  // namespace suitei::cli
