#include "cli/common/command.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <new>
#include <sstream>
#include <type_traits>

#include "base/text.h"
#include "cli/common/console.h"
#include "suitei/error.h"
#include "suitei/version.h"

namespace suitei::cli {
namespace {

CLI::Option* add_target(CLI::App& app, const std::string& names, Command::Target target,
                        const std::string& help) {
  CLI::Option* option =
      std::visit([&](auto* value) { return app.add_option(names, *value, help); }, target);
  // A repeatable option takes one value each time, so it cannot swallow a positional argument.
  return option->nonpositional() ? option->allow_extra_args(false) : option;
}

std::string example_footer(const std::string& example) {
  return "Example:\n  " + CLI::detail::find_and_replace(example, "\n", "\n  ");
}

void run_or_explain(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream help;
    app.exit(request, help);
    print(help.str());
  }
}

int fail(std::string_view message, int status) {
  print_error(message);
  return status;
}

}  // namespace

Command Command::add(const std::string& name, const std::string& description,
                     const std::string& example) {
  app_->require_subcommand(1);
  return Command(*app_->add_subcommand(name, description)->footer(example_footer(example)));
}

void Command::required(const std::string& names, Target target, const std::string& help) {
  add_target(*app_, names, target, help)->required();
}

void Command::option(const std::string& names, Target target, const std::string& help) {
  CLI::Option* option = add_target(*app_, names, target, help);
  std::visit(
      [&]<class T>(T* value) {
        if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
          option->default_str(fmt::format("{}", *value));
        }
      },
      target);
}

void Command::flag(const std::string& names, bool* target, const std::string& help) {
  app_->add_flag(names, *target, help);
}

void Command::add_choice(const std::string& names, const std::vector<std::string>& words,
                         const std::string& default_word, const std::string& help,
                         const std::function<void(std::size_t)>& select) {
  const auto on_word = [=](const std::string& word) {
    select(choose(names, word, std::vector<std::string_view>(words.begin(), words.end())));
  };
  app_->add_option_function<std::string>(names, on_word, help)
      ->type_name(fmt::format("{}", fmt::join(words, "|")))
      ->default_str(default_word);
}

void Command::json(bool* target) { flag("--json", target, "Print the result as JSON"); }

void Command::threads(int* target) {
  option("--threads", target, "Threads to use; 0 uses every core");
}

void Command::encoding(std::string* target) {
  option("--encoding", target,
         "Encoding of text input, such as CP932, EUC-JP or UTF-16 (default: UTF-8)");
}

void Command::seed(std::uint64_t* target) { option("--seed", target, "Seed for random numbers"); }

void Command::quiet() {
  app_->add_flag_callback("-q,--quiet", silence, "Print no progress and no warnings");
}

bool Command::given(const std::string& name) const { return app_->count(name) > 0; }

void Command::run(std::function<void()> action) { app_->callback(std::move(action)); }

int run_program(int argc, char** argv, const std::function<void(Command)>& declare) {
  // Past `ulimit -f`, fail with a message and remove the temporary file instead of dying.
  std::signal(SIGXFSZ, SIG_IGN);
  CLI::App app("Linear regression and linear-chain CRFs by ML, MAP or full Bayes.", "suitei");
  app.set_version_flag("--version",
                       [] { return fmt::format("suitei {} ({})", version(), simd_target()); });
  app.footer(
      example_footer("suitei regress fit data.csv 'y ~ poly(x, 3)'\n"
                     "suitei crf train train.txt -o tagger.suitei"));
  declare(Command(app));
  try {
    run_or_explain(app, argc, argv);
    flush_output();
    return 0;
  } catch (const CLI::ParseError& error) {
    return fail(fmt::format("{}\nhint: add --help for the options and an example", error.what()),
                2);
  } catch (const InvalidArgument& error) {
    return fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

}  // namespace suitei::cli
