#pragma once

#include "interp/sanitize/actor.h"
#include "interp/sanitize/taint/taint_rules.h"

namespace ptxrun::sanitize {

/// What one instruction does with taints, worked out once.
struct TaintPlan {
  enum class Action : uint8_t {
    kCompute,  ///< Its results depend only on its inputs, by `rule`.
    kLoad,
    kStore,
    kAtomic,
    kMoveRows,      ///< ldmatrix and stmatrix
    kMoveFragment,  ///< wmma.load and wmma.store
    kSend,          ///< st.async and red.async
    kCollective,    ///< A shuffle, a vote or the like.
    kReduceAtBarrier,
    kMma,
    kMoveCells,   ///< tcgen05.ld and tcgen05.st
    kTensorCore,  ///< tcgen05.mma, tcgen05.cp and tcgen05.shift
    kCall,
    kAllocate,  ///< alloca
    kDiscard,
    kOther,  ///< All its operands are uses, and its results are defined.
  };

  struct Input {
    const ir::Value* value;
    Uint128 bits;  ///< Those that the instruction reads.
  };
  /// An operand that must be defined.
  struct Use : Input {
    std::string_view as;      ///< For the report, such as "an address".
    Lanes lanes = kAllLanes;  ///< The others' values are ignored.
  };

  Action action = Action::kOther;
  /// Every register that it mentions. While none is tainted, most instructions have nothing to do.
  std::vector<const ir::Register*> registers;
  bool runs_without_taint = false;
  bool passes_memory = false;  ///< It is a call with an argument or a result on the stack.
  bool tests_equality = false;
  std::vector<Input> inputs;                 ///< The operands whose taints it passes on.
  std::vector<const ir::Register*> results;  ///< Null for a sink.
  std::vector<Use> uses;
  std::optional<Input> guard;  ///< Only for kCompute. Any other guard is a use.
  TaintRule rule;
  bool only_moves_bits = false;
  isa::Space space = isa::Space::kGeneric;  ///< Of the memory that it reaches.
  /// The call parameters whose lifetime begins here, in stack space that other parameters share.
  std::vector<const ir::Variable*> new_parameters;
};

/// What a call of one function does with taints.
struct FunctionPlan {
  std::vector<const ir::Register*> unset;  ///< The registers that it may read before it writes them.
  size_t register_count = 0;               ///< With those that stand for parameters.
  bool has_stack_variables = false;
};

/// Makes the plans of one kernel as they are needed.
class TaintPlans {
 public:
  explicit TaintPlans(const machine::Kernel& kernel);

  const TaintPlan& operator[](const Site& site) {
    const std::unique_ptr<TaintPlan>& plan = plans_[site.number];
    return plan != nullptr ? *plan : add(site);
  }
  const FunctionPlan& operator[](const machine::Code& code) const { return functions_[code.number]; }
  /// A parameter that is only ever passed whole is followed as a register, which is far quicker. Null for any other.
  const ir::Register* register_for(const ir::Variable* variable) const;

  bool uses_carry_flag = false;
  bool stores_to_surfaces = false;

 private:
  struct ScalarParameter {
    ir::Register reg;
    ir::Value value;
  };

  const TaintPlan& add(const Site& site);
  TaintPlan make(const ir::Instruction& instruction) const;
  bool plan_scalar_access(TaintPlan& plan, const ir::Instruction& instruction) const;
  void plan_call(TaintPlan& plan, const ir::Instruction& call) const;
  void find_scalar_parameters(const machine::Code& code);
  void find_new_parameters(const machine::Code& code, uint32_t max_stack_bytes);

  const ir::Program& program_;
  std::vector<std::unique_ptr<TaintPlan>> plans_;
  std::vector<FunctionPlan> functions_;
  std::unordered_map<const ir::Variable*, ScalarParameter> scalars_;
  std::unordered_map<const ir::Instruction*, std::vector<const ir::Variable*>> new_parameters_;
};

}  // namespace ptxrun::sanitize
