// The module's variables that a launch gives values to, or reads back.
#pragma once

#include "interp/launch/launch.h"
#include "interp/machine/image.h"

namespace ptxrun {

/// The definitions of all .global and .const variables, inside functions too.
std::vector<const ir::Variable*> static_variables_of(const ir::Program& program);

/// The .global variables that a driver can find by name, less those over 64 MiB or with an address as initial value.
std::vector<Buffer> globals_of(const ir::Program& program);

/// The variable that each buffer lives in, by the buffer's number, for those that name one. Throws BadInput.
std::map<size_t, const ir::Variable*> variables_of(std::span<const Buffer> buffers, const ir::Program& program);

/// The present values of those of `globals` that the program has.
std::map<std::string, Bytes> read_globals(std::span<const Buffer> globals, const machine::Image& image,
                                          const machine::GlobalMemory& memory);

}  // namespace ptxrun
