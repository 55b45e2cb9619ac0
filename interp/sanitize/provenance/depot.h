// nvcc and clang merge a function's local variables into one array, the depot. This takes it apart again.
#pragma once

#include "interp/dwarf/debug_info.h"
#include "interp/ir/program.h"

namespace ptxrun::sanitize::provenance {

/// The compilers keep the depot's address in %SP and %SPL. They take a variable's address by adding its offset to one
/// of those, and reach members and elements only from that sum. So each such offset begins a variable, which ends by
/// the next. Variables that are never live together may begin at one offset.
class Depot {
 public:
  struct Part {
    uint64_t offset = 0;
    uint64_t size = 0;
    std::string name;
    bool is_exact = false;  ///< Otherwise the size includes any padding, and any variable that nothing tells of.
  };

  /// Null if the function has none.
  static const ir::Variable* of(const ir::Function& function);
  /// Whether it is the address of its function's depot, plus any constant.
  static bool is_pointer(const ir::Value& value);
  /// The offset of the variable whose address the instruction takes, if it does.
  static std::optional<uint64_t> offset_taken_by(const ir::Instruction& instruction);

  /// `described` is what debug information says of it.
  Depot(const ir::Function& function, std::span<const dwarf::Variable> described);

  /// The variables whose address is taken, and the others that are described.
  std::vector<Part> parts;
};

}  // namespace ptxrun::sanitize::provenance
