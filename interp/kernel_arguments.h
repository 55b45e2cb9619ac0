// What a launch's arguments mean to the parameters of its kernel, beyond their sizes.
#pragma once

#include "interp/ir/link.h"
#include "interp/launch/launch.h"

namespace ptxrun {

/// Finds a kernel by its name in PTX or in C++. An empty name finds the only kernel. Throws BadInput.
const ir::Function& find_kernel(const ir::Program& program, std::string_view name);

/// Whether check_argument_type() lets it pass.
bool suits(const Argument& argument, const ir::Parameter& parameter);
/// Throws BadInput if an integer or an address is given for a float parameter, or the reverse. `number` counts from 1.
void check_argument_type(const Argument& argument, const ir::Parameter& parameter, size_t number);

/// Gives each `.ptr .shared` parameter an address in dynamic shared memory, which begins at `base` and has the launch's
/// size. A number is an offset in it. A buffer is a size, as for OpenCL's `__local`, and gets that much more memory.
/// Returns the size of the whole. Throws BadInput.
uint32_t allocate_shared_pointers(const Launch& launch, const ir::Function& kernel, uint32_t base,
                                  std::span<Bytes> values);

}  // namespace ptxrun
