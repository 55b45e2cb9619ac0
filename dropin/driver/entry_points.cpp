// This file does without cuda.h, so that one prototype serves every call.
#include "dropin/driver/entry_points.h"

// These weak definitions remain where no other file defines the call.
#define PTXRUN_CALL(name, version, is_per_thread, symbol) \
  extern "C" [[gnu::weak, gnu::visibility("default")]] int symbol() { return ptxrun::dropin::not_implemented(#symbol); }
#include "generated/driver_calls.inc"
#undef PTXRUN_CALL

namespace ptxrun::dropin {

std::span<const EntryPoint> entry_points() {
  static const EntryPoint kAll[] = {
#define PTXRUN_CALL(name, version, is_per_thread, symbol) {#name, version, is_per_thread, symbol},
#include "generated/driver_calls.inc"
#undef PTXRUN_CALL
  };
  return kAll;
}

}  // namespace ptxrun::dropin
