// Commands that choose a thread and a frame.
#include <fmt/format.h>

#include <algorithm>

#include "debug/command.h"

namespace ptxrun::debug {
namespace {

void show_focus(Console& console, std::string_view verb) {
  const ThreadId id = console.session.focus().thread;
  console.out << fmt::format("[{} {}, warp {}, lane {}]\n", verb, console.session.shape().name_of(id),
                             id.thread / kWarpSize, id.thread % kWarpSize);
}

void choose(Console& console, std::string_view arguments) {
  Session& session = console.session;
  // cuda-gdb asks with `cuda block thread`.
  if (arguments.find_first_of("0123456789") == std::string_view::npos) {
    while (!arguments.empty()) {
      if (const std::string_view word = take_word(arguments);
          !is_one_of(word, {"kernel", "block", "warp", "lane", "thread"}))
        throw BadInput(fmt::format("'{}' is not a number, or (X,Y,Z)", word));
    }
    return show_focus(console, "Current focus is");
  }
  if (arguments.starts_with("kernel 0")) arguments = trim(arguments.substr(std::string_view("kernel 0").size()));
  const ThreadId chosen = chosen_by(take_filter(session.shape(), arguments), session);
  if (!arguments.empty()) throw BadInput(fmt::format("'{}' is not block, warp, lane or thread", take_word(arguments)));
  const std::optional<Stop> stop = session.switch_to(chosen);
  if (!stop || stop->reason == StopReason::kStep) show_focus(console, "Switching focus to");
  stop ? console.announce(*stop) : console.show_frame();
}

void choose_by(Console& console, std::string_view word, std::string_view arguments) {
  choose(console, fmt::format("{} {}", word, arguments));
}

/// "all COMMAND", or "0-3 8 COMMAND"
void apply(Console& console, std::string_view arguments) {
  Session& session = console.session;
  const Focus old = session.focus();
  std::string_view command =
      arguments.substr(std::min(arguments.find_first_not_of("0123456789- \t"), arguments.size()));
  std::vector<uint32_t> threads = numbers_in(trim(arguments.substr(0, arguments.size() - command.size())), "a thread");
  if (threads.empty() && take_word(command) != "all")
    throw BadInput("'thread apply' takes 'all' or numbers, and a command");
  if (threads.empty()) threads = numbers_in(fmt::format("0-{}", session.shape().threads.volume() - 1), "a thread");
  required(command, "a command");
  const Tick now = session.timeline().now();
  try {
    for (const uint32_t thread : threads) {
      if (thread >= session.shape().threads.volume()) throw BadInput(fmt::format("there is no thread {}", thread));
      if (session.backtrace({old.thread.block, thread}).empty()) continue;
      session.select(session.focus_on({old.thread.block, thread}));
      console.out << fmt::format("Thread {}:\n", coordinates(session.shape().threads.position_of(thread)));
      console.dispatch(command);
      if (session.timeline().now() != now) return;
    }
  } catch (const BadInput&) {
    if (session.timeline().now() == now) session.select(old);
    throw;
  }
  session.select(old);
}

void choose_thread(Console& console, std::string_view arguments) {
  std::string_view rest = arguments;
  take_word(rest) == "apply" ? apply(console, rest) : choose_by(console, "thread", arguments);
}

std::vector<StackFrame> stack_of(Console& console) {
  std::vector<StackFrame> stack = console.session.stack_of(console.session.focus().thread);
  if (stack.empty())
    throw BadInput(console.session.has_ended() ? "no stack: the kernel has ended" : "no stack: this thread has exited");
  return stack;
}

/// `info locals` for a frame that is not the chosen one.
void show_locals(Console& console, Focus frame) {
  const Focus old = console.session.focus();
  console.session.select(frame);
  try {
    console.dispatch("info locals");
  } catch (const BadInput& error) {
    console.out << fmt::format("<{}>\n", error.what());
  }
  console.session.select(old);
}

void backtrace(Console& console, std::string_view arguments) {
  const std::vector<StackFrame> stack = stack_of(console);
  std::string_view rest = arguments;
  const bool is_full = is_one_of(take_word(rest), {"full", "-full"});
  if (is_full) arguments = rest;
  const bool is_outermost = arguments.starts_with('-');
  const size_t count =
      arguments.empty() ? stack.size()
                        : std::min<size_t>(number_in(arguments.substr(is_outermost ? 1 : 0), "a count"), stack.size());
  const Places& places = console.places();
  for (size_t i = is_outermost ? stack.size() - count : 0, end = i + count; i < end; ++i) {
    const std::string text = places.text_of(stack[i].frame);
    console.out << fmt::format("#{:<2} {}{}{}\n", i, console.describe_call(places, stack[i]), text.empty() ? "" : ": ",
                               text);
    if (is_full && places.shows_source() && is_own(stack[i].frame)) show_locals(console, stack[i].focus);
  }
}

void choose_frame(Console& console, std::string_view arguments) {
  const std::vector<StackFrame> stack = stack_of(console);
  const size_t number = arguments.empty() ? console.session.number_in(stack) : number_in(arguments, "a frame's number");
  if (number >= stack.size())
    throw BadInput(fmt::format("there is no frame {}: the outermost is {}", number, stack.size() - 1));
  console.session.select(stack[number].focus);
  console.show_frame();
}

template <int Sign>
void shift_frame(Console& console, std::string_view arguments) {
  const std::vector<StackFrame> stack = stack_of(console);
  const int64_t outermost = std::ssize(stack) - 1;
  const auto old = static_cast<int64_t>(console.session.number_in(stack));
  if (old == (Sign > 0 ? outermost : 0))
    throw BadInput(fmt::format("this is the {} frame", Sign > 0 ? "outermost" : "innermost"));
  const int64_t count = arguments.empty() ? 1 : number_in(arguments, "a count");
  console.session.select(stack[static_cast<size_t>(std::clamp<int64_t>(old + Sign * count, 0, outermost))].focus);
  console.show_frame();
}

}  // namespace

const Commands& focus_commands() {
  using Words = std::string_view;
  constexpr auto kNothing = Command::Takes::kNothing;
  constexpr auto kRepeat = Command::OnEnter::kRepeat;
  static const Commands commands = {
      {"block", "[N|(X,Y,Z)]", "Choose a block, going to a time when it runs",
       [](Console& console, Words rest) { choose_by(console, "block", rest); }},
      {"warp", "[N]", "Choose a warp of the block",
       [](Console& console, Words rest) { choose_by(console, "warp", rest); }},
      {"lane", "[N]", "Choose a lane of the warp",
       [](Console& console, Words rest) { choose_by(console, "lane", rest); }},
      {"thread t", "[N|(X,Y,Z)] | apply all|N... COMMAND", "Choose a thread of the block, or run a command for several",
       choose_thread},
      {"cuda", "[THREADS]", "The same as in cuda-gdb: cuda block (1,0,0) thread (5,0,0)", choose},
      {"backtrace bt where", "[full] [N]", "Show the thread's calls; with 'full', their variables too", backtrace},
      {"frame f", "[N]", "Choose or show a frame", choose_frame},
      {"up", "[N]", "Choose the caller's frame", shift_frame<1>, kNothing, kRepeat},
      {"down", "[N]", "Choose the callee's frame", shift_frame<-1>, kNothing, kRepeat},
  };
  return commands;
}

}  // namespace ptxrun::debug
