#include "cli/common/command.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <memory>
#include <new>
#include <sstream>
#include <type_traits>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/outputs.h"
#include "cli/common/package.h"
#include "io/bytes/file_guard.h"
#include "suitei/missing_package.h"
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

std::string with_dashes(std::string_view name) {
  std::string dashed(name);
  std::ranges::replace(dashed, '_', '-');
  return dashed;
}

template <class T>
void add_field(CLI::App& app, const std::string& flag, T* field, const Option& option) {
  const std::string help(option.help);
  if constexpr (std::is_same_v<T, bool>) {
    app.add_flag(*field ? fmt::format("{},!--no-{}", flag, flag.substr(2)) : flag, *field, help);
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    app.add_option_function<std::string>(
        flag, [field](const std::string& path) { *field = path; }, help);
  } else {
    CLI::Option* added = app.add_option(flag, *field, help)->allow_extra_args(false);
    if constexpr (std::is_same_v<T, std::vector<double>>)
      added->delimiter(',')->check(CLI::Number.description(""));
    if constexpr (std::is_arithmetic_v<T>) {
      if (!option.bounds.zero_is_unset) added->default_str(fmt::format("{}", *field));
    }
  }
}

/// Fits each option's help to 80 columns, and ends it with the default, as the manual page does.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    const bool has_value = option->nonpositional() && option->get_expected_max() > 0;
    return has_value ? ' ' + option->get_type_name() : "";
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    std::string text = option->get_description();
    if (option->get_expected_max() > 0 && !option->get_default_str().empty())
      text += " (default: " + option->get_default_str() + ')';
    if (option->nonpositional() && option->get_required()) text += " (required)";
    const std::size_t width = 80 - get_column_width();
    for (std::size_t start = 0; start + width < text.size();) {
      const std::size_t space = text.rfind(' ', start + width);
      if (space == std::string::npos || space < start) break;
      text[space] = '\n';
      start = space + 1;
    }
    return text;
  }
};

std::string example_footer(const std::string& example) {
  return "Example:\n  " + CLI::detail::find_and_replace(example, "\n", "\n  ");
}

void add_help(const CLI::App& app, const std::string& path, std::vector<CommandHelp>& list) {
  const std::string footer = CLI::detail::find_and_replace(app.get_footer(), "\n  ", "\n");
  CommandHelp help{path, app.get_description(), footer.substr(footer.find('\n') + 1)};
  for (const CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    std::vector<std::string> names;
    for (const std::string& name : option->get_snames()) names.push_back('-' + name);
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    if (names.empty()) names.push_back(option->get_name());
    const bool is_flag = option->get_expected_max() == 0;
    help.arguments.push_back({names, is_flag ? "" : option->get_type_name(),
                              is_flag ? "" : option->get_default_str(), option->get_description(),
                              option->get_required(), option->get_expected_max() > 1});
  }
  std::ranges::stable_partition(help.arguments, &ArgumentHelp::is_positional);
  const std::vector<const CLI::App*> below = app.get_subcommands({});
  for (const CLI::App* command : below) help.subcommands.push_back(command->get_name());
  list.push_back(std::move(help));
  for (const CLI::App* command : below) add_help(*command, path + ' ' + command->get_name(), list);
}

/// CLI11 says only that a subcommand is required, even when it was given a wrong one.
void refuse_unknown_command(const CLI::App& app) {
  for (const CLI::App* chosen : app.get_subcommands()) refuse_unknown_command(*chosen);
  const std::vector<std::string> rest = app.remaining();
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (names.empty() || rest.empty() || rest.front().starts_with('-')) return;
  throw InvalidArgument(
      fmt::format("{} has no command '{}'", app.get_name(), printable(rest.front())),
      fmt::format("choose from {}", fmt::join(names, ", ")));
}

void run_or_explain(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream help;
    app.exit(request, help);
    print(help.str());
  } catch (const CLI::RequiredError&) {
    refuse_unknown_command(app);
    throw;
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

void Command::alias(const std::string& name) { app_->alias(name); }

void Command::last_value_wins() { app_->option_defaults()->take_last(); }

void Command::version(const std::string& names) {
  app_->set_version_flag(
      names, [] { return fmt::format("suitei {} ({})", suitei::version(), simd_target()); });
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

void Command::options(const Options& list, std::initializer_list<std::string_view> except) {
  for (const Option& option : list) {
    if (std::ranges::find(except, option.name) != except.end()) continue;
    const std::string flag = "--" + with_dashes(option.name);
    const auto add = [&]<class Field>(const Field& field) {
      if constexpr (std::is_same_v<Field, Choice>) {
        std::vector<std::string> words;
        for (const std::string_view name : field.names) words.push_back(with_dashes(name));
        add_choice(flag, words, with_dashes(field.chosen), std::string(option.help), field.select);
      } else {
        add_field(*app_, flag, field, option);
      }
    };
    std::visit(add, option.field);
  }
}

void Command::writes(Path argument) { outputs_->push_back(argument); }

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

bool Command::given(const std::string& name) const {
  const CLI::Option* option = app_->get_option_no_throw(name);
  return option != nullptr && option->count() > 0;
}

void Command::run(std::function<void()> action) {
  app_->callback([outputs = outputs_, action = std::move(action)] {
    std::vector<std::string> given;
    const auto add = [&]<class T>(const T* value) {
      if (*value != T{}) given.push_back(std::optional<std::string>(*value).value());
    };
    for (const Path& output : *outputs) std::visit(add, output);
    const io::FileGuard guard;
    io::FileGuard::declare_output("/dev/stdout");
    declare_outputs(given);
    try {
      action();
    } catch (const MissingPackage& error) {
      const auto is_pipe = [](const std::filesystem::path& path) {
        return path == "-" || path == "/dev/stdin" || std::filesystem::is_other(path);
      };
      if (std::ranges::none_of(guard.inputs(), is_pipe)) throw;
      throw Error(error.what(), "to read this from a pipe, run `python -m suitei` in its place");
    }
  });
}

std::vector<CommandHelp> Command::describe() const {
  std::vector<CommandHelp> list;
  add_help(*app_, app_->get_name(), list);
  return list;
}

int run_program(int argc, char** argv, const std::function<void(Command)>& declare) {
  // Past `ulimit -f`, fail with a message and remove the temporary file instead of dying.
  std::signal(SIGXFSZ, SIG_IGN);
  CLI::App app("Linear regression and linear-chain CRFs by ML, MAP or full Bayes.", "suitei");
  app.formatter(std::make_shared<HelpFormatter>());
  Command(app).version("--version");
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
  } catch (const MissingPackage& error) {
    hand_over(argc, argv);
    return fail(error.what(), 1);
  } catch (const InvalidArgument& error) {
    return fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

}  // namespace suitei::cli
