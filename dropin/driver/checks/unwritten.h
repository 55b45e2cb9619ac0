// Which bytes of memory nothing has written, for the work that is not a kernel. Any address may be in the program's
// ordinary memory, all of which counts as written.
#pragma once

#include "dropin/driver/api.h"
#include "interp/sanitize/taint/global_taints.h"

namespace ptxrun::dropin {

/// What the sanitizer's launches share with each other and with the calls below.
sanitize::GlobalTaints& carried_taints();

void mark_written(CUdeviceptr address, size_t size);
/// Follows each row of a copy, once its bytes have moved, and reports what is missing from one that the host gets.
void carry_unwritten(CUdeviceptr to, CUdeviceptr from, size_t size);
/// The ends of the rows of the allocation at `address` are padding.
void note_pitch(CUdeviceptr address, size_t row_bytes, size_t pitch);

/// Calls `visit(offset, size)` for the runs of bytes with undefined bits in a range. The offset is from its start.
void for_each_unwritten(CUdeviceptr address, size_t size, const std::function<void(uint64_t, uint64_t)>& visit);
/// Marks the bytes whose flags are set as made from the undefined byte at `source`, and the others as written.
void inherit_unwritten(CUdeviceptr address, std::span<const bool> flags, CUdeviceptr source);
/// At exit, a value computed from undefined bits is an output if its buffer has been neither read nor freed since.
void report_unread_results();
/// Reports that the current call uses the undefined byte at `address`. `what` is such as "a copy to the host".
void report_unwritten(std::string_view what, CUdeviceptr address);

}  // namespace ptxrun::dropin
