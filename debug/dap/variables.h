// The rows of an editor's tree of variables. These run where the machine is.
#pragma once

#include "debug/inspect/format.h"
#include "debug/state.h"

namespace ptxrun::debug::dap {

enum class Children : uint8_t {
  kNone,
  // Of an expression.
  kElements,
  kLanes,
  // Of a frame.
  kRegisters,
  kParameters,
  kVariables,
  kGlobals,
  kSpecialRegisters,
  kDivergence,
};

struct Variable {
  std::string name = {};
  std::string expression = {};  ///< Empty if there is none for it.
  std::string value = {};
  std::string type = {};
  Children children = Children::kNone;
  uint64_t length = 0;                   ///< Of an array.
  std::optional<uint64_t> address = {};  ///< Generic: where it points, or else where it lies.
};
PTXRUN_WIRE_MEMBERS(Variable, name, expression, value, type, children, length, address)

/// Some of an array's elements.
struct Page {
  uint64_t start = 0;
  uint64_t count = 0;  ///< Zero for as many as is reasonable.
};

/// `text` is what `print` takes.
Variable evaluate(const Viewpoint& view, std::string_view text, Format how);
std::vector<Variable> children_of(const Viewpoint& view, Children children, const std::string& expression, Page page,
                                  const Format& how);

}  // namespace ptxrun::debug::dap
