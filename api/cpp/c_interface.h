// What api/python/ptxrun/_native.py calls, and repeats the layouts of. The two are shipped together, so this is not
// installed, and may change with any release.
//
// Each function answers with a JSON object, which lasts until the thread's next call, or with null if it has nothing to
// say. After a failure the object has the `status` of ptxrun::Status, an `error`, and for errors in PTX, `diagnostics`.
#pragma once

#include "ptxrun/ptxrun.h"

namespace ptxrun::library {

class Module;

struct Options {
  double timeout;      ///< In seconds; 0 for none.
  uint64_t max_steps;  ///< 0 for no limit.
  uint64_t schedule;
  uint32_t cores;  ///< 0 for all.
  bool contracts;
  bool lands_late;
  bool sanitizes;
  bool reports_leaks;
};

/// The caller's memory, which the kernel works in.
struct HostArray {
  enum class Access : uint8_t {
    kWritable,
    kReadOnly,
    kBroadcast,  ///< A read-only copy of an array whose elements share memory.
  };

  std::byte* data;
  uint64_t size;
  uint32_t argument;  ///< The one that gets its address, from 0.
  uint32_t offset;    ///< Of the eight bytes in that argument that the address is added to.
  Access access;
};

struct Shape {
  Extent grid;
  Extent block;
  Extent cluster;  ///< Zeros for none.
  uint32_t shared_bytes;
  uint32_t is_cooperative;
};

/// Given to the caller some dozens of times a second during a launch, on its own thread.
struct Progress {
  detail::View printed;  ///< Since the last time.
  bool goes_on;          ///< The launch stops unless the listener sets this.
};

struct Request {
  const void* routine;  ///< From ptxrun_find.
  uint64_t value_bytes;
  uint64_t array_count;
  Shape shape;
  uint32_t has_other_threads;  ///< They may write the value that a kernel spins on.
};

using Listener = void (*)(void* context, Progress* progress);

}  // namespace ptxrun::library

#pragma GCC visibility push(default)
extern "C" {

/// `words` are those of LoadRequest, and end with null. The answer has the `module`, and its `kernels`, `functions` and
/// `variables`. If it `has_state`, no two of its launches or accesses to variables may overlap in time. It takes over
/// the variables of `earlier`, if that is not null.
///
/// The answer also has the `symbol` that was asked for, a `key` for its files, any `warnings`, and whether it
/// `is_compiled`; for a function of CUDA source, its `types` and what is `kept`. It has no module if the key is among
/// those loaded, and only `is_library` if all the sources are binaries and no name was asked for.
const char* ptxrun_load(const ptxrun::detail::Source* sources, size_t count, const char* const* words,
                        const ptxrun::library::Options* options, ptxrun::library::Module* earlier) noexcept;
/// The answer has all the `kernels`, `functions` and `variables` that ptxrun_load can be asked for.
const char* ptxrun_list(const ptxrun::detail::Source* sources, size_t count, const char* const* words) noexcept;
void ptxrun_unload(ptxrun::library::Module* module) noexcept;

/// Describes the "kernel", "function" or "variable" that has this name in PTX or in C++.
const char* ptxrun_find(ptxrun::library::Module* module, const char* kind, const char* name) noexcept;

/// `values` are the arguments, with nothing between them. Those of a .func are followed by an address for each result.
/// The answer has what was `printed` and not yet given to the listener, which may be null, and any `warnings`. After a
/// finding it has the `status`, the `error`, the sanitizer's `reports` and perhaps a `fault`.
const char* ptxrun_launch(ptxrun::library::Module* module, const ptxrun::library::Request* request,
                          const std::byte* values, const ptxrun::library::HostArray* arrays,
                          ptxrun::library::Listener listener, void* context) noexcept;
}
#pragma GCC visibility pop
