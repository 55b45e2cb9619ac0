// What one instruction means to the reducer.
#pragma once

#include "fuzz/reduce/draft.h"

namespace ptxrun::reduce {

/// Whether it may go anywhere but on.
bool transfers_control(const Statement& statement);
/// Whether it has more than one place to go.
bool is_conditional_transfer(const Statement& statement);

/// Whether it does more than compute its results or jump. Calls and stores to .param count.
bool has_effect(const Statement& statement);
/// Whether it may write memory that the host reads.
bool is_output(const Statement& statement);
/// Fences, barriers, commits and waits.
bool synchronizes(const Statement& statement);
bool is_asynchronous(const Statement& statement);

bool reads_carry(const Statement& statement);
bool writes_carry(const Statement& statement);

/// It needs whole groups of this many threads: 1, a warp or a warpgroup.
uint32_t threads_needed(const Statement& statement);

/// Whether some values of the operand make the instruction undefined: a member mask, a descriptor, a divisor.
bool is_restricted(const Statement& statement, const Operand& operand);
/// Whether its results differ from device to device by design, as addresses and cache policies do.
bool has_opaque_result(const Statement& statement);

}  // namespace ptxrun::reduce
