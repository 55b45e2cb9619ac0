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
      all.push_back({std::string(name), Expression(name).evaluate(view)});
    }
    if (names.empty()) all = registers_of(in_frame(view));
    if (WithSpecial) std::ranges::copy(special_registers_of(view), std::back_inserter(all));
    return format_registers(view, all);
  };
  console.out << console.ask(list, std::string(arguments));
}

template <std::vector<Named> (*List)(const ThreadView&)>
void values(Console& console, std::string_view /*arguments*/) {
  const std::string text = console.ask([](const ThreadView& view) { return format_named(view, List(view)); });
  console.out << (text.empty() ? "None.\n" : text);
}

template <std::string (*Describe)(const ThreadView&)>
void describe_block(Console& console, std::string_view /*arguments*/) {
  console.out << console.ask([](const ThreadView& view) { return Describe(in_block(view)); });
}

std::vector<Named> arguments_of(const ThreadView& view) { return parameters_of(in_frame(view)); }

std::vector<Named> locals_of(const ThreadView& view) {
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
          {"args", "", "The frame's parameters", values<arguments_of>},
          {"locals", "", "Its other registers, and its local and shared variables", values<locals_of>},
          {"variables", "", "Buffers, and global and constant variables", values<globals_of>},
          {"tmem", "", "The block's tensor memory: its allocations, and who waits for it",
           describe_block<describe_tensor_memory>},
          {"display", "", "What is printed at every stop", displays},
      },
      position_topics());
  return commands;
}

}  // namespace ptxrun::debug
