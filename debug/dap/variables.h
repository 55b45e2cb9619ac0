// The rows of an editor's tree of variables. These functions run in the kernel's process.
#pragma once

#include "debug/inspect/format.h"
#include "debug/protocol.h"

namespace ptxrun::debug::dap {

enum class Children : uint8_t {
  kNone,
  // Of an expression.
  kElements,
  kMembers,  ///< Of a record, or of what a pointer points to.
  kLanes,
  // Of a frame.
  kSourceLocals,
  kSourceArguments,
  kRegisters,
  kParameters,
  kVariables,
  kGlobals,
  kSpecialRegisters,
  kDivergence,
  kTensorMemory,
};

struct Variable {
  std::string name = {};
  std::string expression = {};  ///< Empty if there is none for it.
  std::string value = {};
  std::string type = {};
  Children children = Children::kNone;
  uint64_t length = 0;                   ///< An array's number of elements.
  std::optional<uint64_t> address = {};  ///< The generic address that it holds, or else its own.
};
PTXRUN_WIRE_MEMBERS(Variable, name, expression, value, type, children, length, address)

/// Some of an array's elements.
struct Page {
  uint64_t start = 0;
  uint64_t count = 0;  ///< Zero asks for the default.
};

/// `text` is what `print` takes.
Variable evaluate(const ThreadView& view, std::string_view text, Format how);
std::vector<Variable> children_of(const ThreadView& view, Children children, const std::string& expression, Page page,
                                  const Format& how);

}  // namespace ptxrun::debug::dap
