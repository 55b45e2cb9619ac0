// Writes shell completion and the man page from the definitions of the flags.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "cli/flags.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

std::vector<std::string> words_after(const CLI::App& command) {
  std::vector<std::string> words;
  for (const CLI::App* each : command.get_subcommands({})) words.push_back(each->get_name());
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
  }
  return words;
}

/// The arms of a shell's `case` on the command's name.
std::string flags_by_command(const CLI::App& app) {
  std::string arms;
  for (const CLI::App* command : app.get_subcommands({}))
    arms += fmt::format("    {}) choices='{}' ;;\n", command->get_name(), fmt::join(words_after(*command), " "));
  return arms + fmt::format("    *) choices='{}' ;;", fmt::join(words_after(app), " "));
}

std::string for_bash(const CLI::App& app) {
  return fmt::format(R"sh(_ptxrun() {{
  local choices
  ((COMP_CWORD == 1)) || [[ $2 == -* ]] || return 0
  case $( ((COMP_CWORD > 1)) && echo "${{COMP_WORDS[1]}}") in
{}
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$2")
}}
complete -o default -F _ptxrun ptxrun
)sh",
                     flags_by_command(app));
}

std::string for_zsh(const CLI::App& app) {
  return fmt::format(R"sh(#compdef ptxrun
local choices command
((CURRENT > 2)) && command=$words[2]
if [[ -z $command || $PREFIX == -* ]]; then
  case $command in
{}
  esac
  compadd -- ${{=choices}}
else
  _files
fi
)sh",
                     flags_by_command(app));
}

std::string with_backslashes_before(std::string_view marks, std::string_view text) {
  std::string escaped;
  for (const char each : text) escaped.append(marks.find(each) != std::string_view::npos ? 1 : 0, '\\') += each;
  return escaped;
}

std::string for_fish(const CLI::App& app) {
  std::string script;
  const auto add = [&](std::string_view flags, std::string_view help) {
    script += fmt::format("complete -c ptxrun {} -d '{}'\n", flags, with_backslashes_before("\\'", help));
  };
  for (const CLI::App* command : app.get_subcommands({})) {
    add("-f -n __fish_use_subcommand -a " + command->get_name(), command->get_description());
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames())
        add(fmt::format("-n '__fish_seen_subcommand_from {}' -l {}", command->get_name(), name),
            option->get_description());
    }
  }
  return script;
}

std::string for_man(const CLI::App& app) {
  const auto line = [](std::string_view text) { return "\\&" + with_backslashes_before("\\-", text) + "\n"; };
  std::string page =
      ".TH PTXRUN 1\n.ad l\n.nh\n.SH NAME\nptxrun \\- run NVIDIA PTX on the CPU\n.SH SYNOPSIS\n.B ptxrun\nCOMMAND "
      "[FLAG...] "
      "[WORD...]\n";
  page += ".SH DESCRIPTION\n" + line(app.get_description()) + ".PP\n" + line(app.get_footer()) + ".SH COMMANDS\n";
  for (const CLI::App* command : app.get_subcommands({})) {
    page += ".SS ptxrun " + command->get_name() + "\n" + line(command->get_description() + ".");
    for (const CLI::Option* option : command->get_options()) {
      if (option == command->get_help_ptr()) continue;
      const std::string value = option->get_expected_min() > 0 ? option->get_type_name() : "";
      page += ".TP\n.B " + line(trim(option->get_name(false, true) + " " + std::string(split_once(value, ':').first))) +
              line(option->get_description());
    }
  }
  return page + ".SH SEE ALSO\nThe manual is installed in share/doc/ptxrun.\n";
}

}  // namespace

std::string describe_commands(const CLI::App& app, std::string_view kind) {
  return (kind == "bash" ? for_bash : kind == "zsh" ? for_zsh : kind == "fish" ? for_fish : for_man)(app);
}

}  // namespace ptxrun::cli
