#pragma once

#include "interp/launch/launch.h"
#include "support/child_process.h"

namespace ptxrun {

/// NVIDIA's offline compiler, or a program with its flags. It needs no GPU.
struct Ptxas {
  std::string program;  ///< A path, or a name on $PATH.
  unsigned level = 4;
  unsigned sm = 0;  ///< The GPU to compile for, as in 90; zero for the file's .target.
  bool relocatable = false;
  Seconds deadline{60};
  unsigned max_registers = 0;  ///< For each thread; zero for no limit.

  /// The cubin, or the rejection, crash or hang. A crash has its location, unless the program is linked
  /// statically. Throws CannotRunHere if the program cannot be started.
  std::variant<Bytes, Outcome> compile(const PtxFile& file) const;
};

/// The value for -arch. A cubin runs only on its own architecture, so this is the device's `sm`, unless the PTX has a
/// target such as sm_90a.
std::string architecture_for(std::string_view text, unsigned sm);
/// As in "release 13.0, V13.0.88", or "unknown".
std::string version_of_ptxas(const std::string& program);

}  // namespace ptxrun
