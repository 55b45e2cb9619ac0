// Our libcurand computes with the host generators of NVIDIA's, so the loader's auditor notes where that one is.
#pragma once

#include <link.h>

namespace ptxrun::dropin {

/// To load this name is to load the libcurand.so.10 that the program would have had without ptxrun.
constexpr const char* kNvidiasCurand = "NVIDIA's libcurand.so.10";

/// Notes what the loader would have found, if `name` is one of cuRAND's.
void note_curand_request(const char* name, link_map* requester);

/// The path that was noted. Without one it is the plain name, which the loader's cache may know.
const char* path_of_nvidias_curand();

/// Whether `path` leads to ptxrun's libcurand, which the search for the plain name must pass over.
bool is_our_curand(const char* path);

}  // namespace ptxrun::dropin
