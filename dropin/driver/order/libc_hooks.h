#pragma once

namespace ptxrun::dropin {

/// Redirects those calls of libc that would notice a page guard, in every library that is loaded by now: input and
/// output, and the handling of SIGSEGV. Returns false if that cannot be done.
bool hook_libc_calls();

}  // namespace ptxrun::dropin
