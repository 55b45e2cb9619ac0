// What one instruction does with taints, worked out once.
#pragma once

#include "interp/machine/code.h"
#include "interp/sanitize/taint_rules.h"

namespace ptxrun::sanitize {

struct TaintPlan {
  enum class Action : uint8_t {
    kCompute,  ///< It only makes results of its inputs, by `rule`.
    kLoad,
    kStore,
    kAtomic,
    kLoadRows,  ///< ldmatrix
    kStoreRows,
    kLoadFragment,  ///< wmma.load
    kStoreFragment,
    kSend,  ///< st.async and red.async
    kMeet,  ///< A shuffle, a vote or the like.
    kReduceAtBarrier,
    kProduct,       ///< mma and wmma.mma
    kGroupProduct,  ///< wgmma
    kCall,
    kAllocate,  ///< alloca
    kDiscard,
    kOther,  ///< Its results are defined.
  };

  struct Input {
    const ir::Value* value;
    Uint128 bits;  ///< Those that the instruction reads.
  };
  /// An operand that must be defined.
  struct Use : Input {
    std::string_view as;                        ///< "an address"
    machine::Lanes lanes = machine::kAllLanes;  ///< The others' values are ignored.
  };

  Action action = Action::kOther;
  /// Every register that it mentions. While none is tainted, most instructions have nothing to do.
  std::vector<const ir::Register*> registers;
  bool always_acts = false;
  std::vector<Input> inputs;                 ///< The operands whose taints it passes on.
  std::vector<const ir::Register*> results;  ///< Null for a sink.
  std::vector<Use> uses;
  std::optional<Input> guard;  ///< Of an instruction that only computes; any other's is a use.
  TaintRule rule;
  bool only_moves_bits = false;
  isa::Space space = isa::Space::kGeneric;  ///< Of the memory that it reaches.
  /// Parameters of a call that begin their life here, in space that another call's have had.
  std::vector<const ir::Variable*> new_parameters;
};

/// Makes the plans of one kernel as they are needed.
class TaintPlans {
 public:
  explicit TaintPlans(const machine::Kernel& kernel);

  const TaintPlan& operator[](const machine::Site& site) {
    std::optional<TaintPlan>& plan = plans_[site.number];
    return plan ? *plan : plan.emplace(make(*site.instruction));
  }
  /// The registers that a function may read before it writes them.
  const std::vector<const ir::Register*>& unset_in(const machine::Code& code) const { return unset_[code.number]; }

 private:
  TaintPlan make(const ir::Instruction& instruction) const;
  void find_new_parameters(const machine::Code& code, uint32_t max_stack_bytes);

  std::vector<std::optional<TaintPlan>> plans_;
  std::vector<std::vector<const ir::Register*>> unset_;
  std::unordered_map<const ir::Instruction*, std::vector<const ir::Variable*>> new_parameters_;
};

}  // namespace ptxrun::sanitize
