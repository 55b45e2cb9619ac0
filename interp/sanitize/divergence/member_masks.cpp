// Each lane must be in its own member mask, and every live lane that the mask names must arrive with the same mask.
// A lane that is missing is reported when it exits after a bypass, or when the block deadlocks.
#include <fmt/format.h>

#include "interp/sanitize/checks.h"
#include "interp/sanitize/divergence/assumed_members.h"
#include "interp/sanitize/divergence/missing_arrivals.h"

namespace ptxrun::sanitize {
namespace {

using machine::Blocked;

/// Null if the instruction has no member mask.
const ir::Value* mask_of(const ir::Instruction& instruction) {
  const ir::Operand* const mask = instruction.operand("members");
  return mask != nullptr ? &mask->values.front() : nullptr;
}

/// Those of `lanes` that give `members` as their mask.
Lanes lanes_giving(Lanes members, const ir::Value& mask, const Block& block, uint32_t warp, Lanes lanes) {
  if (mask.reg == nullptr) return lanes;
  const Activation& call = *block.here().activation;
  const auto* const cells = call.registers.cells<Lanes>(block.config.kernel.slot_of(*mask.reg, *call.code), warp);
  const Lanes held = members - static_cast<Lanes>(mask.bits);
  Lanes same = 0;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane)
    same |= cells[lane] == held ? machine::Registers::kLaneBits[lane] : 0;
  return same & lanes;
}

struct MaskOperands {
  struct Operand {
    const ir::Value* mask;
    const Site* activemask;  ///< Null unless the result depends on which lanes that happened to find.
  };

  explicit MaskOperands(const machine::Kernel& kernel) {
    const auto& assumed = kernel.analysis<AssumedMembers>();
    for (const Site& site : kernel.sites) {
      // A barrier has no result. The race detector takes no order from such a one.
      const bool is_barrier = site.instruction->has(Effect::kBarrier);
      by_site.push_back({mask_of(*site.instruction), is_barrier ? nullptr : assumed.source_for(site)});
    }
  }

  std::vector<Operand> by_site;
};

class MemberMasks final : public machine::Observer {
 public:
  explicit MemberMasks(Reports& reports) : reports_(reports) {}

  void on_launch(Grid& grid) override {
    missing_ = {};
    masks_ = &grid.config.kernel.analysis<MaskOperands>();
  }

  machine::Interest interest_in(const Site& site) override {
    return {.before = masks_->by_site[site.number].mask != nullptr || MissingArrivals::watches(site)};
  }

  void before(const Site& site, const Step& step) override {
    if (!missing_.empty()) missing_.before(site, step);
    const auto& [mask, activemask] = masks_->by_site[site.number];
    if (mask == nullptr) return;
    for (const uint32_t warp : step.threads.warps()) {
      arrive(*mask, step.block, warp, step.threads[warp]);
      if (activemask != nullptr && machine::count(step.block.alive()[warp]) > 1)
        report_assumption(*activemask, step.block, first_thread(warp, step.threads[warp]));
    }
  }

  void on_collective(Block& block, std::span<const machine::Participants> participants) override {
    if (missing_.empty()) return;
    for (const machine::Participants& group : participants) {
      const ThreadSet arrived = ThreadSet::of(group.warp, group.lanes);
      missing_.close_if(block, [&](const MissingArrival& arrival) { return arrived.has(arrival.first.thread); });
    }
  }

  void on_exit(Block& block, const ThreadSet& threads) override {
    missing_.on_exit(block, threads, [&](const MissingArrival& arrival, const MissingArrival::Bypass& bypass) {
      report_missing(block, arrival.first, arrival.tag, bypass.actor, bypass.role, "exits without coming");
    });
  }

  void on_fault(Grid& grid, const Fault& fault) override {
    Block* const block = block_of(fault, grid);
    if (block == nullptr || fault.kind != FaultKind::kDeadlock) return;
    for (const Block& each : block->cluster.blocks) explain_deadlock(each);
  }

 private:
  void arrive(const ir::Value& mask, Block& block, uint32_t warp, Lanes present) {
    if (present == kAllLanes && missing_.empty() && mask.reg == nullptr && static_cast<Lanes>(mask.bits) == kAllLanes)
      return;
    for (Lanes left = present; left != 0;) {
      const uint32_t thread = first_thread(warp, left);
      const auto members = static_cast<Lanes>(value_of(mask, block, thread));
      const Lanes same = lanes_giving(members, mask, block, warp, left);
      left &= ~same;
      if (const Lanes outsiders = same & ~members; outsiders != 0)
        report_outsider(block, first_thread(warp, outsiders), members);
      const Lanes missing = members & block.alive()[warp] & ~same;
      if (missing != 0 && !is_awaited(block, thread, members))
        missing_.open(block, {Actor::in(block, thread), ThreadSet::of(warp, missing), members});
    }
    if (!missing_.empty()) note_other_masks(mask, block, warp, present);
  }

  bool is_awaited(const Block& block, uint32_t thread, Lanes members) {
    return std::ranges::any_of(missing_.in(block), [&](const MissingArrival& arrival) {
      return arrival.first.site == block.here().op().site && arrival.tag == members &&
             arrival.first.thread / kWarpSize == thread / kWarpSize;
    });
  }

  /// A lane that comes to the same instruction with another mask has bypassed it.
  void note_other_masks(const ir::Value& mask, const Block& block, uint32_t warp, Lanes present) {
    for (MissingArrival& arrival : missing_.in(block)) {
      const Lanes awaited = present & arrival.missing[warp];
      if (arrival.first.site != block.here().op().site || awaited == 0) continue;
      const Lanes others = awaited & ~lanes_giving(arrival.tag, mask, block, warp, awaited);
      if (others == 0) continue;
      const auto members = static_cast<Lanes>(value_of(mask, block, first_thread(warp, others)));
      arrival.note_bypass(block, ThreadSet::of(warp, others), role_with(members));
    }
  }

  void explain_deadlock(const Block& block) {
    const std::vector<Blocked> all = block.cluster.blocked(block);
    for (const Blocked& waiting : all) {
      const ir::Instruction& instruction = *waiting.position.op().instruction;
      if (mask_of(instruction) == nullptr) continue;
      const uint32_t thread = waiting.threads.first_thread();
      const uint32_t warp = thread / kWarpSize;
      const auto group_of = [&](const Blocked& each) {
        const auto members = value_of(*mask_of(*each.position.op().instruction), block, *each.position.activation,
                                      each.threads.first_thread());
        return machine::Participants{each.position, warp, each.threads[warp], static_cast<Lanes>(members)};
      };
      const machine::Participants group = group_of(waiting);
      for (const Blocked& other : all) {
        const Lanes named = other.threads[warp] & group.members;
        const bool has_mask = mask_of(*other.position.op().instruction) != nullptr;
        if (named == 0 || (has_mask && group_of(other).matches(group))) continue;
        report_missing(block, Actor::at(waiting.position, block, thread), group.members,
                       Actor::at(other.position, block, first_thread(warp, named)),
                       has_mask ? role_with(group_of(other).members) : "wait", "waits for something else");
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

  void report_assumption(const Site& activemask, const Block& block, uint32_t thread) {
    const Actor user = Actor::in(block, thread);
    reports_.add(Kind::kMemberMask, *user.site, &activemask, [&] {
      return Report{
          .message = fmt::format("{} takes its members from activemask, so its result depends on which lanes "
                                 "happen to be together",
                                 user.site->instruction->mnemonic->text()),
          .sides = {user.side(block.config.threads, "use"),
                    Actor{&activemask, block.index, thread}.side(block.config.threads, "activemask")},
          .hint = "name the lanes that must take part: compute the mask with __ballot_sync before the branch"};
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
  MissingArrivals missing_;  ///< Each one's tag is its mask.
  const MaskOperands* masks_ = nullptr;
};

}  // namespace

Check member_mask_check(Reports& reports) { return std::make_unique<MemberMasks>(reports); }

}  // namespace ptxrun::sanitize
