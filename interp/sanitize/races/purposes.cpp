#include "interp/sanitize/races/purposes.h"

#include "interp/observe/touches.h"
#include "interp/sanitize/flow/value_flow.h"

namespace ptxrun::sanitize {
namespace {

/// How many registers and words a value is followed through.
constexpr size_t kPurposeReach = 2000;

bool is_swap(const ir::Instruction& instruction) { return instruction.has(Effect::kCompareAndSwap); }

/// Whether it copies a value or picks bits from it, and so does no arithmetic.
bool only_moves_bits(const ir::Instruction& instruction) {
  using enum Opcode;
  if (instruction.is(kCvt)) return std::ranges::all_of(instruction.mnemonic->types(), isa::is_integer);
  return instruction.is(kMov, kCvta, kSelp, kAnd, kOr, kXor, kNot, kShl, kShr, kPrmt, kBfe, kBfi, kLop3);
}

bool is_constant_value(const ir::Operand& operand) { return operand.values.front().kind == ir::Value::Kind::kConstant; }

class PurposeFinder {
 public:
  PurposeFinder(const machine::Kernel& kernel, std::vector<Semantics>& all)
      : kernel_(kernel), all_(all), flow_(kernel.analysis<ValueFlow>()) {}

  void run() {
    const bool has_swaps = kernel_.has_instruction(is_swap);
    for (const machine::Site& site : kernel_.sites) {
      if (!observe::is_data_access(*site.instruction) || site.instruction->operand("d") == nullptr) continue;
      Semantics& semantics = all_[site.number];
      if (semantics.cannot_race) continue;
      if (semantics.is_strong()) judge_strong_read(site, semantics);
      if (has_swaps) judge_guess(*site.instruction, semantics);
    }
    for (const Decider& decider : deciders_) judge_beside_waits(decider);
    find_flag_accesses();
    find_partial_updates();
  }

 private:
  using Use = ValueFlow::Use;

  /// What becomes of a value, apart from the branches that it decides.
  struct Fate {
    bool is_used = false;
    bool is_tested = false;    ///< For equality, or against a constant.
    bool is_compared = false;  ///< In any other way, as in a search for the greatest.
    bool is_data = false;      ///< It is stored, or is part of an address.
  };
  /// A strong read that waits in no loop itself, and the branches that it decides.
  struct Decider {
    const machine::Site* site;
    std::vector<Use> branches;
  };

  bool passes_on(const Use& use) const {
    const ir::Instruction& instruction = *use.instruction;
    return instruction.effects().is_pure(Effect::kCarryIn, Effect::kCarryOut) ||
           instruction.has(Effect::kCollective, Effect::kBarrier) || flow_.is_relay(instruction);
  }

  Fate fate_of(const ir::Instruction& read) {
    Fate fate;
    const bool is_complete = flow_.follow(read, kPurposeReach, [&](const Use& use) {
      const ir::Instruction& user = *use.instruction;
      fate.is_used |= !user.is(Opcode::kMov);
      if (use.operand == nullptr || user.has(Effect::kBranch, Effect::kSleep) || fate.is_data) return false;
      if (user.is(Opcode::kSetp)) {
        const bool is_equality = user.has(Modifier::kEq, Modifier::kNe);
        const bool has_constant = is_constant_value(*user.operand("a")) || is_constant_value(*user.operand("b"));
        (is_equality || has_constant ? fate.is_tested : fate.is_compared) = true;
        // Whether a flag is set may well choose between two results.
        return !is_equality || !has_constant;
      }
      // These updates come to the same end if what they are given is out of date.
      const bool is_corrected = user.has(Effect::kAtomic) && !use.is_operand("a") &&
                                (is_swap(user) || user.has(Modifier::kMin, Modifier::kMax));
      fate.is_data |= !is_corrected && !passes_on(use);
      return passes_on(use);
    });
    return is_complete ? fate : Fate{true, fate.is_tested, true, true};
  }

  std::vector<Use> branches_decided_by(const ir::Instruction& read) {
    std::vector<Use> branches;
    flow_.follow(read, kPurposeReach, [&](const Use& use) {
      if (!use.instruction->transfers_control()) return passes_on(use);
      branches.push_back(use);
      return true;
    });
    return branches;
  }

  const Branches::Loop* loop_left_by(const Use& branch) {
    return flow_.branches_of(*branch.function).loop_left_by(*branch.instruction);
  }
  bool runs_in(const Branches::Loop& loop, const ir::Instruction& wanted) const {
    return flow_.any_runs(loop.instructions, [&](const ir::Instruction& each) { return &each == &wanted; });
  }
  static void mark_poll(Semantics& semantics) { semantics.is_poll = semantics.expects_others = true; }

  void judge_strong_read(const machine::Site& site, Semantics& semantics) {
    using enum Modifier;
    const ir::Instruction& read = *site.instruction;
    const bool is_atomic = semantics.has(Effect::kAtomic);
    const Fate fate = fate_of(read);
    if (is_atomic && !fate.is_used) {
      semantics.observes = semantics.has(Effect::kAcquire);  // The driver's compiler makes it a `red`.
      return;
    }
    if (is_atomic && read.has(kAdd, kInc, kDec, kOr)) {
      const ir::Operand& step = *read.operand("b");
      if (read.has(kAdd, kOr) && is_constant_value(step) && step.values.front().bits == 0) {
        semantics.may_only_read = true;
        return mark_poll(semantics);
      }
      semantics.is_ticket = semantics.has_default_order && !read.has(kOr);
      // With -G, all calls of atomicAdd share one instruction, so only its operand tells a poll from a ticket.
      semantics.may_only_read = read.has(kAdd, kOr) && site.code != &kernel_.entry() && !is_constant_value(step);
      if (semantics.is_ticket && !semantics.may_only_read) return;
    }
    if (!is_atomic && !fate.is_data) semantics.expects_others = true;
    if (fate.is_tested && !fate.is_compared && !fate.is_data) mark_poll(semantics);
    Decider decider{&site, branches_decided_by(read)};
    semantics.may_lock = semantics.has(Effect::kCompareAndSwap, Effect::kExchange) && !decider.branches.empty();
    for (const Use& branch : decider.branches) {
      const Branches::Loop* const loop = loop_left_by(branch);
      if (loop == nullptr || !runs_in(*loop, read)) continue;
      mark_poll(semantics);
      if (waits_[branch.function].insert(loop).second && flow_.is_quiet(loop->instructions)) spins_.push_back(loop);
    }
    if (!semantics.is_poll) deciders_.push_back(std::move(decider));
  }

  /// A loop's first poll may stand before it. And a loop that only waits repeats its reads until they are good.
  void judge_beside_waits(const Decider& decider) {
    Semantics& semantics = all_[decider.site->number];
    for (const Use& branch : decider.branches) {
      for (const Branches::Loop* wait : waits_[branch.function]) {
        if (loop_left_by(branch) == wait || flow_.branches_of(*branch.function).leads_into(*branch.instruction, *wait))
          return mark_poll(semantics);
      }
    }
    semantics.expects_others |= std::ranges::any_of(
        spins_, [&](const Branches::Loop* spin) { return runs_in(*spin, *decider.site->instruction); });
  }

  /// A volatile access that has the very address of a poll is to a flag, even in a run that skips the poll.
  void find_flag_accesses() {
    const auto address_of = [](const machine::Site& site) {
      const ir::Value& address = site.instruction->operand("a")->values.front();
      return std::tuple(address.reg, address.variable, address.bits);
    };
    std::set<std::tuple<const ir::Register*, const ir::Variable*, uint64_t>> polled;
    for (const machine::Site& site : kernel_.sites) {
      if (all_[site.number].is_poll) polled.insert(address_of(site));
    }
    for (const machine::Site& site : kernel_.sites) {
      Semantics& semantics = all_[site.number];
      semantics.expects_others |= semantics.is_volatile && polled.contains(address_of(site));
    }
  }

  bool decides_swap(const Use& branch) {
    const auto [entry, is_new] = decides_swap_.try_emplace(branch.instruction);
    if (is_new)
      entry->second = flow_.any_runs(flow_.branches_of(*branch.function).region_of(*branch.instruction), is_swap);
    return entry->second;
  }

  void judge_guess(const ir::Instruction& read, Semantics& semantics) {
    std::set<const ir::Instruction*> expecting;
    std::set<const ir::Instruction*> storing;
    bool is_masked = false;
    flow_.follow(read, kPurposeReach, [&](const Use& use) {
      const ir::Instruction& user = *use.instruction;
      if (is_swap(user) && use.is_operand("b")) expecting.insert(&user);
      if (is_swap(user) && use.is_operand("c")) storing.insert(&user);
      is_masked |= user.is(Opcode::kAnd, Opcode::kPrmt, Opcode::kBfi, Opcode::kCvt) ||
                   (user.is(Opcode::kMov) && user.operands.front().values.size() > 1);
      return use.operand != nullptr && only_moves_bits(user);
    });
    const bool is_load = !semantics.has(Effect::kAtomic);
    for (const ir::Instruction* swap : expecting) {
      if (is_load) semantics.add(Effect::kStrong);
      semantics.expects_others |= is_load;
      if (!is_masked || !storing.contains(swap)) continue;
      partial_updates_.insert(swap);
      semantics.is_partial |= is_load;
    }
    if (!semantics.is_strong() || semantics.is_volatile) semantics.guards_swap = guards_swap(read);
  }

  bool guards_swap(const ir::Instruction& load) {
    bool guards = false;
    flow_.follow(load, kPurposeReach, [&](const Use& use) {
      const ir::Instruction& user = *use.instruction;
      guards = guards || (use.operand == nullptr && (user.transfers_control() ? decides_swap(use) : is_swap(user)));
      return !guards && (only_moves_bits(user) || user.is(Opcode::kSetp));
    });
    if (!guards) return false;
    const Fate fate = fate_of(load);
    return fate.is_tested || !fate.is_data;
  }

  /// An atomic on a byte or a half is made of one on its word, which matters only beside other accesses so narrow.
  void find_partial_updates() {
    bool has_narrow_accesses = false;
    for (const machine::Site& site : kernel_.sites) {
      const ir::Instruction& instruction = *site.instruction;
      const Semantics& semantics = all_[site.number];
      has_narrow_accesses |= !semantics.cannot_race && (semantics.element_size == 1 || semantics.element_size == 2);
      const bool rounds_down = instruction.is(Opcode::kAnd) && is_constant_value(instruction.operands[2]) &&
                               static_cast<uint32_t>(instruction.operands[2].values.front().bits) == ~3U;
      if (!rounds_down) continue;
      flow_.follow(instruction, kPurposeReach, [&](const Use& use) {
        using enum Modifier;
        const ir::Instruction& user = *use.instruction;
        if (user.has(Effect::kAtomic) && use.is_operand("a") && user.has(kAnd, kOr, kXor, kAdd))
          partial_updates_.insert(&user);
        return user.is(Opcode::kMov, Opcode::kCvta, Opcode::kCvt, Opcode::kAdd);
      });
    }
    for (const machine::Site& site : kernel_.sites) {
      Semantics& semantics = all_[site.number];
      semantics.is_partial =
          has_narrow_accesses && (semantics.is_partial || partial_updates_.contains(site.instruction));
    }
  }

  const machine::Kernel& kernel_;
  std::vector<Semantics>& all_;
  ValueFlow& flow_;
  std::map<const ir::Function*, std::set<const Branches::Loop*>> waits_;  ///< The loops that a poll ends.
  std::vector<const Branches::Loop*> spins_;                              ///< Those of them that store nothing.
  std::vector<Decider> deciders_;
  std::map<const ir::Instruction*, bool> decides_swap_;
  std::set<const ir::Instruction*> partial_updates_;
};

}  // namespace

void find_purposes(const machine::Kernel& kernel, std::vector<Semantics>& all) {
  if (std::ranges::any_of(all, [](const Semantics& each) { return each.is_strong() && !each.is_mbarrier; }))
    PurposeFinder(kernel, all).run();
}

}  // namespace ptxrun::sanitize
