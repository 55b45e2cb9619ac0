#include "interp/coverage/executions.h"

#include <set>

#include "support/bytes.h"

namespace ptxrun::coverage {

using Loop = CountedFlow::Loop;

namespace {

bool is_arithmetic(const ir::Instruction& instruction) {
  return instruction.effects().is_pure() &&
         !instruction.is(Opcode::kMov, Opcode::kCvt, Opcode::kCvta, Opcode::kCvtaTo) &&
         (is_source_work(instruction) || isa::bits_of(instruction.mnemonic->type()) == 32);
}

}  // namespace

uint64_t Executions::follow(const Instructions& marks, const Boundaries& boundaries) const {
  if (marks.empty()) return 0;
  std::map<uint32_t, uint64_t> begun;  // For each block, how many of the threads that enter it have begun.
  std::map<uint32_t, Instructions> marks_in;
  std::map<uint32_t, bool> is_boundary;  // For each loop that has a mark.
  for (const uint32_t mark : marks) {
    marks_in[flow_.block_of(mark)].push_back(mark);
    for (uint32_t number = flow_.loop_of(mark); number != kNone && !is_boundary.contains(number);) {
      const Loop& loop = flow_.loops()[number];
      is_boundary[number] = boundaries.is_loop(loop);
      if (!is_boundary[number]) {
        begun[loop.header] += loop.back_count;
        Instructions& at_header = marks_in[loop.header];
        at_header.insert(at_header.begin(), flow_.blocks()[loop.header].begin);
      }
      number = loop.parent;
    }
  }
  // An optimizer follows a loop with a copy of it, and leaves nothing of one execution to be done after it.
  const auto ends_execution = [&](uint32_t from, uint32_t to) {
    for (uint32_t loop = flow_.blocks()[from].loop;
         optimizations_.any() && loop != kNone && !flow_.loops()[loop].has(to); loop = flow_.loops()[loop].parent) {
      if (is_boundary.contains(loop) && is_boundary[loop]) return true;
    }
    return false;
  };

  uint64_t executions = 0;
  for (const auto& [block, own] : marks_in) begun.try_emplace(block);
  const uint32_t last = marks_in.rbegin()->first;
  // The map grows as the threads are passed forward.
  for (auto entry = begun.begin(); entry != begun.end() && entry->first <= last; ++entry) {
    const CountedFlow::Block& block = flow_.blocks()[entry->first];
    uint64_t threads = entry->second;
    uint32_t next = block.begin;
    const auto go_on_to = [&](uint32_t end) {
      for (; next < end && threads != 0 && boundaries.is_instruction; ++next) {
        if (boundaries.is_instruction(next)) threads = 0;
      }
      next = end + 1;
    };
    if (const auto own = marks_in.find(entry->first); own != marks_in.end()) {
      for (const uint32_t mark : own->second) {
        go_on_to(mark);
        executions += flow_.arrivals(mark) - std::min(flow_.arrivals(mark), threads);
        threads = flow_.arrivals(mark);
      }
    }
    go_on_to(block.end);
    for (const CountedFlow::Edge& edge : block.edges) {
      const uint64_t passed = std::min(threads, edge.count);
      if (passed != 0 && edge.to > entry->first && !ends_execution(entry->first, edge.to)) begun[edge.to] += passed;
    }
  }
  return executions;
}

bool Executions::repeats(uint32_t scope, const Loop& loop) const {
  if (scopes_[scope].parent == kNone) return false;
  const auto is_below = [&](uint32_t i) { return scopes_.line_of(i) != scope && scopes_.has(scope, i); };
  // The instructions at its two ends that have lines.
  uint32_t top = kNone;
  for (uint32_t block = loop.header; block <= loop.last && top == kNone; ++block) {
    for (uint32_t i = flow_.blocks()[block].end; i-- > flow_.blocks()[block].begin;)
      top = scopes_.line_of(i) != kNone ? i : top;
  }
  uint32_t bottom = kNone;
  for (uint32_t block = loop.latch + 1; block-- > loop.header && bottom == kNone;) {
    for (uint32_t i = flow_.blocks()[block].begin; i < flow_.blocks()[block].end; ++i)
      bottom = scopes_.line_of(i) != kNone ? i : bottom;
  }
  if (loop.test != kNone && scopes_.line_of(loop.test) != kNone) return !is_below(loop.test);
  return top == kNone || bottom == kNone || !is_below(top) || !is_below(bottom);
}

uint32_t Executions::loop_around(uint32_t scope, uint32_t instruction) const {
  uint32_t loop = flow_.loop_of(instruction);
  while (loop != kNone && !repeats(scope, flow_.loops()[loop])) loop = flow_.loops()[loop].parent;
  return loop;
}

Executions::Boundaries Executions::loops_of(uint32_t scope) const {
  return {[this, scope](const Loop& loop) { return repeats(scope, loop); }};
}

uint64_t Executions::of(uint32_t scope) const {
  const Scope& own = scopes_[scope];
  if (own.parent == kNone) return flow_.calls();
  if (optimizations_.any()) {
    const std::optional<LoopTest> test = loop_test_on(scope);
    return test ? test->tests : in_optimized_code(scope);
  }
  // Two calls of one function may have the same line and column, but the caller has code between them.
  const uint32_t body = own.is_line() ? own.parent : scope;
  Boundaries boundaries = loops_of(scope);
  if (scopes_[body].parent != kNone) boundaries.is_instruction = [&](uint32_t i) { return scopes_.excludes(body, i); };
  return follow(own.instructions, boundaries);
}

uint64_t Executions::in_optimized_code(uint32_t scope) const {
  Instructions marks = marks_of(scope);
  uint64_t most_at_once = 0;
  for (const uint32_t mark : marks) {
    if (is_pinned(flow_.at(mark))) most_at_once = std::max(most_at_once, flow_.arrivals(mark));
  }
  drop_hoisted(scope, marks);
  std::map<uint32_t, Instructions> by_unrolled_loop;
  for (const uint32_t mark : marks) {
    const uint32_t loop = loop_around(scope, mark);
    by_unrolled_loop[loop != kNone && optimizations_.unrolling_of(loop) > 1 ? loop : kNone].push_back(mark);
  }
  uint64_t count = 0;
  for (const auto& [loop, own] : by_unrolled_loop)
    count += loop != kNone ? in_unrolled_loop(scope, own, optimizations_.unrolling_of(loop))
                           : in_straight_copies(scope, own);
  // What was dropped may be another version of the loop, and the only one that ran.
  return count != 0 ? without_speculation(count, marks) : most_at_once;
}

uint32_t Executions::depth_of(uint32_t scope, uint32_t instruction) const {
  uint32_t depth = 0;
  for (uint32_t loop = flow_.loop_of(instruction); loop != kNone; loop = flow_.loops()[loop].parent)
    depth += repeats(scope, flow_.loops()[loop]) ? 1 : 0;
  return depth;
}

Executions::Instructions Executions::marks_of(uint32_t scope) const {
  const Instructions& all = scopes_[scope].instructions;
  const auto those_that = [&](const auto& is_wanted) {
    Instructions marks;
    std::ranges::copy_if(all, std::back_inserter(marks), [&](uint32_t i) { return is_wanted(flow_.at(i)); });
    return marks;
  };
  const auto deepest_of = [&](const Instructions& marks) {
    uint32_t deepest = 0;
    for (const uint32_t mark : marks) deepest = std::max(deepest, depth_of(scope, mark));
    return deepest;
  };
  // A loop may keep a variable in a register, so that only the line's arithmetic is left inside it.
  Instructions pinned = those_that(is_pinned);
  if (!pinned.empty() &&
      (optimizations_.works_on_tiles() || deepest_of(pinned) >= deepest_of(those_that(is_arithmetic))))
    return pinned;
  const Instructions work = those_that(pinned.empty() ? is_source_work : is_arithmetic);
  return work.empty() ? all : work;
}

// What lies outside the deepest loops was hoisted from them, unless it is all of the work, as a peeled iteration is.
void Executions::drop_hoisted(uint32_t scope, Instructions& marks) const {
  const auto depth_of = [&](uint32_t i) { return this->depth_of(scope, i); };
  const uint32_t deepest = depth_of(std::ranges::max(marks, {}, depth_of));
  std::set<Operation> inside;
  std::set<Operation> outside;
  for (const uint32_t i : scopes_[scope].instructions) {
    if (is_source_work(flow_.at(i))) (depth_of(i) < deepest ? outside : inside).insert(optimizations_.operation_of(i));
  }
  if (inside.empty() || optimizations_.works_on_tiles() || !std::ranges::includes(outside, inside))
    std::erase_if(marks, [&](uint32_t i) { return depth_of(i) < deepest; });
}

uint64_t Executions::in_unrolled_loop(uint32_t scope, const Instructions& marks, uint32_t copies) const {
  std::map<Operation, Instructions> by_operation;
  for (const uint32_t mark : marks) by_operation[optimizations_.operation_of(mark)].push_back(mark);
  for (const uint32_t mark : marks) {
    const Instructions& alike = by_operation[optimizations_.operation_of(mark)];
    if (alike.size() % copies != 0 || flow_.loop_of(mark) != loop_around(scope, mark)) continue;
    uint64_t count = 0;
    for (size_t i = 0; i < alike.size(); i += alike.size() / copies) count += flow_.arrivals(alike[i]);
    return count;
  }
  return copies * follow(marks, loops_of(scope));
}

// A loop that is wholly unrolled leaves its lines taking turns. So does scheduling, but only a loop of the source can
// make that more than one execution.
uint64_t Executions::in_straight_copies(uint32_t scope, const Instructions& marks) const {
  Boundaries boundaries = loops_of(scope);
  uint64_t count = follow(marks, boundaries);
  bool is_in_loop = false;
  for (uint32_t at = scope; at != kNone && !is_in_loop && marks.size() > 1; at = scopes_[at].parent) {
    if (!scopes_[at].is_line()) continue;
    const SourceHints hints = scopes_[at].hints();
    is_in_loop =
        optimizations_.works_on_tiles() ? hints.is_under({"static_range"}) : hints.is_under({"for", "while", "do"});
  }
  if (!is_in_loop) return count;

  const bool is_movable = !is_pinned(flow_.at(marks.front()));
  const uint32_t line = scopes_[scope].is_line() ? scope : scopes_[scope].parent;
  boundaries.is_instruction = [&](uint32_t i) {
    if (!scopes_.excludes(scope, i) || !optimizations_.is_on_recurring_line(i)) return false;
    // An address is often worked out just before its use, far from the earlier line that it belongs to.
    const uint32_t other = scopes_.line_in(scopes_[line].parent, i);
    return is_movable || is_source_work(flow_.at(i)) || (other != kNone && scopes_[other].line > scopes_[line].line);
  };
  std::map<Operation, Instructions> by_operation;
  for (const uint32_t mark : marks) by_operation[optimizations_.operation_of(mark)].push_back(mark);
  for (const auto& [operation, alike] : by_operation) {
    if (alike.size() > 1) count = std::max(count, follow(alike, boundaries));
  }
  return count;
}

uint64_t Executions::without_speculation(uint64_t count, const Instructions& marks) const {
  Uint128 arrivals = 0;
  Uint128 users = 0;
  for (const uint32_t mark : marks) {
    if (const std::optional<uint64_t> own = optimizations_.users_of(mark)) {
      arrivals += flow_.arrivals(mark);
      users += *own;
    }
  }
  return arrivals != 0 ? static_cast<uint64_t>((count * users + arrivals - 1) / arrivals) : count;
}

std::optional<Executions::LoopTest> Executions::loop_test_on(uint32_t line) const {
  const Scope& own = scopes_[line];
  LoopTest test;
  for (uint32_t number = 0; number < flow_.loops().size() && optimizations_.any(); ++number) {
    const uint32_t branch = flow_.loops()[number].test;
    if (branch != kNone && scopes_.line_of(branch) == line) test.loops.push_back(number);
  }
  if (test.loops.empty()) return std::nullopt;
  const auto is_own = [&](const Loop& loop) { return loop.test != kNone && scopes_.line_of(loop.test) == line; };

  // The first test is before the loop, or is known to pass.
  const bool is_for = own.hints().has_word({"for"});
  Instructions first_tests;
  bool is_guarded = false;
  for (const uint32_t i : own.instructions) {
    const bool is_inside =
        std::ranges::any_of(test.loops, [&](uint32_t loop) { return flow_.loops()[loop].has(flow_.block_of(i)); });
    is_guarded |= !is_inside && is_conditional_branch(flow_.at(i));
    if (is_inside ? is_for : is_conditional_branch(flow_.at(i))) first_tests.push_back(i);
  }
  if (!is_for && !(is_guarded && own.hints().has_word({"while"}))) return std::nullopt;
  const uint64_t entries =
      follow(first_tests, {[&](const Loop& loop) { return !is_own(loop) && repeats(line, loop); }});
  test.tests = entries;

  for (const uint32_t number : test.loops) {
    const Loop& loop = flow_.loops()[number];
    test.tests += optimizations_.unrolling_of(number) * flow_.arrivals(loop.test);
    test.iterations += optimizations_.unrolling_of(number) * flow_.iterations(loop);
  }
  if (test.loops.size() == 1 && optimizations_.unrolling_of(test.loops[0]) > 1) {
    const uint64_t left_over = iterations_left_over(line, test.loops[0]);
    test.tests += left_over;
    test.iterations += left_over;
  }
  // A `do` loop makes no test before its first iteration.
  if (own.hints().ends_do_loop())
    test = {test.loops, test.tests - entries, test.iterations - std::min(entries, test.iterations)};
  return test;
}

uint64_t Executions::iterations_left_over(uint32_t line, uint32_t loop) const {
  const CountedFlow::Block& header = flow_.blocks()[flow_.loops()[loop].header];
  for (uint32_t i = header.begin; i < header.end; ++i) {
    const uint32_t top = scopes_.line_in(scopes_[line].parent, i);
    if (top == kNone || top == line || !is_source_work(flow_.at(i))) continue;
    const uint64_t all = in_optimized_code(top);
    return all - std::min(all, optimizations_.unrolling_of(loop) * flow_.iterations(flow_.loops()[loop]));
  }
  return 0;
}

}  // namespace ptxrun::coverage
