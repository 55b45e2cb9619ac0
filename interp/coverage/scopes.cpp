#include "interp/coverage/scopes.h"

#include <map>

#include "interp/ir/source_frames.h"

namespace ptxrun::coverage {
namespace {

/// Whether it only passes values or control on to the next block.
bool is_glue(const ir::Instruction& instruction) {
  return !instruction.guard && (instruction.is(Opcode::kMov, Opcode::kBra, Opcode::kRet) ||
                                (instruction.is(Opcode::kSt) && instruction.mnemonic->space() == isa::Space::kParam));
}

/// Compilers write no `.loc` for the glue where paths meet, such as a function's only `ret`. It then seems to belong to
/// the line above it in the PTX, which most of those paths have not run. Returns the first instruction after such glue.
uint32_t end_of_borrowed_line(const CountedFlow& flow, const CountedFlow::Block& block) {
  if (block.begin == 0) return 0;
  const auto is_on_line_above = [&](uint32_t i) {
    return flow.at(i).source_line == flow.at(block.begin - 1).source_line;
  };
  uint32_t end = block.begin;
  for (; end < block.end && is_on_line_above(end); ++end) {
    if (!is_glue(flow.at(end))) return block.begin;
  }
  return end;
}

}  // namespace

Scopes::Scopes(const CountedFlow& flow) : lines_(flow.function().body.size(), kNone) {
  // A line is known by its file and number, and a body by its function and the column of the call.
  std::map<std::tuple<uint32_t, std::string, uint32_t>, uint32_t> known;
  const auto enter = [&](Scope scope, uint32_t column, uint32_t instruction) {
    const auto key = scope.is_line() ? std::tuple(scope.parent, scope.file, scope.line)
                                     : std::tuple(scope.parent, scope.function, column);
    const auto [entry, is_new] = known.try_emplace(key, static_cast<uint32_t>(scopes_.size()));
    if (is_new) scopes_.push_back(std::move(scope));
    scopes_[entry->second].instructions.push_back(instruction);
    return entry->second;
  };
  for (const CountedFlow::Block& block : flow.blocks()) {
    for (uint32_t i = end_of_borrowed_line(flow, block); i < block.end; ++i) {
      if (flow.at(i).source_line.line == 0) continue;
      const std::vector<SourceFrame> frames = ir::source_frames_of(flow.function(), flow.at(i));
      // What a label has is the jump of the case that falls into it.
      if (frames.empty() || (is_glue(flow.at(i)) && SourceHints(frames[0].file, frames[0].line).is_only_a_label()))
        continue;
      uint32_t column = 0;
      for (auto frame = frames.rbegin(); frame != frames.rend(); column = frame->column, ++frame) {
        const uint32_t body = enter({lines_[i], "", 0, frame->function}, column, i);
        lines_[i] = enter({body, frame->file, frame->line, ""}, 0, i);
      }
    }
  }
}

uint32_t Scopes::line_in(uint32_t body, uint32_t instruction) const {
  uint32_t scope = line_of(instruction);
  while (scope != kNone && scopes_[scope].parent != body) scope = scopes_[scope].parent;
  return scope;
}

bool Scopes::has(uint32_t scope, uint32_t instruction) const {
  uint32_t own = line_of(instruction);
  while (own != kNone && own > scope) own = scopes_[own].parent;
  return own == scope;
}

}  // namespace ptxrun::coverage
