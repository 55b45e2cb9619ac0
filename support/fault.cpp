#include "support/fault.h"

#include <fmt/format.h>

#include <array>

#include "support/source_names.h"

namespace ptxrun {
namespace {

/// What follows the number of each frame. A frame's PTX goes on a line of its own, under its innermost source frame.
std::vector<std::string> describe_frames(const Fault& fault) {
  const bool has_source = !source_frames_of(fault).empty();
  // These are faults of the instruction itself, and not of how the source uses it.
  const bool needs_instruction =
      fault.kind == FaultKind::kUnimplemented || fault.kind == FaultKind::kIllegalInstruction;
  std::vector<std::string> lines;
  for (const Fault::Frame& frame : fault.stack) {
    const bool has_ptx = !has_source || shows_ptx(frame.file) || (needs_instruction && lines.empty());
    const std::string ptx = fmt::format("{}:{}: {}", frame.file, frame.line, frame.instruction);
    if (frame.source_frames.empty()) lines.push_back(display_signature(frame.function) + (has_ptx ? " at " + ptx : ""));
    for (const SourceFrame& source : frame.source_frames) {
      lines.push_back(describe(source));
      if (has_ptx && &source == frame.source_frames.data()) lines.back() += "\n     instruction: " + ptx;
    }
  }
  return lines;
}

}  // namespace

std::string_view name_of(FaultKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"out of bounds", "misaligned address", "stack overflow", "deadlock", "step limit", "trap", "assertion failed",
       "illegal instruction", "not implemented", "out of bounds", "timeout", "interrupted", "tensor memory leak"});
  return kNames[static_cast<size_t>(kind)];
}

std::string to_string(const Fault& fault) {
  return fmt::format("{}: {}: {}\n{}{}", own_place_of(fault), name_of(fault.kind), fault.message,
                     quote_own_line(source_frames_of(fault), "  "), backtrace_of(fault));
}

std::string backtrace_of(const Fault& fault) {
  constexpr size_t kShownAtEachEnd = 8;
  const std::vector<std::string> frames = describe_frames(fault);
  std::string text = fmt::format("  in kernel {}, block {}, thread {}\n", display_name(fault.kernel),
                                 coordinates(fault.block), coordinates(fault.thread));
  for (size_t depth = 0; depth < frames.size(); ++depth) {
    if (depth == kShownAtEachEnd && frames.size() > 2 * kShownAtEachEnd + 1) {
      text += fmt::format("  ... {} more calls\n", frames.size() - 2 * kShownAtEachEnd);
      depth = frames.size() - kShownAtEachEnd;
    }
    text += fmt::format("  #{} {}\n", depth, frames[depth]);
  }
  return text + describe_launch_site(fault.launch_site, "  ");
}

std::vector<SourceFrame> source_frames_of(const Fault& fault) {
  std::vector<SourceFrame> frames;
  for (const Fault::Frame& frame : fault.stack)
    frames.insert(frames.end(), frame.source_frames.begin(), frame.source_frames.end());
  return frames;
}

std::string own_place_of(const Fault::Frame& frame) {
  const SourceFrame* const own = own_frame_among(frame.source_frames);
  return own != nullptr ? own->short_place() : fmt::format("{}:{}", frame.file, frame.line);
}

std::string own_place_of(const Fault& fault) {
  const std::vector<SourceFrame> frames = source_frames_of(fault);
  return frames.empty() ? own_place_of(fault.stack.front()) : own_frame_among(frames)->short_place();
}

std::string line_named(const Fault& fault) {
  return source_frames_of(fault).empty() ? fmt::format("line {}", fault.stack.front().line) : own_place_of(fault);
}

std::string describe_line(const Fault::Frame& frame) {
  const SourceFrame* const own = own_frame_among(frame.source_frames);
  if (own == nullptr || shows_ptx(frame.file)) {
    return fmt::format("{}:{}{}: {}", frame.file, frame.line, own != nullptr ? " (" + own->short_place() + ")" : "",
                       frame.instruction);
  }
  const std::string text = source_text(own->file, own->line);
  return own->short_place() + (text.empty() ? "" : ": " + text);
}

std::string describe_launch_site(const SourceFrame& site, std::string_view indent) {
  if (site.file.empty()) return "";
  return fmt::format("{}launched at {}{}\n", indent, site.short_place(),
                     site.function.empty() ? "" : ", in " + display_name(site.function));
}

}  // namespace ptxrun
