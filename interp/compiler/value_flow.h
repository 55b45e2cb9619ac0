// A function as the driver's compiler sees it when it contracts: copies and constants propagated, dead code gone, and
// the rest cut into straight-line regions. Each use of a value points to the one node that defines it, as in SSA form.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "interp/ir/program.h"
#include "interp/isa/profile.h"

namespace ptxrun::compiler {

using namespace ir;

/// Where an operand's value comes from.
struct Origin {
  static constexpr uint32_t kOutside = std::numeric_limits<uint32_t>::max();

  uint32_t node = kOutside;
  uint32_t result = 0;  ///< Which of the node's results.
  bool negated = false;
  std::optional<uint32_t> flushed_by = std::nullopt;  ///< The first copy with .ftz that it passed through.
  std::optional<uint64_t> constant = std::nullopt;

  bool operator==(const Origin&) const = default;
};

/// An instruction, or a join of values (a phi).
struct ValueNode {
  /// For an instruction, the values that it reads, in the order of its operands.
  std::vector<Origin> inputs;
  /// Nodes of one region have no branch between them, even in the machine code.
  uint32_t region = 0;
  /// It has a side effect, or a live node uses its value. Copies and constants are never live.
  bool is_live = false;
  uint32_t uses = 0;  ///< How many operands of live nodes read it.
  /// It ends in a multiplication whose rounding is left open.
  bool is_product = false;
  /// Its results are constants, parameters or .const data, which machine instructions read without a register.
  bool is_fixed = false;
  /// What the compiler computes in its place.
  std::optional<uint64_t> folded = std::nullopt;
};

struct ValueFlow {
  const isa::Profile* gpu = nullptr;  ///< Its compiler is the one that sees the function so.
  std::vector<ValueNode> nodes;       ///< The first ones stand for the function's instructions.
  std::vector<uint32_t> order;        ///< The instructions that can run; those of one region are in execution order.
  /// For each register, whether it has one write, which comes before every read.
  std::vector<bool> is_assigned_once;

  bool is_fixed(const Origin& origin) const {
    return origin.constant || (origin.node != Origin::kOutside && nodes[origin.node].is_fixed);
  }
};

ValueFlow analyze_value_flow(const Function& function, const isa::Profile& gpu);

}  // namespace ptxrun::compiler
