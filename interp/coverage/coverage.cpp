#include "interp/coverage/coverage.h"

#include <filesystem>

#include "interp/coverage/decisions.h"
#include "support/source_frame.h"
#include "support/source_names.h"
#include "support/text.h"

namespace ptxrun::coverage {
namespace {

std::string absolute_path(const std::string& file) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::weakly_canonical(std::filesystem::absolute(file, error), error);
  return error ? file : path.string();
}

void add_outcomes(std::vector<uint64_t>& sums, const std::vector<uint64_t>& outcomes) {
  sums.resize(std::max(sums.size(), outcomes.size()));
  std::ranges::transform(outcomes, sums, sums.begin(), std::plus());
}

/// Whether its PTX is a file of its own, which a report can show.
bool is_ptx_file(const ir::Module& module) {
  const std::string& name = module.source->name();
  if (name.starts_with('<') || source_lines(name).empty()) return false;
  return trim(source_lines(name).front()) == trim(module.source->line_of(module.source->text()));
}

/// The lines of such a function lie among those of the one around it, and lcov takes functions not to nest.
bool is_local_function(std::string_view symbol) { return symbol.starts_with("_ZZ"); }

class Collector {
 public:
  Coverage coverage;

  bool has_readable_source(const ir::Module& module) {
    return std::ranges::any_of(module.source_files,
                               [&](const auto& file) { return path_of(std::string(file.second)) != nullptr; });
  }

  void add_source_lines(const ir::Function& function, std::span<const uint64_t> counters) {
    const CountedFlow flow(function, counters);
    const Scopes scopes(flow);
    const Optimizations optimizations(flow, scopes);
    // Where a function has been inlined, what is left of its own copy would only show lines that the others lost.
    const auto has_run = [&](const Scope& scope) {
      const FileCoverage* const file = scope.is_line() && scope.parent == 0 ? file_of(scope) : nullptr;
      return file != nullptr && file->lines.contains(scope.line) && file->lines.at(scope.line).count != 0;
    };
    if (counters.empty() && !function.is_kernel && optimizations.any() && std::ranges::any_of(scopes.all(), has_run))
      return;

    const Executions executions(flow, scopes, optimizations);
    const Decisions decisions(flow, scopes, optimizations, executions);
    std::map<uint32_t, std::pair<FileCoverage*, FileCoverage::Function>> bodies;
    for (uint32_t number = 0; number < scopes.all().size(); ++number) {
      const Scope& scope = scopes[number];
      FileCoverage* const file = scope.is_line() ? file_of(scope) : nullptr;
      if (file == nullptr) continue;
      FileCoverage::Line& line = file->lines[scope.line];
      if (!counters.empty()) line.count += executions.of(number);
      for (const Decision& each : decisions.on(number))
        add_outcomes(line.decisions[{each.column, each.ordinal}], each.outcomes);

      auto& [home, body] = bodies[scope.parent];
      if (home == nullptr) std::tie(home, body.first_line) = std::pair(file, scope.line);
      if (home != file) continue;
      body.first_line = std::min(body.first_line, scope.line);
      body.last_line = std::max(body.last_line, scope.line);
    }
    for (auto& [number, entry] : bodies) {
      auto& [file, body] = entry;
      const std::string& symbol = scopes[number].function;
      if (symbol.empty() || is_local_function(symbol)) continue;
      body.name = base_name(symbol);
      body.symbols = {symbol};
      body.calls = counters.empty() ? 0 : executions.of(number);
      file->add(std::move(body));
    }
  }

  void add_ptx_lines(const ir::Function& function, std::span<const uint64_t> counters) {
    const Source& source = *function.module->source;
    FileCoverage& file = coverage.files[absolute_path(source.name())];
    const CountedFlow flow(function, counters);
    std::map<uint32_t, uint64_t> counts;
    for (uint32_t i = 0; i < function.body.size(); ++i) {
      const auto [line, column] = source.position_of(flow.at(i).text);
      counts[line] = std::max(counts[line], flow.arrivals(i));
      if (flow.at(i).is(Opcode::kBrxIdx) && flow.block_of(i) != kNone) {
        add_outcomes(file.lines[line].decisions[{column, 0}], flow.target_counts(i));
      } else if (flow.at(i).guard) {
        add_outcomes(file.lines[line].decisions[{column, 0}], {flow.passes(i), flow.fails(i)});
      }
    }
    for (const auto& [line, count] : counts) file.lines[line].count += count;
    const std::string symbol(function.name);
    file.add({symbol, {symbol}, counts.begin()->first, counts.rbegin()->first, flow.calls()});
  }

 private:
  /// Null for a file that is left out.
  const std::string* path_of(const std::string& file) {
    const auto [entry, is_new] = paths_.try_emplace(file);
    if (is_new && !is_in_toolkit(file)) {
      // A line of the format cannot hold a line break.
      if (source_lines(file).empty() || file.find_first_of("\r\n") != file.npos) {
        coverage.unreadable_files.insert(file);
      } else {
        entry->second = absolute_path(file);
      }
    }
    return entry->second.empty() ? nullptr : &entry->second;
  }

  FileCoverage* file_of(const Scope& line) {
    const std::string* const path = path_of(line.file);
    if (path == nullptr) return nullptr;
    if (line.line <= source_lines(line.file).size()) return &coverage.files[*path];
    coverage.changed_files.insert(line.file);
    return nullptr;
  }

  std::map<std::string, std::string> paths_;
};

}  // namespace

void FileCoverage::add(Function function) {
  // Instances of a template, and copies of which different lines are left, share a name. So do overloads.
  const auto is_same = [&](const Function& other) {
    const bool overlaps = other.first_line <= function.last_line && function.first_line <= other.last_line;
    return other.name == function.name && (overlaps || std::ranges::any_of(function.symbols, [&](const auto& symbol) {
                                             return other.symbols.contains(symbol);
                                           }));
  };
  for (auto same = std::ranges::find_if(functions, is_same); same != functions.end();
       same = std::ranges::find_if(functions, is_same)) {
    function.symbols.merge(same->symbols);
    function.first_line = std::min(function.first_line, same->first_line);
    function.last_line = std::max(function.last_line, same->last_line);
    function.calls += same->calls;
    functions.erase(same);
  }
  functions.push_back(std::move(function));
}

Coverage coverage_of(std::span<const ir::Module* const> modules, const CountersByFunction& counters) {
  Collector collector;
  for (const bool has_run : {true, false}) {
    for (const ir::Module* module : modules) {
      const bool has_source = collector.has_readable_source(*module);
      const bool has_own_lines = !has_source && is_ptx_file(*module);
      for (const ir::Function& function : module->functions) {
        const auto found = counters.find(&function);
        if (function.body.empty() || has_run != (found != counters.end() && found->second.front() != 0)) continue;
        const auto own = has_run ? std::span(found->second) : std::span<const uint64_t>();
        if (has_source) {
          collector.add_source_lines(function, own);
        } else if (has_own_lines) {
          collector.add_ptx_lines(function, own);
        } else if (has_run && function.is_kernel && module->source_files.empty()) {
          collector.coverage.kernels_without_lines.emplace(function.name);
        }
      }
    }
  }
  std::erase_if(collector.coverage.files, [](const auto& entry) { return entry.second.lines.empty(); });
  return std::move(collector.coverage);
}

void add_missing(Coverage& coverage, std::span<const UncompiledFunction> functions) {
  // A kernel that was compiled without lines has run, and may have called any function near it.
  std::set<std::string> unknown_files;
  for (const UncompiledFunction& function : functions) {
    const auto is_its_symbol = [&](const std::string& symbol) { return contains(symbol, function.name); };
    if (std::ranges::any_of(coverage.kernels_without_lines, is_its_symbol)) unknown_files.insert(function.file);
  }
  for (const auto& [path, name, lines] : functions) {
    if (lines.size() < 2 || is_in_toolkit(path) || unknown_files.contains(path) ||
        lines.back() > source_lines(path).size())
      continue;
    FileCoverage& file = coverage.files[absolute_path(path)];
    if (file.lines.lower_bound(lines.front()) != file.lines.upper_bound(lines.back())) continue;
    for (const uint32_t line : std::span(lines).subspan(1)) file.lines.try_emplace(line);
    file.add({name, {name}, lines[1], lines.back(), 0});
  }
}

}  // namespace ptxrun::coverage
