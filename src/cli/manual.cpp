#include <fmt/ranges.h>

#include <algorithm>
#include <memory>

#include "cli/commands.h"
#include "cli/common/console.h"
#include "suitei/version.h"

namespace suitei::cli {
namespace {

/// `text` with `before` in front of each of the characters `special`.
std::string marked(std::string_view text, std::string_view special, std::string_view before) {
  std::string out;
  for (const char c : text) (out += special.find(c) == std::string_view::npos ? "" : before) += c;
  return out;
}

std::string synopsis(const CommandHelp& command) {
  std::string line = command.path + (command.subcommands.empty() ? " [OPTIONS]" : " COMMAND");
  for (const ArgumentHelp& argument : command.arguments) {
    if (!argument.is_positional() && !argument.is_required) continue;
    const std::string words = argument.is_positional()
                                  ? argument.names[0] + (argument.repeats ? "..." : "")
                                  : argument.names[0] + ' ' + argument.value;
    line += argument.is_required ? ' ' + words : " [" + words + ']';
  }
  return line;
}

std::string heading(const ArgumentHelp& argument) {
  const bool has_value = !argument.is_positional() && !argument.value.empty();
  return fmt::format("{}{}{}", fmt::join(argument.names, ", "), has_value ? " " : "",
                     has_value ? argument.value : "");
}

std::string meaning(const ArgumentHelp& argument) {
  return argument.help + (argument.initial.empty() ? "" : " (default: " + argument.initial + ')');
}

/// Lines that roff prints as they are.
std::string roff(std::string_view text) {
  std::string out = "\\&";
  for (const char c : text)
    out += c == '\n' ? "\n\\&" : c == '\'' ? "\\(aq" : marked({&c, 1}, "\\-", "\\");
  return out + '\n';
}

std::string as_man(const std::vector<CommandHelp>& commands) {
  std::string page = fmt::format(".TH SUITEI 1 \"\" \"suitei {}\"\n.SH NAME\nsuitei \\- {}",
                                 version(), roff(commands[0].description));
  for (const CommandHelp& command : commands) {
    page += &command == commands.data() ? ".SH SYNOPSIS\n" : ".SH \"" + command.path + "\"\n";
    page += ".B " + roff(synopsis(command)) + ".PP\n" + roff(command.description);
    for (const ArgumentHelp& argument : command.arguments)
      page += ".TP\n.B " + roff(heading(argument)) + roff(meaning(argument));
    page += ".PP\n.EX\n" + roff(command.example) + ".EE\n";
  }
  return page + ".SH EXIT STATUS\n0; 1 for bad input or a failed run; 2 for wrong usage.\n";
}

std::string as_markdown(const std::vector<CommandHelp>& commands) {
  std::string page = "# Command line\n";
  for (const CommandHelp& command : commands) {
    page += fmt::format("\n## {}\n\n`{}`\n\n{}\n\n", command.path, synopsis(command),
                        command.description);
    for (const ArgumentHelp& argument : command.arguments)
      page +=
          fmt::format("- `{}`: {}\n", heading(argument), marked(meaning(argument), "\\*_[]", "\\"));
    page += fmt::format("\n```sh\n{}\n```\n", command.example);
  }
  return page;
}

/// The script looks words up by the command so far, or by that and the option before the cursor.
std::string as_bash(const std::vector<CommandHelp>& commands) {
  std::string script = "_suitei_words() {\n  case $1 in\n";
  for (const CommandHelp& command : commands) {
    std::vector<std::string> words = command.subcommands;
    for (const ArgumentHelp& argument : command.arguments) {
      if (argument.is_positional()) continue;
      words.insert(words.end(), argument.names.begin(), argument.names.end());
      if (argument.value.find('|') == std::string::npos) continue;
      std::string choices = argument.value;
      std::ranges::replace(choices, '|', ' ');
      for (const std::string& name : argument.names)
        script += fmt::format("    '{} {}') echo '{}' ;;\n", command.path, name, choices);
    }
    script += fmt::format("    '{}') echo '{} --help' ;;\n", command.path, fmt::join(words, " "));
  }
  return script + R"(  esac
}
_suitei() {
  local command=suitei word words current=${COMP_WORDS[COMP_CWORD]}
  for word in "${COMP_WORDS[@]:1:$((COMP_CWORD - 1))}"; do
    [[ $word != -* && -n $(_suitei_words "$command $word") ]] && command+=" $word"
  done
  words=$(_suitei_words "$command ${COMP_WORDS[COMP_CWORD - 1]}")
  [[ -n $words ]] || words=$(_suitei_words "$command")
  [[ $current == -* ]] || words=${words%% -*}
  [[ $current != -* && $words == -* ]] || COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _suitei suitei
)";
}

std::string as_zsh(const std::vector<CommandHelp>& commands) {
  return "(( $+functions[compdef] )) || { autoload -U compinit && compinit }\n"
         "autoload -U bashcompinit && bashcompinit\n" +
         as_bash(commands);
}

using Rendering = std::string (*)(const std::vector<CommandHelp>&);

void add_rendering(Command program, Command command, const std::string& option,
                   const std::vector<std::pair<std::string, Rendering>>& renderings) {
  const auto render = std::make_shared<Rendering>(renderings[0].second);
  command.choice(option, render.get(), renderings, "What to write it for");
  command.run([program, render] { print((*render)(program.describe())); });
}

}  // namespace

void add_manual(Command program) {
  add_rendering(program,
                program.add("manual", "Print every command's help as a manual page",
                            "suitei manual | man -l -"),
                "--format", {{"man", as_man}, {"markdown", as_markdown}});
  add_rendering(program,
                program.add("completion", "Print a script that completes commands and options",
                            "suitei completion --shell bash > suitei.bash"),
                "--shell", {{"bash", as_bash}, {"zsh", as_zsh}});
}

}  // namespace suitei::cli
