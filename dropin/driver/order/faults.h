// The signal handlers behind page guards. Any fault that is not a guard's goes to the program's own handler.
#pragma once

#include <csignal>
#include <cstddef>

namespace ptxrun::dropin {

/// Call it before guarding a page. If it returns false, the program would notice a guard, so there must be none.
bool prepare_for_faults();

/// Stands for sigaction on SIGSEGV, and leaves our handler in front of the program's.
int replace_fault_action(const struct sigaction* action, struct sigaction* old);
/// Checks a buffer that the system is about to access, and lifts its guards, since the call would fail on one.
void admit_system_call(const void* buffer, size_t size, bool writes);

}  // namespace ptxrun::dropin
