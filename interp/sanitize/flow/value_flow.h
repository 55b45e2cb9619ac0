// Where the values of a kernel's instructions go: through registers, calls and the stack, as in code built with -G.
// It ignores the order of instructions, which loses little, since compilers seldom use one register for two things.
#pragma once

#include <functional>
#include <set>

#include "interp/machine/code.h"
#include "interp/sanitize/flow/branches.h"

namespace ptxrun::sanitize {

class ValueFlow {
 public:
  /// An instruction that takes a value.
  struct Use {
    const ir::Function* function;
    const ir::Instruction* instruction;
    const ir::Operand* operand;  ///< Null for its guard.

    bool is_operand(std::string_view name) const { return operand != nullptr && operand->form->name == name; }
  };
  /// Says whether the value goes on into the results of the use. Those of a branch are all that its region computes.
  using Visitor = std::function<bool(const Use&)>;

  explicit ValueFlow(const machine::Kernel& kernel);

  /// Visits the uses of an instruction's results. False if it gave up, because they pass through over `limit` places.
  bool follow(const ir::Instruction& source, size_t limit, const Visitor& visit);

  /// Whether it loads or stores a parameter or a variable on the stack, and so only copies a value.
  bool is_private(const ir::Instruction& access) const { return private_.contains(&access); }
  /// Whether it stores to a shared scalar, by which one thread tells its block. The loads of that are its results.
  bool is_relay(const ir::Instruction& store) const { return stored_.contains(&store) && !is_private(store); }
  /// Whether `test` holds for one of the instructions, or for one in a function that they may call.
  bool any_runs(const Instructions& instructions, const std::function<bool(const ir::Instruction&)>& test) const;
  /// Whether the instructions store nothing but private values, and call nothing that does.
  bool is_quiet(const Instructions& instructions) const;
  Branches& branches_of(const ir::Function& function) {
    return branches_.try_emplace(&function, function).first->second;
  }

 private:
  /// A register, or one word of a variable, as an index into `places_`.
  using PlaceId = uint32_t;
  /// What a pointer may point at.
  struct Target {
    static constexpr int64_t kAnywhere = -1;

    const ir::Variable* variable;
    int64_t offset;

    bool operator==(const Target&) const = default;
  };
  /// A move of a value that is no use of it. It may be into a callee, or back out.
  struct Copy {
    PlaceId to;
    const ir::Instruction* call = nullptr;
    const ir::Function* callee = nullptr;
    bool returns = false;
  };
  struct Place {
    std::vector<Use> uses;
    std::vector<Copy> copies;
    std::vector<Target> targets;
  };

  PlaceId place_of(const ir::Register& reg);
  PlaceId place_of(const ir::Variable& variable, int64_t word);
  std::vector<PlaceId> places_of(Target target, uint64_t size, bool stores);
  std::vector<PlaceId> results_of(const ir::Instruction& instruction);
  void add_instruction(const machine::Kernel& kernel, const ir::Function& function, const ir::Instruction& instruction);
  void add_call(const ir::Instruction& call, const ir::Function& callee);
  void add_copy(PlaceId from, const Copy& copy);
  void add_target(PlaceId place, Target target);
  /// Notes that the value which `use` takes may point at `target`.
  void use_pointer(const Use& use, Target target);
  void add_access(const ir::Instruction& access, Target target);

  std::deque<Place> places_;
  std::unordered_map<const ir::Register*, PlaceId> registers_;
  std::map<std::pair<const ir::Variable*, int64_t>, PlaceId> words_;
  std::vector<std::pair<PlaceId, Target>> new_targets_;
  std::set<const ir::Instruction*> private_;
  std::map<const ir::Instruction*, std::vector<PlaceId>> stored_;
  std::map<const ir::Instruction*, std::vector<const ir::Function*>> callees_;  ///< Those that have a body.
  std::map<const ir::Function*, Branches> branches_;
};

}  // namespace ptxrun::sanitize
