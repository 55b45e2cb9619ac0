#include "fuzz/mutate/steadiness.h"

#include <utility>

#include "fuzz/mutate/dominators.h"
#include "fuzz/mutate/statements.h"
#include "fuzz/reduce/classification.h"
#include "fuzz/reduce/effects.h"
#include "interp/isa/special_registers.h"

namespace ptxrun::mutate {
namespace {

using isa::Space;

bool is_fixed_by_launch(isa::Special special) {
  using enum isa::Special;
  return special <= kLaneid || (special >= kIsExplicitCluster && special <= kLanemaskGt) || special == kDynamicSmemSize;
}

bool depends_on_timing(const Statement& statement) {
  using enum Effect;
  bool reads_clock = false;
  reduce::for_each_name(statement, [&](const std::string& name) {
    const isa::SpecialRegister* special = isa::special_register_named(name);
    reads_clock |= special != nullptr && !is_fixed_by_launch(special->id);
  });
  return reads_clock || statement.has(kStrong, kUncached, kMbarrier, kUnknown) || statement.is(Opcode::kElect) ||
         sees_convergence(statement);
}

bool is_wide_load(const Statement& statement) {
  return statement.is(Opcode::kLd) && isa::bits_of(statement.data().type) == 64;
}

/// Spreads doubts until nothing changes.
class DoubtSpreader {
 public:
  DoubtSpreader(const reduce::EditableProgram& program, std::span<Steadiness> functions)
      : program_(program), functions_(functions) {
    has_indirect_calls_ =
        std::ranges::any_of(program.statements(), [](const Statement* each) { return !each->call_targets.empty(); });
    for (Steadiness& function : functions) {
      function.is_unsteady.resize(function.flow.end() + 1);
      joins_.push_back(immediate_postdominators(function.flow));
    }
  }

  void run() {
    for (Steadiness& function : functions_) add_causes(function);
    settle();
    // What changed in the reruns, and has no cause so far, may have read memory that nothing had written.
    for (Steadiness& function : functions_) {
      for (uint32_t i = 0; i < function.flow.end(); ++i) {
        if (function.profile[i].varies_with_undefined && doubts_of_results(function, i) == 0)
          add_to_results(function, i, kUndefined);
      }
    }
    settle();
  }

 private:
  struct Store {
    const Statement* statement;
    Footprint footprint;
    uint8_t doubts = 0;
  };

  static const Statement& statement_at(const Steadiness& function, uint32_t index) {
    return function.flow.function().body[index];
  }

  void add(uint8_t& to, uint8_t doubts) {
    has_changed_ |= (doubts & ~to) != 0;
    to |= doubts;
  }

  void add_to_results(Steadiness& function, uint32_t index, uint8_t doubts) {
    for_each_result(statement_at(function, index), [&](const Term& term) { add(function.doubts[term.name], doubts); });
  }

  static uint8_t doubts_of_results(Steadiness& function, uint32_t index) {
    uint8_t doubts = 0;
    for_each_result(statement_at(function, index), [&](const Term& term) { doubts |= function.doubts[term.name]; });
    return doubts;
  }

  void add_causes(Steadiness& function) {
    const std::vector<bool> opaque = reduce::classify(program_, function.flow).opaque;
    for (uint32_t i = 0; i < function.flow.end(); ++i) {
      const Statement& statement = statement_at(function, i);
      if (!statement.is_instruction()) continue;
      const InstructionProfile& profile = function.profile[i];
      const Family family = statement.mnemonic->family();
      // The reruns do not move functions, whose addresses may be in a table.
      if (opaque[i] || profile.varies_with_nans || statement.has(Effect::kMma) || family == Family::kApproximate ||
          family == Family::kTexture || (has_indirect_calls_ && is_wide_load(statement)))
        add_to_results(function, i, kInexact);
      if (profile.varies_with_schedule || depends_on_timing(statement)) add_to_results(function, i, kTimed);
      if (profile.threads_vary) function.is_unsteady[i] = true;
      // Registers of the module have no profile.
      for_each_result(statement, [&](const Term& term) {
        if (!statement.has(Effect::kCall) && function.flow.function().register_named(term.name) == nullptr)
          module_registers_.insert(term.name);
      });
    }
  }

  void settle() {
    for (has_changed_ = true; std::exchange(has_changed_, false);) {
      for (Steadiness& function : functions_) {
        const Function& source = function.flow.function();
        for (const reduce::Declaration& input : source.inputs) {
          if (source.register_named(input.name) != nullptr) add(function.doubts[input.name], passed_);
        }
        for (const reduce::Declaration& result : source.results) add(passed_, function.doubts[result.name]);
        for (uint32_t i = 0; i < function.flow.end(); ++i) {
          if (statement_at(function, i).is_instruction()) spread_from(function, i);
        }
      }
    }
  }

  uint8_t doubts_of_inputs(Steadiness& function, uint32_t index) {
    const Statement& statement = statement_at(function, index);
    uint8_t doubts = function.is_unsteady[index] ? kTimed : 0;
    for (const reduce::Access& read : function.flow[index].reads) {
      const uint8_t own = function.doubts[function.flow.location(read.location).term.name];
      // Data does not depend on where its buffer lies.
      doubts |= read.operand != nullptr && read.operand->is_address() ? own & kTimed : own;
      // A guard decides whether the statement runs at all.
      if (own != 0 && read.operand == nullptr && read.term != nullptr) doubts |= kTimed;
    }
    reduce::for_each_name(statement, [&](const std::string& name) {
      if (module_registers_.contains(name)) doubts |= kTimed | kUndefined;
    });
    return doubts;
  }

  void spread_from(Steadiness& function, uint32_t index) {
    const Statement& statement = statement_at(function, index);
    uint8_t doubts = doubts_of_inputs(function, index);
    if (statement.has(Effect::kCall)) {
      enter_callees(function, statement, doubts);
      doubts = passed_;
    } else if (statement.is(Opcode::kLd, Opcode::kSt) && statement.mnemonic->space() == Space::kParam) {
      const Function& source = function.flow.function();
      if (statement.is(Opcode::kSt)) add(passed_, doubts);
      if (!source.is_kernel || source.parameter_named(statement.address().name) == nullptr) doubts |= passed_;
    } else {
      if (statement.has(Effect::kLoad) && !statement.has(Effect::kNonCoherent))
        doubts |= doubts_of_memory(statement, function.profile[index].loaded);
      if (statement.has(Effect::kStore) && (doubts != 0 || statement.has(Effect::kAtomic))) {
        Store& store = stores_.try_emplace(&statement, Store{&statement, function.profile[index].stored}).first->second;
        add(store.doubts, statement.has(Effect::kAtomic) ? doubts | kTimed : doubts);
      }
    }
    for (const reduce::Access& write : function.flow[index].writes)
      add(function.doubts[function.flow.location(write.location).term.name], doubts);
    if (doubts == 0) return;
    if (reduce::has_several_successors(statement) && spread_branches_.insert(&statement).second)
      unsteady_until(function, index, joins_[static_cast<size_t>(&function - functions_.data())][index]);
    if (statement.has(Effect::kExit) && !function.flow.function().is_kernel) {
      for (Steadiness& each : functions_) unsteady_throughout(each);
    }
  }

  uint8_t doubts_of_memory(const Statement& load, Footprint loaded) const {
    uint8_t doubts = 0;
    for (const auto& [statement, store] : stores_) {
      const auto is_shared = [&, &effects = statement->mnemonic->effects()](Space space) {
        return load.mnemonic->effects().may_load(space) && effects.may_store(space);
      };
      const bool may_overlap = loaded.is_empty() || store.footprint.is_empty()
                                   ? is_shared(Space::kGlobal) || is_shared(Space::kShared) ||
                                         is_shared(Space::kLocal) || is_shared(Space::kTensor)
                                   : loaded.begin < store.footprint.end && store.footprint.begin < loaded.end;
      // Stacks hold pointers among other data. The reruns show if a part of one is loaded.
      const bool spares_narrow = statement->is(Opcode::kSt) && isa::bits_of(statement->data().type) == 64 &&
                                 load.is(Opcode::kLd) && !is_wide_load(load);
      if (may_overlap) doubts |= spares_narrow ? store.doubts & kTimed : store.doubts;
    }
    return doubts;
  }

  void enter_callees(const Steadiness& caller, const Statement& call, uint8_t doubts) {
    const Function* callee = program_.definition(call.callee(), caller.flow.function());
    // The callee may be one of the driver's, such as malloc.
    add(passed_, callee == nullptr ? doubts | kInexact : doubts);
    if ((doubts & kTimed) == 0) return;
    for (Steadiness& function : functions_) {
      const Function& source = function.flow.function();
      if (callee == nullptr ? !source.is_kernel : &source == callee) unsteady_throughout(function);
    }
  }

  void unsteady_throughout(Steadiness& function) {
    has_changed_ |= std::ranges::count(function.is_unsteady, false) != 0;
    function.is_unsteady.assign(function.is_unsteady.size(), true);
  }

  void unsteady_until(Steadiness& function, uint32_t branch, uint32_t join) {
    has_changed_ = true;
    std::vector<bool> is_seen(function.is_unsteady.size());
    for (std::vector<uint32_t> work = function.flow[branch].successors; !work.empty();) {
      const uint32_t node = work.back();
      work.pop_back();
      if (node == join || is_seen[node]) continue;
      is_seen[node] = true;
      function.is_unsteady[node] = true;
      std::ranges::copy(function.flow[node].successors, std::back_inserter(work));
    }
  }

  const reduce::EditableProgram& program_;
  std::span<Steadiness> functions_;
  std::vector<std::vector<uint32_t>> joins_;
  std::map<const Statement*, Store> stores_;
  std::set<const Statement*> spread_branches_;
  reduce::Names module_registers_;
  uint8_t passed_ = 0;  ///< The doubts of every argument and result of a call.
  bool has_indirect_calls_ = false;
  bool has_changed_ = false;
};

}  // namespace

void find_steadiness(const reduce::EditableProgram& program, std::span<Steadiness> functions) {
  DoubtSpreader(program, functions).run();
}

bool sees_convergence(const Statement& statement) {
  return statement.has(Effect::kCollective) &&
         std::ranges::none_of(statement.operands, [](const Operand& each) { return each.form->name == "members"; });
}

}  // namespace ptxrun::mutate
