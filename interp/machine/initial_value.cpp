#include "interp/machine/initial_value.h"

#include "interp/ir/literals.h"
#include "interp/isa/compilers.h"

namespace ptxrun::machine {
namespace {

InitialValue with_rows_filled(const InitialValue& packed, const ir::Variable& variable) {
  const size_t size = isa::bytes_of(variable.type);
  InitialValue padded{Bytes(variable.padded_offsets.back() + size), packed.relocations};
  for (size_t i = 0; i < packed.bytes.size() / size; ++i)
    std::copy_n(&packed.bytes[i * size], size, &padded.bytes[variable.padded_offsets[i]]);
  for (ir::Relocation& each : padded.relocations) each.offset = variable.padded_offsets[each.offset / size];
  return padded;
}

}  // namespace

InitialValue initial_value_of(const ir::Variable& variable, const isa::CompilerModel& compiler) {
  InitialValue value{variable.initial, variable.relocations};
  if (!departs(compiler, isa::Departure::kF32Literal)) {
    for (const uint64_t offset : variable.f32_literals)
      store_as(&value.bytes[offset], ir::widened_literal(load_as<uint32_t>(&value.bytes[offset])));
  }
  if (variable.padded_offsets.empty() || departs(compiler, isa::Departure::kShortRows)) return value;
  return with_rows_filled(value, variable);
}

}  // namespace ptxrun::machine
