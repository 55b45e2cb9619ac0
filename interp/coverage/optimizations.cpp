#include "interp/coverage/optimizations.h"

#include <numeric>
#include <set>

namespace ptxrun::coverage {

Optimizations::Optimizations(const CountedFlow& flow, const Scopes& scopes)
    : flow_(flow),
      scopes_(scopes),
      works_on_tiles_(
          std::ranges::any_of(scopes.all(), [](const Scope& scope) { return scope.file.ends_with(".py"); }) &&
          std::ranges::any_of(flow.function().module->functions,
                              [](const ir::Function& each) { return each.required_threads.has_value(); })),
      unrollings_(flow.loops().size(), 1),
      recurs_(scopes.all().size()) {
  if (!any()) return;
  find_unrollings();
  find_recurring_lines();
  find_speculation();
}

std::optional<uint64_t> Optimizations::users_of(uint32_t instruction) const {
  const auto found = users_.find(instruction);
  return found != users_.end() ? std::optional(found->second) : std::nullopt;
}

uint32_t Optimizations::copies_in(const CountedFlow::Loop& loop) const {
  std::map<Operation, uint32_t> work;
  std::map<Operation, uint32_t> rest;
  for (uint32_t block = loop.header; block <= loop.last; ++block) {
    for (uint32_t i = flow_.blocks()[block].begin; i < flow_.blocks()[block].end; ++i) {
      const bool is_own_test = is_conditional_branch(flow_.at(i)) && scopes_.line_of(i) == scopes_.line_of(loop.test);
      if (scopes_.line_of(i) == kNone || is_own_test || flow_.at(i).is(Opcode::kMov)) continue;
      ++(is_source_work(flow_.at(i)) ? work : rest)[operation_of(i)];
    }
  }
  uint32_t copies = 0;
  for (const auto& [operation, count] : work) copies = std::gcd(copies, count);
  if (work.empty()) {
    for (const auto& [operation, count] : rest) copies = std::max(copies, std::bit_floor(count));
  }
  return std::max(copies, 1U);
}

uint64_t Optimizations::step_of(const CountedFlow::Loop& loop) const {
  const uint32_t comparison = flow_.writer_before(loop.test, flow_.at(loop.test).guard->reg);
  if (comparison == kNone || !flow_.at(comparison).is(Opcode::kSetp)) return 1;
  for (const std::string_view name : {"a", "b"}) {
    const ir::Operand* const compared = flow_.at(comparison).operand(name);
    const uint32_t sum = compared != nullptr ? flow_.writer_before(comparison, compared->values.front().reg) : kNone;
    // A counter of 64 bits may be an address, whose step is a size.
    if (sum == kNone || !flow_.at(sum).is(Opcode::kAdd) || isa::bits_of(flow_.at(sum).mnemonic->type()) != 32) continue;
    const ir::Value& step = flow_.at(sum).operands.back().values.front();
    if (step.kind == ir::Value::Kind::kConstant)
      return static_cast<uint64_t>(std::abs(int64_t{static_cast<int32_t>(step.bits)}));
  }
  return 1;
}

void Optimizations::find_unrollings() {
  const std::vector<CountedFlow::Loop>& loops = flow_.loops();
  std::map<std::pair<uint32_t, uint32_t>, std::vector<uint32_t>> by_line;
  for (uint32_t i = 0; i < loops.size(); ++i) {
    if (loops[i].test != kNone && scopes_.line_of(loops[i].test) != kNone)
      by_line[{scopes_.line_of(loops[i].test), loops[i].parent}].push_back(i);
  }
  for (const auto& [place, siblings] : by_line) {
    // The loop for the iterations that are left over has one copy of the body.
    std::vector<uint32_t> copies;
    for (const uint32_t loop : siblings) copies.push_back(copies_in(loops[loop]));
    const auto [fewest, most] = std::ranges::minmax(copies);
    for (size_t i = 0; i < siblings.size(); ++i) {
      uint32_t& unrolling = unrollings_[siblings[i]];
      if (fewest != most) {
        unrolling = copies[i] % fewest == 0 ? copies[i] / fewest : 1;
      } else if (!works_on_tiles_) {
        const uint64_t step = step_of(loops[siblings[i]]);
        const uint64_t steps = step / std::gcd(step, scopes_[place.first].hints().loop_step());
        unrolling = static_cast<uint32_t>(std::gcd<uint64_t, uint64_t>(copies[i], std::max<uint64_t>(steps, 1)));
      }
    }
  }
}

void Optimizations::find_recurring_lines() {
  std::map<Operation, uint32_t> first_visits;
  uint32_t visit = 0;
  uint32_t current = kNone;
  for (const CountedFlow::Block& block : flow_.blocks()) {
    for (uint32_t i = block.begin; i < block.end; ++i) {
      const uint32_t line = scopes_.line_of(i);
      if (line == kNone) continue;
      if (std::exchange(current, line) != line) ++visit;
      if (first_visits.try_emplace(operation_of(i), visit).first->second != visit) recurs_[line] = true;
    }
  }
}

// The `selp` has the line of the condition. So what it alone uses, and comes from a later line, was under it.
void Optimizations::find_speculation() {
  std::map<const ir::Register*, uint32_t> reads;
  for (const ir::Instruction& instruction : flow_.function().body) {
    std::set<const ir::Register*> read;
    ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
      if (!is_written && read.insert(value.reg).second) ++reads[value.reg];
    });
  }
  for (uint32_t choice = 0; choice < flow_.function().body.size(); ++choice) {
    const ir::Instruction& selp = flow_.at(choice);
    if (!selp.is(Opcode::kSelp) || selp.guard || scopes_.line_of(choice) == kNone) continue;
    const Scope& condition = scopes_[scopes_.line_of(choice)];
    if (!condition.hints().chooses()) continue;
    for (const size_t side : {size_t{1}, size_t{2}}) {
      const uint64_t users = side == 1 ? flow_.passes(choice) : flow_.fails(choice);
      std::vector<std::pair<uint32_t, const ir::Register*>> pending = {
          {choice, selp.operands[side].values.front().reg}};
      while (!pending.empty()) {
        const auto [reader, reg] = pending.back();
        pending.pop_back();
        const uint32_t writer = reads[reg] == 1 ? flow_.writer_before(reader, reg) : kNone;
        const uint32_t line = writer != kNone ? scopes_.line_in(condition.parent, writer) : kNone;
        if (line == kNone || scopes_[line].line <= condition.line || is_pinned(flow_.at(writer))) continue;
        uint64_t& kept = users_.try_emplace(writer, users).first->second;
        kept = std::min(kept, users);
        std::set<const ir::Register*> inputs;
        ir::for_each_value(flow_.at(writer), [&](const ir::Value& value, bool is_written) {
          if (!is_written && inputs.insert(value.reg).second) pending.emplace_back(writer, value.reg);
        });
      }
    }
  }
}

}  // namespace ptxrun::coverage
