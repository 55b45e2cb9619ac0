// From the operand of a texture or surface instruction to the texels behind it.
#pragma once

#include "interp/ops/emitter.h"
#include "interp/texture/sampling.h"

namespace ptxrun::ops {

/// A slot that holds the value of a .texref or .surfref variable.
Slot read_reference(Emitter& emitter, const ir::Variable& variable);

/// Emits an op that stops the kernel: "`what` is not implemented".
void emit_unimplemented(Emitter& emitter, const char* what);
[[noreturn]] void throw_unimplemented(uint32_t thread, const char* what);

/// The textures or surfaces of one op. It remembers the last one, which nearly always serves the next thread too.
class Handles {
 public:
  Handles(const Step& step, Slot slot, texture::Descriptor::Kind kind) : step_(step), slot_(slot), kind_(kind) {}

  /// Throws ThreadFault.
  const texture::Texture& of(uint32_t thread);

 private:
  const Step& step_;
  Slot slot_;
  texture::Descriptor::Kind kind_;
  std::optional<uint64_t> handle_;
  texture::Texture texture_;
};

}  // namespace ptxrun::ops
