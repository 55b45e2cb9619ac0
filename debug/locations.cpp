#include "debug/locations.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "interp/machine/block.h"
#include "support/demangle.h"
#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::debug {
namespace {

bool is_labelled(Frame frame) {
  const auto index = static_cast<uint32_t>(frame.instruction - frame.function->body.data());
  return std::ranges::count(frame.function->labels, index, &ir::Label::position) != 0;
}

bool begins_basic_block(Frame frame) {
  if (frame.instruction == frame.function->body.data() || is_labelled(frame)) return true;
  return frame.instruction[-1].has(Effect::kBranch);
}

bool is_tail_of(std::string_view path, std::string_view tail) {
  return path.ends_with(tail) && (path.size() == tail.size() || path[path.size() - tail.size() - 1] == '/');
}

std::optional<uint32_t> line_in(std::string_view file, Frame frame) {
  if (frame.function->module->source->name() == file) return ptx_line(frame).number;
  const std::optional<Line> line = source_line(frame);
  return line && line->file == file ? std::optional(line->number) : std::nullopt;
}

/// A line with no code stands for the next that has some. An optimizer scatters a source line, and one stop in each
/// basic block is enough.
std::vector<Frame> at_line(const ir::Program& program, Line wanted) {
  std::vector<Frame> locations;
  uint32_t nearest = UINT32_MAX;
  for (const ir::Function* function : defined_functions(program)) {
    bool is_covered = false;
    for (const ir::Instruction& instruction : function->body) {
      const Frame frame{function, &instruction};
      if (is_covered && function->module->source->name() != wanted.file) is_covered = !begins_basic_block(frame);
      const std::optional<uint32_t> line = line_in(wanted.file, frame);
      if (!line || *line < wanted.number || *line > nearest || (*line == nearest && is_covered)) continue;
      if (*line < nearest) locations.clear();
      nearest = *line;
      locations.push_back(frame);
      is_covered = true;
    }
  }
  if (locations.empty() || wanted.number == 0)
    throw BadInput(fmt::format("{} has no instruction at line {} or after it", wanted.file, wanted.number));
  return locations;
}

/// Removes each pair of matching brackets, and what lies between them.
std::string without(std::string_view text, char open, char close) {
  std::string rest;
  int depth = 0;
  for (const char c : text) {
    if (c == open) ++depth;
    if (depth == 0) rest += c;
    if (c == close && depth > 0) --depth;
  }
  return rest;
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

/// As in gdb, scopes, template arguments and parameters may be left out.
bool answers_to(const ir::Function& function, std::string_view name) {
  if (function.name == name) return true;
  const std::string wanted = without_spaces(std::string(name));
  const std::string plain = plain_name(function);
  const std::string full = full_name(function);
  for (const std::string& spelling :
       {plain, without(plain, '<', '>'), full, full.substr(std::min(full.find(plain), full.size()))}) {
    if (("::" + without_spaces(spelling)).ends_with("::" + wanted)) return true;
  }
  return false;
}

/// `scope` is a function, a file, or nothing.
std::vector<Frame> at_name(const ir::Program& program, std::string_view scope, std::string_view name) {
  std::vector<Frame> locations;
  const auto add = [&](const ir::Function& function, size_t position) {
    if (position == function.body.size()) throw BadInput(fmt::format("no instruction follows '{}'", name));
    const Frame frame{&function, &function.body[position]};
    if (scope.empty() || answers_to(function, scope) || is_tail_of(ptx_line(frame).file, scope) ||
        is_tail_of(source_line(frame).value_or(Line()).file, scope))
      locations.push_back(frame);
  };
  for (const ir::Function* function : defined_functions(program)) {
    if (answers_to(*function, name)) add(*function, 0);
    for (const ir::Label& label : function->labels) {
      if (label.name == name) add(*function, label.position);
    }
  }
  if (locations.empty())
    throw BadInput(fmt::format("there is no function or label '{}'{}{}", name, scope.empty() ? "" : " in ", scope));
  return locations;
}

/// Splits at the last colon that is not part of a `::`.
std::pair<std::string_view, std::string_view> split_scope(std::string_view location) {
  for (size_t at = location.size(); at-- > 1;) {
    if (location[at] == ':' && location[at - 1] != ':' && !location.substr(at).starts_with("::"))
      return {location.substr(0, at), location.substr(at + 1)};
  }
  return {{}, location};
}

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  const bool is_quoted = text.size() > 1 && text.front() == text.back() && contains("'\"", text.substr(0, 1));
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

Line ptx_line(Frame frame) {
  const Source& source = *frame.function->module->source;
  const std::vector<ir::Instruction>& body = frame.function->body;
  const std::string_view text = frame.instruction != nullptr ? frame.instruction->text
                                : body.empty()               ? frame.function->name
                                                             : body.back().text;
  return {source.name(), source.position_of(text).line};
}

std::optional<Line> source_line(Frame frame) {
  if (frame.instruction == nullptr || frame.instruction->source_line.line == 0) return std::nullopt;
  const auto& files = frame.function->module->source_files;
  const auto file = files.find(frame.instruction->source_line.file);
  return file != files.end() ? std::optional(Line{file->second, frame.instruction->source_line.line}) : std::nullopt;
}

std::string describe_lines(Frame frame) {
  const Line ptx = ptx_line(frame);
  const std::optional<Line> source = source_line(frame);
  return fmt::format("{}:{}{}", ptx.file, ptx.number,
                     source ? fmt::format(" ({}:{})", source->file, source->number) : "");
}

std::string describe_instruction(Frame frame) {
  return fmt::format("{}: {}", describe_lines(frame),
                     machine::frame_at(*frame.function, frame.instruction).instruction);
}

bool begins_step(Frame frame, Granularity granularity) {
  if (granularity == Granularity::kSourceLine && !source_line(frame)) return false;
  if (granularity == Granularity::kInstruction || frame.instruction == frame.function->body.data()) return true;
  const Frame previous{frame.function, frame.instruction - 1};
  const bool is_new = granularity == Granularity::kPtxLine ? ptx_line(previous) != ptx_line(frame)
                                                           : source_line(previous) != source_line(frame);
  return is_new || is_labelled(frame);
}

std::string full_name(const ir::Function& function) { return demangle(std::string(function.name)); }

std::string plain_name(const ir::Function& function) { return std::string(qualified_name_in(full_name(function))); }

std::vector<const ir::Function*> defined_functions(const ir::Program& program) {
  std::vector<const ir::Function*> functions;
  for (const auto& module : program.modules()) {
    for (const ir::Function& function : module->functions) {
      if (function.is_defined && function.alias_of == nullptr) functions.push_back(&function);
    }
  }
  return functions;
}

std::vector<std::string_view> files_of(const ir::Program& program) {
  std::vector<std::string_view> files;
  for (const auto& module : program.modules()) {
    files.emplace_back(module->source->name());
    for (const auto& [number, file] : module->source_files) {
      if (std::ranges::count(files, file) == 0) files.push_back(file);
    }
  }
  return files;
}

std::string_view file_named(const ir::Program& program, std::string_view name) {
  const std::vector<std::string_view> files = files_of(program);
  const auto whole = [](std::string_view path) { return std::filesystem::absolute(path).lexically_normal(); };
  std::vector<std::string_view> matches;
  for (const std::string_view file : files) {
    if (file.empty() || name.empty()) continue;
    if (whole(file) == whole(name)) return file;
    if (is_tail_of(file, name) || is_tail_of(name, file)) matches.push_back(file);
  }
  if (matches.size() == 1) return matches.front();
  throw BadInput(matches.empty()
                     ? fmt::format("the program has no file '{}'; its files are: {}", name, fmt::join(files, ", "))
                     : fmt::format("'{}' could be {}", name, fmt::join(matches, " or ")));
}

std::vector<Frame> resolve(const ir::Program& program, std::string_view location, Line here) {
  const auto [quoted_scope, rest] = split_scope(unquoted(location));
  const std::string_view scope = unquoted(quoted_scope);
  const std::string_view name = unquoted(rest);
  if (const auto line = parse_number<uint32_t>(name))
    return at_line(program, {scope.empty() ? here.file : file_named(program, scope), *line});
  if (const auto offset = parse_number<int32_t>(name.substr(name.starts_with('+') ? 1 : 0)))
    return at_line(program, {here.file, static_cast<uint32_t>(std::max<int64_t>(int64_t{here.number} + *offset, 1))});
  return at_name(program, scope, name);
}

std::vector<std::string> location_names(const ir::Program& program) {
  std::set<std::string> names;
  for (const ir::Function* function : defined_functions(program)) {
    names.emplace(function->name);
    names.insert(without(plain_name(*function), '<', '>'));
    for (const ir::Label& label : function->labels) names.emplace(label.name);
  }
  for (const std::string_view file : files_of(program))
    names.insert(std::filesystem::path(file).filename().string() + ':');
  return {names.begin(), names.end()};
}

}  // namespace ptxrun::debug
