#include "interp/coverage/decisions.h"

namespace ptxrun::coverage {

std::vector<Decision> Decisions::on(uint32_t line) const {
  std::vector<Decision> decisions;
  // The tests before and in an unrolled loop say little one by one.
  const std::optional<Executions::LoopTest> test = executions_.loop_test_on(line);
  if (test) decisions.push_back({0, 0, {test->iterations, test->tests - std::min(test->tests, test->iterations)}});
  const auto is_of_loop = [&](uint32_t i) {
    return test && std::ranges::none_of(test->loops, [&](uint32_t number) {
             const CountedFlow::Loop& loop = flow_.loops()[number];
             return loop.has(flow_.block_of(i)) && loop.test != i;
           });
  };

  const SourceHints hints = scopes_[line].hints();
  struct Sequence {
    uint32_t first;
    uint32_t last;
    uint32_t length = 0;
  };
  std::map<uint32_t, Sequence> by_column;
  for (const uint32_t i : scopes_[line].instructions) {
    if (scopes_.line_of(i) != line || !decides(i, hints) || is_of_loop(i)) continue;
    const uint32_t column = flow_.at(i).source_line.column;
    Sequence& sequence = by_column.try_emplace(column, Sequence{i, i}).first->second;
    if (begins_copy(line, sequence.first, sequence.last, i)) sequence.length = 0;
    sequence.last = i;
    decisions.push_back({column, ++sequence.length, outcomes_of(i, line)});
  }
  return decisions;
}

bool Decisions::decides(uint32_t instruction, const SourceHints& hints) const {
  const ir::Instruction& own = flow_.at(instruction);
  if (own.is(Opcode::kSelp)) return optimizations_.any() && !own.guard && hints.chooses();
  // Optimized code has the branches of sinf, of division and the like on the user's lines.
  return (own.is(Opcode::kBrxIdx) || (own.guard && own.transfers_control())) &&
         (!optimizations_.any() || hints.may_branch());
}

bool Decisions::begins_copy(uint32_t line, uint32_t first, uint32_t last, uint32_t next) const {
  if (optimizations_.works_on_tiles()) return true;
  // Without an optimizer, only a second call of an inlined function makes a copy.
  const uint32_t left = optimizations_.any() ? line : scopes_[line].parent;
  for (uint32_t i = std::min(last, next); i < std::max(last, next); ++i) {
    if (scopes_.excludes(left, i)) return !optimizations_.any() || compare_alike(first, next);
  }
  return false;
}

bool Decisions::compare_alike(uint32_t a, uint32_t b) const {
  const auto comparison_of = [&](uint32_t i) {
    const ir::Instruction& own = flow_.at(i);
    const ir::Register* const predicate = own.guard               ? own.guard->reg
                                          : own.is(Opcode::kSelp) ? own.operands.back().values.front().reg
                                                                  : nullptr;
    const uint32_t writer = flow_.writer_before(i, predicate);
    const ir::Operand* const bound = writer != kNone ? flow_.at(writer).operand("b") : nullptr;
    return std::tuple(own.mnemonic, writer != kNone ? flow_.at(writer).mnemonic : nullptr,
                      bound != nullptr ? bound->values.front().bits : 0);
  };
  return comparison_of(a) == comparison_of(b);
}

std::vector<uint64_t> Decisions::outcomes_of(uint32_t instruction, uint32_t line) const {
  const ir::Instruction& own = flow_.at(instruction);
  if (own.is(Opcode::kBrxIdx)) return flow_.target_counts(instruction);
  std::vector outcomes = {flow_.passes(instruction), flow_.fails(instruction)};
  if (!own.is(Opcode::kBra)) return outcomes;
  // A compiler may turn a condition round, so the way that comes first in the source is put first.
  const std::vector<CountedFlow::Edge>& edges = flow_.blocks()[flow_.block_of(instruction)].edges;
  if (line_after(line, edges.back().to) <= line_after(line, edges.front().to)) std::swap(outcomes[0], outcomes[1]);
  return outcomes;
}

uint64_t Decisions::line_after(uint32_t line, uint32_t block) const {
  constexpr uint64_t kLate = uint64_t{1} << 32;
  for (;;) {
    const CountedFlow::Block& own = flow_.blocks()[block];
    for (uint32_t i = own.begin; i < own.end; ++i) {
      const uint32_t next = scopes_.line_in(scopes_[line].parent, i);
      if (next == line && flow_.at(i).is(Opcode::kBra) && !flow_.at(i).guard && optimizations_.any()) continue;
      if (next != kNone) return scopes_[next].line + (scopes_[next].line < scopes_[line].line ? kLate : 0);
    }
    if (own.edges.size() != 1 || own.edges.front().to <= block) return 2 * kLate;
    block = own.edges.front().to;
  }
}

}  // namespace ptxrun::coverage
