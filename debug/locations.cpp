#include "debug/locations.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::debug {
namespace {

bool is_labelled(Frame frame) {
  const auto index = static_cast<uint32_t>(frame.instruction - frame.function->body.data());
  return std::ranges::count(frame.function->labels, index, &ir::Label::position) != 0;
}

bool is_tail_of(std::string_view path, std::string_view tail) {
  return path.ends_with(tail) && (path.size() == tail.size() || path[path.size() - tail.size() - 1] == '/');
}

/// As in gdb, scopes, template arguments and parameters may be left out.
bool answers_to(std::string_view symbol, std::string_view name) {
  return !name.empty() && !symbols_named(name, {&symbol, 1}).empty();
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

bool begins_step(Frame frame, Granularity granularity) {
  if (granularity == Granularity::kInstruction || frame.instruction == frame.function->body.data()) return true;
  return ptx_line({frame.function, frame.instruction - 1}) != ptx_line(frame) || is_labelled(frame);
}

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

std::vector<Frame> Resolver::resolve(std::string_view location, Line here) const {
  const auto [quoted_scope, rest] = split_scope(unquoted(location));
  const std::string_view scope = unquoted(quoted_scope);
  const std::string_view name = unquoted(rest);
  if (const auto line = parse_number<uint32_t>(name))
    return at_line({scope.empty() ? here.file : file_named(program, scope), *line});
  if (const auto offset = parse_number<int32_t>(name.substr(name.starts_with('+') ? 1 : 0)))
    return at_line({here.file, static_cast<uint32_t>(std::max<int64_t>(int64_t{here.number} + *offset, 1))});
  return at_name(scope, name);
}

/// A line with no code stands for the next that has some.
std::vector<Frame> Resolver::at_line(Line wanted) const {
  const auto is_wanted = [&](const auto& module) { return module->source->name() == wanted.file; };
  const bool is_ptx = std::ranges::any_of(program.modules(), is_wanted);
  std::vector<Frame> locations = is_ptx ? at_ptx_line(wanted) : at_source_line(wanted);
  if (locations.empty() || wanted.number == 0)
    throw BadInput(fmt::format("{} has no instruction at line {} or after it", wanted.file, wanted.number));
  if (is_partial && !is_ptx && !is_in_same_function(wanted.number, locations.front()))
    throw BadInput(fmt::format("this launch has no code for line {} of {}", wanted.number, wanted.file));
  return locations;
}

std::vector<Frame> Resolver::at_ptx_line(Line wanted) const {
  std::vector<Frame> locations;
  uint32_t nearest = UINT32_MAX;
  for (const ir::Function* function : defined_functions(program)) {
    if (function->module->source->name() != wanted.file) continue;
    const auto line_of = [&](const ir::Instruction& each) { return ptx_line({function, &each}).number; };
    const auto first = std::ranges::lower_bound(function->body, wanted.number, {}, line_of);
    if (first == function->body.end() || line_of(*first) > nearest) continue;
    if (line_of(*first) < nearest) locations.clear();
    nearest = line_of(*first);
    locations.push_back(own_frame({function, &*first}));
  }
  return locations;
}

std::vector<Frame> Resolver::at_source_line(Line wanted) const {
  std::vector<std::pair<const LineTable*, const LineTable::Row*>> rows;
  uint32_t nearest = UINT32_MAX;
  for (const ir::Function* function : defined_functions(program)) {
    const LineTable& table = tables.of(*function);
    for (const LineTable::Row& row : table.rows()) {
      const uint32_t line = row.place.line;
      if (line < wanted.number || line > nearest || row.place.file != wanted.file || !table.has_code_on(row)) continue;
      if (line < nearest) rows.clear();
      nearest = line;
      rows.emplace_back(&table, &row);
    }
  }
  std::vector<Frame> locations;
  std::set<std::pair<const LineTable*, uint32_t>> seen;
  for (const auto& [table, row] : rows) {
    if (!seen.emplace(table, row->line).second) continue;
    for (const uint32_t index : table->starts_of_line(*row)) locations.push_back(table->frame_at(index, row->level));
  }
  return locations;
}

/// Whether line `number` is in the function of `next`, which is on the first line from there that has code.
bool Resolver::is_in_same_function(uint32_t number, Frame next) const {
  const LineTable& table = tables.of(*next.function);
  const SourceFrame& place = table.row_of(next)->place;
  const auto is_earlier = [&](const LineTable::Row& row) {
    return row.place.line <= number && row.place.function == place.function && row.place.file == place.file;
  };
  if (std::ranges::any_of(table.rows(), is_earlier)) return true;
  // An inlined function has no row for its head, so only the text shows whether another function ends before it.
  const std::string path = places.path_of(place.file, *next.function->module).value_or("");
  const std::vector<std::string>& lines = source_lines(path);
  if (place.line > lines.size()) return false;
  const std::span between = std::span(lines).subspan(number - 1, place.line - number);
  if (!place.file.ends_with(".py"))
    return std::ranges::none_of(between, [](const std::string& line) { return contains(line, "}"); });
  const auto opens_function = [](const std::string& line) { return trim(line).starts_with("def "); };
  return std::ranges::count_if(between.subspan(1), opens_function) <= (trim(between.front()).starts_with('@') ? 1 : 0);
}

/// `scope` is a function, a file, or nothing.
std::vector<Frame> Resolver::at_name(std::string_view scope, std::string_view name) const {
  std::vector<Frame> locations;
  const auto add = [&](Frame frame) {
    if (scope.empty() || answers_to(frame.function->name, scope) || is_tail_of(ptx_line(frame).file, scope) ||
        is_tail_of(source_line(frame).value_or(Line()).file, scope))
      locations.push_back(frame);
  };
  const auto require_instruction = [&](const ir::Function& function, size_t position) {
    if (position == function.body.size()) throw BadInput(fmt::format("no instruction follows '{}'", name));
  };
  std::map<std::string_view, bool> answers;
  for (const ir::Function* function : defined_functions(program)) {
    const LineTable& table = tables.of(*function);
    if (answers_to(function->name, name)) {
      require_instruction(*function, 0);
      const bool skips_prologue = places.steps_by_source || function->module->is_for_debugging;
      add(table.frame_at(skips_prologue ? table.body_start() : 0, 0));
    }
    for (const ir::Label& label : function->labels) {
      if (label.name != name) continue;
      require_instruction(*function, label.position);
      add(own_frame({function, &function->body[label.position]}));
    }
    std::set<uint32_t> seen;
    for (const LineTable::Row& row : table.rows()) {
      if (row.level == 0 || !seen.insert(row.call).second) continue;
      const auto [answer, is_new] = answers.try_emplace(row.place.function);
      if (is_new) answer->second = answers_to(row.place.function, name);
      if (!answer->second) continue;
      for (const uint32_t index : table.starts_of_call(row)) add(table.frame_at(index, row.level));
    }
  }
  if (locations.empty())
    throw BadInput(fmt::format("there is no function or label '{}'{}{}", name, scope.empty() ? "" : " in ", scope));
  // Numba leaves a second function of the kernel's name, with no lines.
  const auto has_source = [](Frame frame) { return source_line(frame).has_value(); };
  if (places.shows_source() && std::ranges::any_of(locations, has_source))
    std::erase_if(locations, std::not_fn(has_source));
  return locations;
}

std::vector<std::string> location_names(const ir::Program& program) {
  std::set<std::string> names;
  for (const ir::Function* function : defined_functions(program)) {
    names.emplace(function->name);
    names.insert(base_name(function->name));
    for (const ir::Label& label : function->labels) names.emplace(label.name);
  }
  for (const std::string_view file : files_of(program))
    names.insert(std::filesystem::path(file).filename().string() + ':');
  return {names.begin(), names.end()};
}

}  // namespace ptxrun::debug
