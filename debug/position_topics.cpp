// The topics of `info` that say where breakpoints, threads and code are.
#include <fmt/format.h>

#include <algorithm>

#include "debug/command.h"
#include "debug/inspect/listings.h"
#include "debug/inspect/thread_groups.h"
#include "interp/machine/cluster.h"

namespace ptxrun::debug {
namespace {

using Words = std::string_view;

std::string in_function_at(Frame frame) {
  return fmt::format("in {} at {}", plain_name(*frame.function), describe_lines(frame));
}

std::string describe_filter(const Shape& shape, const Breakpoint::Filter& only) {
  std::string text;
  if (only.block) text += " block " + coordinates(shape.blocks.position_of(*only.block));
  if (only.warp) text += fmt::format(" warp {}", *only.warp);
  if (only.lane) text += fmt::format(" lane {}", *only.lane);
  if (only.thread) text += " thread " + coordinates(shape.threads.position_of(*only.thread));
  return text;
}

template <bool OnlyWatchpoints>
void breakpoints(Console& console, Words arguments) {
  constexpr std::array<std::string_view, 4> kTypes = {"breakpoint", "watchpoint", "read watchpoint", "acc watchpoint"};
  constexpr std::string_view kRow = "{:<4} {:<15} {:<4} {:<3} {}\n";
  const std::vector<uint32_t> named = numbers_in(arguments, "a breakpoint's number");
  std::string text;
  for (const Breakpoint& each : console.session.breakpoints()) {
    const bool is_on_code = each.kind == Breakpoint::Kind::kCode;
    if ((OnlyWatchpoints && is_on_code) || (!named.empty() && std::ranges::count(named, each.id) == 0)) continue;
    text += fmt::format(kRow, each.id, kTypes[static_cast<size_t>(each.kind)], each.temporary ? "del" : "keep",
                        each.enabled ? "y" : "n", is_on_code ? in_function_at(each.locations.front()) : each.text);
    for (size_t i = 1; i < each.locations.size(); ++i)
      text += fmt::format(kRow, "", "", "", "", in_function_at(each.locations[i]));
    if (const std::string only = describe_filter(console.session.shape(), each.only); !only.empty())
      text += fmt::format("\tstop only in{}\n", only);
    if (!each.condition.empty()) text += fmt::format("\tstop only if {}\n", each.condition);
    if (each.hits != 0)
      text += fmt::format("\tbreakpoint already hit {} time{}\n", each.hits, each.hits > 1 ? "s" : "");
    if (each.ignore != 0) text += fmt::format("\tignore next {} hits\n", each.ignore);
    for (const std::string& action : console.actions[each.id]) text += fmt::format("\t  {}\n", action);
  }
  console.out << (text.empty() ? OnlyWatchpoints ? "No watchpoints.\n" : "No breakpoints or watchpoints.\n"
                               : fmt::format(kRow, "Num", "Type", "Disp", "Enb", "What") + text);
}

template <std::string (*Describe)(const ThreadView&)>
void thread_table(Console& console, Words /*arguments*/) {
  console.out << console.ask([](const ThreadView& view) { return Describe(in_block(view)); });
}

std::string describe_threads(const ThreadView& view) {
  std::string text = fmt::format("Block {}:\n", coordinates(view.block->index));
  for (const ThreadGroup& each : groups_of(*view.block)) {
    const bool has_exited = each.position.activation == nullptr;
    text += fmt::format("{} thread{} {}{}: {}\n", each.threads.has(view.thread) ? '*' : ' ',
                        each.threads.size() > 1 ? "s" : "", to_string(each.threads),
                        has_exited ? "" : " " + in_function_at(frame_of(each.position)), describe_state(each));
  }
  return text;
}

void blocks(Console& console, Words /*arguments*/) {
  const auto describe = [](Inferior& inferior, uint64_t chosen) {
    std::string text;
    uint64_t resident = 0;
    for (machine::Cluster* cluster : inferior.grid->resident) {
      for (machine::Block& block : cluster->blocks) {
        text += fmt::format("{} block {}: {} of {} threads alive{}\n", inferior.index_of(block) == chosen ? '*' : ' ',
                            coordinates(block.index), block.alive().size(), inferior.grid->config.threads.volume(),
                            inferior.site != nullptr && inferior.block == &block ? ", running" : "");
        ++resident;
      }
    }
    const auto started = static_cast<uint64_t>(std::count(inferior.started.begin(), inferior.started.end(), true));
    return text + fmt::format("{} finished, {} resident, {} not started.\n", started - resident, resident,
                              inferior.grid->config.blocks.volume() - started);
  };
  console.out << console.session.query(describe, console.session.focus().thread.block);
}

void frame(Console& console, Words /*arguments*/) {
  console.ask([](const ThreadView& view) { in_frame(view); });
  const Focus focus = console.session.focus();
  const std::vector<Frame> stack = console.session.backtrace(focus.thread);
  const auto describe = [&](size_t number) {
    return fmt::format("{} at {}", full_name(*stack[number].function), describe_lines(stack[number]));
  };
  console.out << fmt::format("Frame {} of {}: {}\n", focus.frame, console.session.shape().name_of(focus.thread),
                             describe(focus.frame));
  if (focus.frame + 1 < stack.size()) console.out << fmt::format("Called by {}\n", describe(focus.frame + 1));
  console.out << console.ask([](const ThreadView& view) { return format_named(view, parameters_of(view)); });
}

void line(Console& console, Words location) {
  for (const Frame frame : console.locations_at(location))
    console.out << fmt::format("In {} at {}\n", plain_name(*frame.function), describe_instruction(frame));
}

void functions(Console& console, Words part) {
  for (const ir::Function* function : defined_functions(console.session.program())) {
    const std::string name = full_name(*function);
    if (!contains(name, part) && !contains(function->name, part)) continue;
    const Source& source = *function->module->source;
    console.out << fmt::format("{}:{}: {} {}{}\n", source.name(), source.position_of(function->name).line,
                               function->is_kernel ? ".entry" : ".func", function->name,
                               name == function->name ? "" : ", which is " + name);
  }
}

void sources(Console& console, Words /*arguments*/) {
  for (const std::string_view file : files_of(console.session.program()))
    console.out << file << (console.listing.text_of({file, 1}) ? "\n" : " (not found)\n");
}

void kernel(Console& console, Words /*arguments*/) {
  const Session& session = console.session;
  console.out << fmt::format("Kernel {}, grid {}, block {}, {} the sanitizers.\n", full_name(*session.shape().kernel),
                             coordinates(session.shape().blocks), coordinates(session.shape().threads),
                             session.is_sanitizing() ? "with" : "without");
  console.out << fmt::format("It has run {} warp instructions{}.\n",
                             console.ask([](const ThreadView& view) { return view.grid->steps; }),
                             session.has_ended() ? ", and ended" : "");
}

void reports(Console& console, Words /*arguments*/) {
  const std::string text = console.session.query([](Inferior& inferior) {
    std::string all;
    for (const sanitize::Report& report : *inferior.reports) all += to_string(report);
    return all;
  });
  console.out << (text.empty() ? "No reports before this point.\n" : text);
}

}  // namespace

const Commands& position_topics() {
  using enum Command::Takes;
  static const Commands commands = {
      {"breakpoints b", "[N...]", "Breakpoints and watchpoints", breakpoints<false>},
      {"watchpoints", "[N...]", "Only watchpoints", breakpoints<true>},
      {"threads t", "", "Where the block's threads stand", thread_table<describe_threads>},
      {"warps", "", "The same by warp", thread_table<format_warps>},
      {"lanes divergence", "", "Which lanes of the warp have diverged, and what each waits for",
       thread_table<format_divergence>},
      {"blocks", "", "The resident blocks", blocks},
      {"frame f", "", "The frame, its caller and its parameters", frame},
      {"line", "[LOCATION]", "The instructions at a location", line, kLocation},
      {"functions", "[TEXT]", "The functions, or those with TEXT in their name", functions},
      {"sources source", "", "The PTX and source files", sources},
      {"kernels program", "", "The launch, and how far it has got", kernel},
      {"reports", "", "What the sanitizers have found so far", reports},
  };
  return commands;
}

}  // namespace ptxrun::debug
