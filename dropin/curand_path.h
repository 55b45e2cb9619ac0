// Our libcurand computes with the host generators of NVIDIA's, so the loader's auditor notes where that one is.
#pragma once

#include <link.h>

namespace ptxrun::dropin {

/// To load this name is to load the libcurand.so.10 that the program would have had without ptxrun. If none has been
/// noted, the attempt fails, but the loader's search may note one from its cache for the next attempt.
constexpr const char* kNvidiasCurand = "NVIDIA's libcurand.so.10";

bool names_curand(const char* path);

/// Notes the first file of NVIDIA's that such a name leads to.
void note_curand(const char* name, link_map* requester);

/// The path that was noted, or else the plain name.
const char* path_of_nvidias_curand();

}  // namespace ptxrun::dropin
