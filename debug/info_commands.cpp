#include <fmt/format.h>

#include <algorithm>

#include "debug/command.h"
#include "debug/inspect/listings.h"

namespace ptxrun::debug {
namespace {

template <bool WithSpecial>
void registers(Console& console, std::string_view arguments) {
  const auto list = [](const ThreadView& view, const std::string& names) {
    std::vector<Named> all;
    for (std::string_view rest = names; !rest.empty();) {
      const std::string_view name = take_word(rest);
      // Here a bare name is a register's, even where the source has names.
      const bool is_bare = has_source_frame(view) && !contains("%$", name.substr(0, 1));
      all.push_back({std::string(name), Expression(fmt::format("{}{}", is_bare ? "%" : "", name)).evaluate(view)});
    }
    if (names.empty()) all = registers_of(in_frame(view));
    if (WithSpecial) std::ranges::copy(special_registers_of(view), std::back_inserter(all));
    return format_registers(view, all);
  };
  console.out << console.ask(list, std::string(arguments));
}

constexpr char kNoArguments[] = "No arguments.\n";
constexpr char kNoLocals[] = "No locals.\n";
constexpr char kNoGlobals[] = "None.\n";

/// `IfNone` is gdb's answer, for a frame of the source.
template <std::vector<Named> (*List)(const ThreadView&), const char* IfNone>
void values(Console& console, std::string_view /*arguments*/) {
  console.out << console.ask([](const ThreadView& view) {
    const std::string text = format_named(view, List(view));
    return !text.empty() ? text : has_source_frame(view) ? std::string(IfNone) : "None.\n";
  });
}

template <std::string (*Describe)(const ThreadView&)>
void describe_block(Console& console, std::string_view /*arguments*/) {
  console.out << console.ask([](const ThreadView& view) { return Describe(in_block(view)); });
}

std::vector<Named> arguments_of(const ThreadView& view) {
  return has_source_frame(view) ? source_arguments_of(view) : parameters_of(in_frame(view));
}

std::vector<Named> locals_of(const ThreadView& view) {
  if (has_source_frame(view)) return source_locals_of(view);
  std::vector<Named> all = registers_of(in_frame(view));
  const std::vector<Named> parameters = parameters_of(view);
  std::erase_if(all, [&](const Named& each) { return std::ranges::count(parameters, each.name, &Named::name) != 0; });
  std::ranges::copy(variables_of(view), std::back_inserter(all));
  return all;
}

void displays(Console& console, std::string_view /*arguments*/) {
  if (console.displays.empty()) console.out << "No displays.\n";
  for (const auto& [number, text] : console.displays) console.out << fmt::format("{}: {}\n", number, text);
}

}  // namespace

const Commands& info_commands() {
  using enum Command::Takes;
  static const Commands commands = joined(
      {
          {"registers r re", "[NAME...]", "The frame's registers", registers<false>, kExpression},
          {"all-registers", "", "Those, and the special registers", registers<true>},
          {"args", "", "The frame's parameters", values<arguments_of, kNoArguments>},
          {"locals", "", "Its variables in the source, or else its other registers and its memory",
           values<locals_of, kNoLocals>},
          {"variables", "", "Buffers, and global and constant variables", values<globals_of, kNoGlobals>},
          {"tmem", "", "The block's tensor memory: its allocations, and who waits for it",
           describe_block<describe_tensor_memory>},
          {"display", "", "What is printed at every stop", displays},
      },
      position_topics());
  return commands;
}

}  // namespace ptxrun::debug
