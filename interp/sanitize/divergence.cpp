// Threads that must run the same aligned instructions, in the same order and with the same operands.
#include <fmt/format.h>

#include <algorithm>

#include "interp/ops/assumptions.h"
#include "interp/ops/control.h"
#include "interp/sanitize/absences.h"
#include "interp/sanitize/checks.h"
#include "support/text.h"

namespace ptxrun::sanitize {
namespace {

using machine::Block;
using machine::Blocked;
using machine::kWarpSize;
using machine::Lanes;
using machine::lowest;
using machine::Site;
using machine::Step;
using machine::ThreadSet;

// The threads that have to agree, by their number of warps.
constexpr uint32_t kWarp = 1;
constexpr uint32_t kWarpgroup = 4;
constexpr uint32_t kBlock = machine::kMaxWarps;

/// How far threads may drift apart, in aligned instructions, before their block is no longer followed.
constexpr size_t kMostAbsences = 4096;

std::string_view name_of_scope(uint32_t scope) {
  return scope == kWarp ? "warp" : scope == kBlock ? "block" : "warpgroup";
}

std::string name_of(const Site& site) {
  return site.instruction->is_call() ? "call.uni" : site.instruction->mnemonic->text();
}

struct Promises {
  bool is_uniform = false;
  bool is_barrier = false;
  bool begins_loop = false;
  std::vector<uint32_t> scopes;         ///< In which it is aligned.
  std::vector<machine::Slot> operands;  ///< Those that a warp's lanes give alike.

  Promises(const Site& site, const machine::Kernel& kernel)
      : is_uniform(site.instruction->has(Effect::kAligned, Effect::kUniform)) {
    const ir::Instruction& instruction = *site.instruction;
    is_barrier = instruction.is(Opcode::kBar, Opcode::kBarrier);
    if (!is_uniform) return;
    for (const ir::Register* reg : ops::uniform_registers(instruction))
      operands.push_back(kernel.slot_of(*reg, *site.code));
    if (!instruction.has(Effect::kAligned)) return;
    scopes.push_back(kWarp);
    if (is_one_of(instruction.mnemonic->first_word(), {"wgmma", "setmaxnreg"})) scopes.push_back(kWarpgroup);
    // Warps may come to a barrier with a count from different instructions, as producers and consumers do.
    if (is_barrier && instruction.operand("threads") == nullptr) scopes.push_back(kBlock);
  }
};

class Divergence final : public machine::Observer {
 public:
  explicit Divergence(Reports& reports) : reports_(reports) {}

  void on_launch(machine::Grid& grid) override {
    absences_.clear();
    blocks_.clear();
    promises_.clear();
    for (const Site& site : grid.config.kernel.sites) promises_.emplace_back(site, grid.config.kernel);
    if (std::ranges::all_of(promises_, [](const Promises& each) { return each.scopes.empty(); })) return;
    for (const machine::Code& code : grid.config.kernel.functions) find_loops(code);
  }

  void on_block_start(Block& block) override { blocks_[&block] = {}; }

  void before(const Site& site, const Step& step) override {
    if (!absences_.empty()) absences_.before(site, step);
    const Promises& promises = promises_[site.number];
    if (promises.begins_loop)
      blocks_[&step.block].turns_differ |= !is_whole(step.block.scheduler.running().threads, step.block);
    if (promises.is_uniform && (site.guard || !promises.operands.empty())) check_lanes(site, promises, step);
    if (step.threads.empty()) return;
    for (const uint32_t scope : promises.scopes) attend(promises, step, scope);
    if (!promises.scopes.empty() && is_whole(step.threads, step.block)) blocks_[&step.block].turns_differ = false;
    if (promises.is_barrier) check_phase(site, step);
  }

  void on_barrier_release(Block& block, uint32_t barrier, std::span<const machine::Group> waiting) override {
    blocks_[&block].phases[barrier].reset();
    // The others came by a barrier instruction that is not aligned, or has a count.
    for (const machine::Group& group : waiting) {
      absences_.close(block, [&](const Absence& absence) {
        const uint32_t first = absence.first.thread;
        return absence.tag == kBlock && (group.threads[first / kWarpSize] >> first % kWarpSize & 1) != 0;
      });
    }
  }

  void on_exit(Block& block, const ThreadSet& threads) override {
    for (const uint32_t warp : threads.warps()) {
      if (threads[warp] == block.alive()[warp]) continue;
      blocks_[&block].exits[warp] = {block.here().activation->code->function, block.here().op().instruction,
                                     warp * kWarpSize + lowest(threads[warp])};
    }
    absences_.on_exit(block, threads, [&](const Absence& absence, const Absence::Bypass& bypass) {
      report(block, absence.first, "arrival", bypass.actor, bypass.role,
             fmt::format("part of the {} goes past {}", name_of_scope(absence.tag), name_of(*absence.first.site)));
    });
  }

  void on_fault(machine::Grid& grid, const Fault& fault) override {
    Block* const block = block_of(fault, grid);
    if (block == nullptr ||
        std::ranges::any_of(block->cluster.blocks, [&](const Block& each) { return blocks_[&each].has_report; }))
      return;
    if (fault.kind == FaultKind::kDeadlock) return explain_deadlock(block->cluster);
    const Actor faulting = Actor::in(*block, static_cast<uint32_t>(grid.config.threads.index_of(fault.thread)));
    if (fault.kind == FaultKind::kIllegalInstruction && faulting.site != nullptr &&
        needs_all_lanes(*faulting.site->instruction) &&
        block->alive()[faulting.thread / kWarpSize] != machine::kAllLanes)
      report_alone(*block, faulting, name_of(*faulting.site) + " needs all 32 lanes of the warp");
  }

 private:
  /// The first arrival since a barrier was last complete.
  struct Phase {
    Actor first;
    uint32_t threads;
    bool reduces;
  };
  struct Exit {
    const ir::Function* function = nullptr;
    const ir::Instruction* instruction = nullptr;
    uint32_t thread = 0;
  };
  struct BlockState {
    std::array<std::optional<Phase>, machine::Barriers::kCount> phases;
    std::array<Exit, machine::kMaxWarps> exits;  ///< The latest that left part of each warp behind.
    bool is_out_of_step = false;                 ///< Then everything that follows would be reported too.
    bool has_report = false;
    /// Whether threads have begun a turn of a loop apart, since they were last all at one aligned instruction.
    bool turns_differ = false;
  };

  static bool needs_all_lanes(const ir::Instruction& instruction) {
    return is_one_of(name_of(instruction.mnemonic->family()), {"matrix", "wmma", "wgmma"});
  }

  static bool is_whole(const ThreadSet& threads, const Block& block) {
    for (const uint32_t warp : block.alive().warps()) {
      if (threads[warp] != block.alive()[warp]) return false;
    }
    return true;
  }

  void find_loops(const machine::Code& code) {
    for (uint32_t pc = 0; pc < code.ops.size(); ++pc) {
      const machine::Op& op = code.ops[pc];
      const auto note_target = [&](uint32_t target) {
        if (target <= pc) promises_[code.ops[target].site->number].begins_loop = true;
      };
      if (const auto* jump = op.get_if<ops::Jump>()) note_target(jump->target);
      if (const auto* table = op.get_if<ops::JumpTable>()) std::ranges::for_each(*table->targets, note_target);
    }
  }

  void check_lanes(const Site& site, const Promises& promises, const Step& step) {
    // Only the usual schedule keeps together the lanes that a GPU would.
    const bool has_usual_company = !step.block.config.schedule;
    if (!has_usual_company && promises.scopes.empty()) return;
    const ThreadSet& present = has_usual_company ? step.block.scheduler.running().threads : step.threads;
    for (const uint32_t warp : step.threads.warps()) {
      const Lanes others = present[warp] & ~ops::agreeing_lanes(step, promises.operands, warp);
      if (others == 0) continue;
      const bool skips = (step.threads[warp] >> lowest(others) & 1) == 0;
      report(
          step.block, Actor::in(step.block, warp * kWarpSize + lowest(step.threads[warp])), "arrival",
          Actor::in(step.block, warp * kWarpSize + lowest(others)), skips ? "false guard" : "other operand",
          fmt::format("the lanes of a warp disagree on {} of {}", skips ? "the guard" : "an operand", name_of(site)));
      if (skips && !promises.scopes.empty()) lose_step(step.block);
    }
  }

  /// Each thread joins the oldest gathering that lacks it, or else starts one.
  void attend(const Promises& promises, const Step& step, uint32_t scope) {
    Block& block = step.block;
    if (blocks_[&block].is_out_of_step) return;
    ThreadSet left = step.threads;
    if (!absences_.empty()) {
      for (Absence& absence : absences_.in(block)) {
        const ThreadSet joining = absence.tag == scope ? left.common_with(absence.missing) : ThreadSet();
        if (joining.empty()) continue;
        if (!agrees(absence, promises, step, joining.first_thread())) return lose_step(block);
        absence.missing.remove(joining);
        left.remove(joining);
      }
      absences_.close(block, [](const Absence& absence) { return absence.missing.empty(); });
      if (absences_.in(block).size() > kMostAbsences) return lose_step(block);
    }
    uint32_t next_warp = 0;
    for (const uint32_t warp : left.warps()) {
      if (warp < next_warp) continue;
      next_warp = warp / scope * scope + scope;
      const auto missing_in = [&](uint32_t each) { return block.alive()[each] & ~left[each]; };
      Lanes any_missing = 0;
      for (uint32_t each = next_warp - scope; each < next_warp; ++each) any_missing |= missing_in(each);
      if (any_missing == 0) continue;
      const uint32_t first = warp * kWarpSize + lowest(left[warp]);
      Absence absence{
          Actor::in(block, first), {}, scope, operands_of(promises, step, first), !blocks_[&block].turns_differ};
      for (uint32_t each = next_warp - scope; each < next_warp; ++each) absence.missing.assign(each, missing_in(each));
      absences_.open(block, std::move(absence));
    }
  }

  static std::vector<Uint128> operands_of(const Promises& promises, const Step& step, uint32_t thread) {
    std::vector<Uint128> values(promises.operands.size());
    std::ranges::transform(promises.operands, values.begin(),
                           [&](const auto& slot) { return step.registers.read(slot, thread); });
    return values;
  }

  bool agrees(const Absence& absence, const Promises& promises, const Step& step, uint32_t thread) {
    const Actor late = Actor::in(step.block, thread);
    const std::string name = name_of(*absence.first.site);
    if (late.site != absence.first.site) {
      report(step.block, absence.first, "arrival", late, "arrival",
             fmt::format("part of the {} runs {}, and part runs another aligned instruction",
                         name_of_scope(absence.tag), name));
      return false;
    }
    if (absence.is_in_same_turn && absence.has_come_round(step.block, thread)) {
      report(step.block, absence.first, "arrival", late, "arrival in a later turn",
             fmt::format("part of the {} skips {} in one turn of a loop", name_of_scope(absence.tag), name));
      return false;
    }
    if (absence.tag != kWarp || operands_of(promises, step, thread) == absence.operands) return true;
    report(step.block, absence.first, "arrival", late, "other operand",
           "the lanes of a warp disagree on an operand of " + name);
    return false;
  }

  void lose_step(const Block& block) {
    blocks_[&block].is_out_of_step = true;
    absences_.close(block, [](const Absence& /*absence*/) { return true; });
  }

  void check_phase(const Site& site, const Step& step) {
    const Block& block = step.block;
    const ir::Value& id = site.instruction->operand("id")->values.front();
    const ir::Operand* const count = site.instruction->operand("threads");
    const bool reduces = site.instruction->has(Modifier::kRed);
    auto& phases = blocks_[&block].phases;
    for (const uint32_t warp : step.threads.warps()) {
      const uint32_t thread = warp * kWarpSize + lowest(step.threads[warp]);
      const auto number = static_cast<uint32_t>(value_of(id, block, thread));
      if (number >= phases.size()) return;
      const uint32_t given =
          count != nullptr ? static_cast<uint32_t>(value_of(count->values.front(), block, thread)) : 0;
      const Phase own{Actor::in(block, thread), given != 0 ? given : block.config.warps_per_block() * kWarpSize,
                      reduces};
      const Phase& phase = phases[number] ? *phases[number] : phases[number].emplace(own);
      if (phase.threads != own.threads) {
        const auto role = [](const Phase& each) { return fmt::format("arrival for {} threads", each.threads); };
        report(block, own.first, role(own), phase.first, role(phase),
               fmt::format("threads disagree on the count of barrier {}", number));
      } else if (phase.reduces != own.reduces) {
        report(block, own.first, "arrival", phase.first, "arrival",
               fmt::format("only some threads reduce at barrier {}", number));
      }
    }
  }

  void explain_deadlock(const machine::Cluster& cluster) {
    std::vector<std::pair<Actor, std::string>> waits;
    for (const Block& block : cluster.blocks) {
      for (const Blocked& each : cluster.blocked(block)) {
        // Then the others only wait for this one.
        if (is_one_of(name_of(each.position.op().instruction->mnemonic->family()), {"warp", "mbarrier"})) return;
        waits.emplace_back(Actor::at(each.position, block, each.threads.first_thread()), each.reason);
      }
    }
    // The same goes for one that spins.
    if (std::ranges::any_of(cluster.blocks, [](const Block& block) { return !block.scheduler.deferred().empty(); }))
      return;
    const Actor& first = waits.front().first;
    const Block& block = *std::ranges::find(cluster.blocks, first.block, &Block::index);
    const std::string message = fmt::format("{} waits for ever for {}", name_of(*first.site), waits.front().second);
    const auto other = std::ranges::find_if(
        waits, [&](const auto& wait) { return wait.first.site != first.site || wait.second != waits.front().second; });
    if (other == waits.end()) return report_alone(block, first, message);
    report(block, first, "wait", other->first, "wait", message);
  }

  void report(const Block& block, const Actor& one, const std::string& role, const Actor& other,
              const std::string& other_role, const std::string& message) {
    blocks_[&block].has_report = true;
    reports_.add(Kind::kDivergentBarrier, *one.site, other.site, [&] {
      return Report{.message = message,
                    .sides = {one.side(block.config.threads, role), other.side(block.config.threads, other_role)}};
    });
  }

  /// The other side, if there is one, is a lane that has exited.
  void report_alone(const Block& block, const Actor& waiter, const std::string& message) {
    reports_.add(Kind::kDivergentBarrier, *waiter.site, nullptr, [&] {
      const Dim3 size = block.config.threads;
      Report report{.message = message, .sides = {waiter.side(size, "arrival")}};
      const Exit& exit = blocks_[&block].exits[waiter.thread / kWarpSize];
      if (exit.function != nullptr && needs_all_lanes(*waiter.site->instruction))
        report.sides.push_back(
            {"exit", block.index, size.position_of(exit.thread), machine::frame_at(*exit.function, exit.instruction)});
      return report;
    });
  }

  Reports& reports_;
  Absences absences_;  ///< Each one's tag is its scope.
  std::unordered_map<const Block*, BlockState> blocks_;
  std::vector<Promises> promises_;  ///< By site.
};

}  // namespace

std::unique_ptr<machine::Observer> divergence_check(Reports& reports) { return std::make_unique<Divergence>(reports); }

}  // namespace ptxrun::sanitize
