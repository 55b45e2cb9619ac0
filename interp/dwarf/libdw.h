// elfutils' libdw, which is loaded on first use, because it and its own dependencies would slow every start.
#pragma once

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

namespace ptxrun::dwarf {

/// Null if it is not installed.
inline void* libdw() {
  static void* const kHandle = []() -> void* {
    // A wheel carries its own, as seen from bin or lib, and from lib/ptxrun.
    for (const char* name : {"$ORIGIN/../lib/carried/libdw.so", "$ORIGIN/../carried/libdw.so", "libdw.so.1"}) {
      if (void* const handle = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return handle;
    }
    return nullptr;
  }();
  return kHandle;
}

}  // namespace ptxrun::dwarf

/// A function of libdw, or of the libelf that it loads.
#define PTXRUN_DW(name)                                                                              \
  ([] {                                                                                              \
    static const auto kFunction = reinterpret_cast<decltype(&(name))>(dlsym(dwarf::libdw(), #name)); \
    return kFunction;                                                                                \
  }())
