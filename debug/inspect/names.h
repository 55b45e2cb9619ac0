// What names stand for, which only the program's text decides.
#pragma once

#include "debug/inspect/source_scopes.h"

namespace ptxrun::debug {

struct TypedRegister {
  const ir::Register* reg = nullptr;
  ValueType type = {};
};
/// One register, or the components of a vector register.
using RegisterName = std::vector<TypedRegister>;

struct SpecialName {
  const isa::SpecialRegister* special = nullptr;
  uint8_t number = 0;
  bool is_in_source = false;  ///< It was named as CUDA names it, and has CUDA's type.
};

/// An `extern __shared__` array that the DWARF leaves out, as clang's does. It is a `void *`.
struct UntypedArray {
  const ir::Variable* variable = nullptr;
};

/// `warp`, `thread` and `block`, which are linear indexes.
enum class Ordinal : uint8_t { kWarp, kThread, kBlock };

struct BufferName {
  const Buffer* buffer = nullptr;
  mutable uint64_t address = 0;  ///< Cached, since it is the same in every run of a launch.
};

/// `$1` or `$name`, which is looked up each time.
struct SessionName {
  std::string name;
};

/// What a name stands for at some instruction. A Value is a constant.
using Meaning = std::variant<RegisterName, const ir::Variable*, SpecialName, Ordinal, BufferName, SessionName,
                             SourceName, UntypedArray, Value>;

using Locals = std::vector<std::pair<std::string, Meaning>>;

/// A function's registers and variables that names reach at one of its instructions, in the order of declaration.
Locals locals_at(const ir::Function& function, const ir::Instruction* here);
/// Throws BadInput, with a guess at what was meant.
Meaning meaning_of(std::string_view name, const Symbols& symbols, const NameContext& context);
/// Every name that an expression could use here, for completion.
std::vector<std::string> names_in_scope(const Symbols& symbols, const NameContext& context);

}  // namespace ptxrun::debug
