// Which registers and constants may stand where a type is wanted (PTX ISA sections 6.1 and 9.4.1, as ptxas reads them).
#pragma once

#include <optional>

#include "grammar/diagnostics.h"
#include "interp/ir/program.h"

namespace ptxrun::ir {

/// `may_be_wider` is the relaxed rule of ld, st and cvt.
bool register_fits(Type declared, Type wanted, bool may_be_wider);
SourceError register_mismatch(std::string_view where, Type declared, Type wanted, std::string_view opcode = "");

/// The bits of a constant operand; nothing if it cannot have that type.
std::optional<uint64_t> operand_bits(syntax::Constant constant, Type wanted);
/// Within a vector or an initializer, a float also suits a bit-size type of any width, which takes its low bits.
std::optional<uint64_t> element_bits(syntax::Constant constant, Type wanted);
SourceError constant_mismatch(std::string_view where, syntax::Constant constant, Type wanted);

}  // namespace ptxrun::ir
