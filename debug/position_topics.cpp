// The topics of `info` that say where breakpoints, threads and code are.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "debug/command.h"
#include "debug/inspect/listings.h"
#include "debug/inspect/thread_groups.h"
#include "interp/machine/cluster.h"
#include "support/source_names.h"

namespace ptxrun::debug {
namespace {

using Words = std::string_view;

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
    const std::vector<std::string> locations = describe_locations(console.places(), each);
    const std::string what = !is_on_code         ? each.text
                             : locations.empty() ? "<pending> " + each.text
                                                 : "in " + locations.front();
    text += fmt::format(kRow, each.id, kTypes[static_cast<size_t>(each.kind)], each.temporary ? "del" : "keep",
                        each.enabled ? "y" : "n", what);
    for (size_t i = 1; i < locations.size(); ++i) text += fmt::format(kRow, "", "", "", "", "in " + locations[i]);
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

template <std::string (*Describe)(const ThreadView&, bool)>
void thread_table(Console& console, Words /*arguments*/) {
  console.out << console.ask([](const ThreadView& view, bool in_source) { return Describe(in_block(view), in_source); },
                             console.session.shows_source());
}

void threads(Console& console, Words /*arguments*/) {
  const auto describe = [](const ThreadView& view, const Places& places) {
    std::string text = fmt::format("Block {}:\n", coordinates(in_block(view).block->index));
    for (const ThreadGroup& each : groups_of(*view.block)) {
      const bool has_exited = each.position.activation == nullptr;
      text += fmt::format("{} thread{} {}{}: {}\n", each.threads.has(view.thread) ? '*' : ' ',
                          each.threads.size() > 1 ? "s" : "", to_string(each.threads),
                          has_exited ? "" : " in " + places.function_at(places.frame_for(each.position)),
                          describe_state(each));
    }
    return text;
  };
  console.out << console.ask(describe, console.places());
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
  const ThreadId thread = console.session.focus().thread;
  const std::vector<StackFrame> stack = console.session.stack_of(thread);
  const size_t number = console.session.number_in(stack);
  const Places& places = console.places();
  const auto describe = [&](Frame frame) {
    return places.steps_by_source ? places.function_at(frame)
                                  : fmt::format("{} at {}", full_name(*frame.function), places.lines_of(frame));
  };
  console.out << fmt::format("Frame {} of {}: {}\n", number, console.session.shape().name_of(thread),
                             describe(stack[number].frame));
  if (number + 1 < stack.size()) {
    const bool is_inlined = stack[number + 1].focus.frame == stack[number].focus.frame;
    console.out << fmt::format("{} {}\n", is_inlined ? "Inlined into" : "Called by", describe(stack[number + 1].frame));
  }
  if (places.shows_source()) return console.dispatch("info args");
  console.out << console.ask([](const ThreadView& view) { return format_named(view, parameters_of(view)); });
}

void line(Console& console, Words location) {
  std::set<std::string> shown;
  for (const Frame frame : console.locations_at(location)) {
    const std::string text =
        fmt::format("In {} at {}\n", console.places().function_of(frame), console.places().quote(frame));
    if (shown.insert(text).second) console.out << text;
  }
}

void source_functions(Console& console, Words part) {
  std::vector<SourceFrame> all = console.session.inlined_functions();
  for (const ir::Function* function : defined_functions(console.session.program())) {
    if (const std::vector<SourceFrame> frames = source_frames({function, function->body.data()}); !frames.empty())
      all.push_back(frames.back());
  }
  std::ranges::sort(all, {}, [](const SourceFrame& each) { return std::tie(each.file, each.line); });
  for (const SourceFrame& each : all) {
    const std::string name = display_signature(each.function);
    if (part.empty() ? !is_in_toolkit(each.file) : contains(name, part) || contains(each.function, part))
      console.out << fmt::format("{}: {}{}\n", each.short_place(), name, each.is_inlined ? " (inlined)" : "");
  }
}

void functions(Console& console, Words part) {
  if (console.session.shows_source()) return source_functions(console, part);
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
  for (const std::string_view file : files_of(console.session.program())) {
    if (!console.session.shows_source() || !file.starts_with("<PTX of "))
      console.out << file << (console.listing.text_of({file, 1}) ? "\n" : " (not found)\n");
  }
}

void kernel(Console& console, Words /*arguments*/) {
  const Session& session = console.session;
  const ir::Function& function = *session.shape().kernel;
  console.out << fmt::format("Kernel {}, grid {}, block {}, {} the sanitizers.\n",
                             session.shows_source() ? display_signature(function.name) : full_name(function),
                             coordinates(session.shape().blocks), coordinates(session.shape().threads),
                             session.is_sanitizing() ? "with" : "without");
  console.out << fmt::format("It has run {} warp instructions{}.\n",
                             console.ask([](const ThreadView& view) { return view.grid->steps; }),
                             session.has_ended() ? ", and ended" : "");
}

void checkpoints(Console& console, Words /*arguments*/) {
  const Timeline& timeline = console.session.timeline();
  const Checkpoints& all = timeline.checkpoints();
  const auto mebibytes = [](uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); };
  console.out << fmt::format("Checkpoints after the start: {}. They take at most {:.0f} of their {:g} MiB.\n",
                             all.size() - 1, mebibytes(all.memory(timeline.current())), mebibytes(all.budget));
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
      {"threads t", "", "Where the block's threads stand", threads},
      {"warps", "", "The same by warp", thread_table<format_warps>},
      {"lanes divergence", "", "Which lanes of the warp have diverged, and what each waits for",
       thread_table<format_divergence>},
      {"blocks", "", "The resident blocks", blocks},
      {"frame f", "", "The frame, its caller and its parameters", frame},
      {"line", "[LOCATION]", "The code at a location", line, kLocation},
      {"functions", "[TEXT]", "The functions, or those with TEXT in their name", functions},
      {"sources source", "", "The PTX and source files", sources},
      {"kernels program", "", "The launch, and how far it has got", kernel},
      {"checkpoints", "", "How many there are, and the memory that they take", checkpoints},
      {"reports", "", "What the sanitizers have found so far", reports},
  };
  return commands;
}

}  // namespace ptxrun::debug
