#pragma once

#include "interp/machine/global_memory.h"

namespace ptxrun {

/// For those who tell pointers from data by their values. Memory starts out giving multiples of 2^32, the first of
/// which is also the ints 0 and 4096 side by side. After this call it gives addresses that data is unlikely to equal.
void use_unlikely_addresses(machine::GlobalMemory& memory);

}  // namespace ptxrun
