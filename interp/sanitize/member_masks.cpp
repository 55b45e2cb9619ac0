// Member masks that leave out their own lane, or name lanes that never come.
#include <fmt/format.h>

#include <algorithm>

#include "interp/sanitize/absences.h"
#include "interp/sanitize/checks.h"

namespace ptxrun::sanitize {
namespace {

using machine::Block;
using machine::Blocked;
using machine::kWarpSize;
using machine::Lanes;
using machine::Site;
using machine::Step;
using machine::ThreadSet;

/// Null if it has none.
const ir::Value* mask_of(const ir::Instruction& instruction) {
  const ir::Operand* const mask = instruction.operand("members");
  return mask != nullptr ? &mask->values.front() : nullptr;
}

/// Those of `lanes` that give `members` as their mask.
Lanes lanes_giving(Lanes members, const ir::Value& mask, const Block& block, uint32_t warp, Lanes lanes) {
  if (mask.reg == nullptr) return lanes;
  const machine::Activation& call = *block.here().activation;
  const auto* const cells = call.registers.cells<Lanes>(block.config.kernel.slot_of(*mask.reg, *call.code), warp);
  const Lanes held = members - static_cast<Lanes>(mask.bits);
  Lanes same = 0;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane)
    same |= cells[lane] == held ? machine::Registers::kLaneBits[lane] : 0;
  return same & lanes;
}

class MemberMasks final : public machine::Observer {
 public:
  explicit MemberMasks(Reports& reports) : reports_(reports) {}

  void on_launch(machine::Grid& grid) override {
    absences_.clear();
    masks_.clear();
    for (const Site& site : grid.config.kernel.sites) masks_.push_back(mask_of(*site.instruction));
  }

  void before(const Site& site, const Step& step) override {
    if (!absences_.empty()) absences_.before(site, step);
    if (const ir::Value* const mask = masks_[site.number]) {
      for (const uint32_t warp : step.threads.warps()) arrive(*mask, step.block, warp, step.threads[warp]);
    }
  }

  void on_collective(Block& block, std::span<const machine::Participants> parties) override {
    for (const machine::Participants& party : parties) {
      absences_.close(block, [&](const Absence& absence) {
        return absence.first.thread / kWarpSize == party.warp &&
               (party.lanes >> absence.first.thread % kWarpSize & 1) != 0;
      });
    }
  }

  void on_exit(Block& block, const ThreadSet& threads) override {
    absences_.on_exit(block, threads, [&](const Absence& absence, const Absence::Bypass& bypass) {
      report_missing(block, absence.first, absence.tag, bypass.actor, bypass.role, "exits without coming");
    });
  }

  void on_fault(machine::Grid& grid, const Fault& fault) override {
    Block* const block = block_of(fault, grid);
    if (block == nullptr || fault.kind != FaultKind::kDeadlock) return;
    for (const Block& each : block->cluster.blocks) explain_deadlock(each);
  }

 private:
  void arrive(const ir::Value& mask, Block& block, uint32_t warp, Lanes present) {
    for (Lanes left = present; left != 0;) {
      const uint32_t thread = warp * kWarpSize + machine::lowest(left);
      const auto members = static_cast<Lanes>(value_of(mask, block, thread));
      const Lanes party = lanes_giving(members, mask, block, warp, left);
      left &= ~party;
      if (const Lanes outsiders = party & ~members; outsiders != 0)
        report_outsider(block, warp * kWarpSize + machine::lowest(outsiders), members);
      const Lanes missing = members & block.alive()[warp] & ~party;
      if (missing != 0 && !is_awaited(block, thread, members))
        absences_.open(block, {Actor::in(block, thread), ThreadSet::of(warp, missing), members});
    }
    if (!absences_.empty()) note_other_masks(mask, block, warp, present);
  }

  bool is_awaited(const Block& block, uint32_t thread, Lanes members) {
    return std::ranges::any_of(absences_.in(block), [&](const Absence& absence) {
      return absence.first.site == block.here().op().site && absence.tag == members &&
             absence.first.thread / kWarpSize == thread / kWarpSize;
    });
  }

  /// A lane that comes to the same instruction with another mask has as good as gone past it.
  void note_other_masks(const ir::Value& mask, const Block& block, uint32_t warp, Lanes present) {
    for (Absence& absence : absences_.in(block)) {
      const Lanes awaited = present & absence.missing[warp];
      if (absence.first.site != block.here().op().site || awaited == 0) continue;
      const Lanes others = awaited & ~lanes_giving(absence.tag, mask, block, warp, awaited);
      if (others == 0) continue;
      const auto members = static_cast<Lanes>(value_of(mask, block, warp * kWarpSize + machine::lowest(others)));
      absence.note_bypass(block, ThreadSet::of(warp, others), role_with(members));
    }
  }

  void explain_deadlock(const Block& block) {
    const std::vector<Blocked> all = block.cluster.blocked(block);
    for (const Blocked& waiting : all) {
      const ir::Instruction& instruction = *waiting.position.op().instruction;
      if (mask_of(instruction) == nullptr) continue;
      const uint32_t thread = waiting.threads.first_thread();
      const uint32_t warp = thread / kWarpSize;
      const auto party_of = [&](const Blocked& each) {
        const auto members = value_of(*mask_of(*each.position.op().instruction), block, *each.position.activation,
                                      each.threads.first_thread());
        return machine::Participants{each.position, warp, each.threads[warp], static_cast<Lanes>(members)};
      };
      const machine::Participants party = party_of(waiting);
      for (const Blocked& other : all) {
        const Lanes named = other.threads[warp] & party.members;
        const bool has_mask = mask_of(*other.position.op().instruction) != nullptr;
        if (named == 0 || (has_mask && party_of(other).meets(party))) continue;
        report_missing(block, Actor::at(waiting.position, block, thread), party.members,
                       Actor::at(other.position, block, warp * kWarpSize + machine::lowest(named)),
                       has_mask ? role_with(party_of(other).members) : "wait", "waits for something else");
      }
    }
  }

  static std::string role_with(Lanes members) { return fmt::format("arrival with mask {:#010x}", members); }

  void report_outsider(const Block& block, uint32_t thread, Lanes members) {
    const Actor outsider = Actor::in(block, thread);
    reports_.add(Kind::kMemberMask, *outsider.site, nullptr, [&] {
      return Report{.message = fmt::format("lane {} is not in its own mask {:#010x}", thread % kWarpSize, members),
                    .sides = {outsider.side(block.config.threads, role_with(members))}};
    });
  }

  void report_missing(const Block& block, const Actor& waiter, Lanes members, const Actor& missing,
                      const std::string& role, std::string_view fate) {
    reports_.add(Kind::kMemberMask, *waiter.site, missing.site, [&] {
      return Report{
          .message =
              fmt::format("the mask {:#010x} names lane {}, which {}", members, missing.thread % kWarpSize, fate),
          .sides = {waiter.side(block.config.threads, role_with(members)), missing.side(block.config.threads, role)}};
    });
  }

  Reports& reports_;
  Absences absences_;                    ///< Each one's tag is its mask.
  std::vector<const ir::Value*> masks_;  ///< By site.
};

}  // namespace

std::unique_ptr<machine::Observer> member_mask_check(Reports& reports) {
  return std::make_unique<MemberMasks>(reports);
}

}  // namespace ptxrun::sanitize
