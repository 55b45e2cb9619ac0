#include "debug/places.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inferior.h"
#include "debug/inspect/thread_groups.h"
#include "interp/ir/source_frames.h"
#include "support/demangle.h"
#include "support/source_names.h"

namespace ptxrun::debug {

Line ptx_line(Frame frame) {
  const Source& source = *frame.function->module->source;
  const std::vector<ir::Instruction>& body = frame.function->body;
  const std::string_view text = frame.instruction != nullptr ? frame.instruction->text
                                : body.empty()               ? frame.function->name
                                                             : body.back().text;
  return {source.name(), source.position_of(text).line};
}

std::vector<SourceFrame> source_frames(Frame frame) {
  const std::vector<ir::Instruction>& body = frame.function->body;
  if (body.empty()) return {};
  return ir::nearest_source_frames(*frame.function, frame.instruction != nullptr ? *frame.instruction : body.back());
}

std::optional<Line> source_line(Frame frame) {
  const std::vector<SourceFrame> frames = source_frames(frame);
  if (frame.inlined >= frames.size()) return std::nullopt;
  for (const auto& [number, file] : frame.function->module->source_files) {
    if (file == frames[frame.inlined].file) return Line{file, frames[frame.inlined].line};
  }
  return std::nullopt;
}

bool is_own(Frame frame) {
  const std::optional<Line> line = source_line(frame);
  return line && !is_in_toolkit(line->file);
}

Frame own_frame(Frame frame) {
  const std::vector<SourceFrame> frames = source_frames(frame);
  if (frame.inlined < frames.size())
    frame.inlined = static_cast<uint32_t>(own_frame_among(std::span(frames).subspan(frame.inlined)) - frames.data());
  return frame;
}

Frame own_frame(machine::Position position) {
  for (const machine::Position call : call_stack(position)) {
    if (const Frame frame = own_frame(frame_of(call)); is_own(frame)) return frame;
  }
  return own_frame(frame_of(position));
}

std::string full_name(const ir::Function& function) { return demangle(std::string(function.name)); }

std::string plain_name(const ir::Function& function) { return std::string(qualified_name_in(full_name(function))); }

Frame Places::frame_for(machine::Position position) const {
  return shows_source() ? own_frame(position) : own_frame(frame_of(position));
}

Line Places::line_of(Frame frame) const {
  return steps_by_source ? source_line(frame).value_or(ptx_line(frame)) : ptx_line(frame);
}

std::optional<Line> Places::shown_source(Frame frame) const {
  const bool has_line = frame.instruction != nullptr && frame.instruction->source_line.line != 0;
  return has_line || shows_source() ? source_line(frame) : std::nullopt;
}

std::string Places::function_of(Frame frame) const {
  if (!steps_by_source) return plain_name(*frame.function);
  const std::vector<SourceFrame> frames = source_frames(frame);
  if (frame.inlined >= frames.size()) return display_name(frame.function->name);
  const std::string& symbol = frames[frame.inlined].function;
  return symbol.empty() ? "an inlined function" : display_name(symbol);
}

std::string Places::lines_of(Frame frame) const {
  const std::optional<Line> source = shown_source(frame);
  if (shows_source()) return source ? fmt::format("{}:{}", short_path(source->file), source->number) : "";
  const Line ptx = ptx_line(frame);
  return fmt::format("{}:{}{}", ptx.file, ptx.number,
                     source ? fmt::format(" ({}:{})", source->file, source->number) : "");
}

std::string Places::function_at(Frame frame) const {
  const std::string lines = lines_of(frame);
  return lines.empty() ? function_of(frame) : fmt::format("{} at {}", function_of(frame), lines);
}

std::string Places::text_of(Frame frame) const {
  if (!shows_source()) return machine::frame_at(*frame.function, frame.instruction).instruction;
  const std::optional<Line> line = source_line(frame);
  const std::optional<std::filesystem::path> path = line ? path_of(line->file, *frame.function->module) : std::nullopt;
  return path ? source_text(*path, line->number) : "";
}

std::string Places::quote(Frame frame) const {
  const std::string lines = lines_of(frame);
  const std::string text = text_of(frame);
  return lines.empty() ? function_of(frame) : text.empty() ? lines : fmt::format("{}: {}", lines, text);
}

std::optional<std::filesystem::path> Places::path_of(std::string_view file, const ir::Module& module) const {
  namespace fs = std::filesystem;
  std::vector<fs::path> candidates = {file};
  std::vector<fs::path> roots(folders.begin(), folders.end());
  roots.insert(roots.end(), {fs::path(module.source->name()).parent_path(), "."});
  for (const fs::path& root : roots)
    candidates.insert(candidates.end(), {root / file, root / fs::path(file).filename()});
  std::error_code unreadable;
  for (const fs::path& candidate : candidates) {
    if (fs::is_regular_file(candidate, unreadable)) return candidate;
  }
  return std::nullopt;
}

}  // namespace ptxrun::debug
