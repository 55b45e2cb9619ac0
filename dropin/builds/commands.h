// How the arguments of each build tool change under `exec`. None of these take or return the program's name.
#pragma once

#include <string>
#include <vector>

namespace ptxrun::builds {

using Words = std::vector<std::string>;

/// nvcc's adapter sets this variable when it has the PTX put beside the machine code, which then needs no whole copy.
constexpr const char* kPtxIsEmbedded = "PTXRUN_PTX_IS_EMBEDDED";

/// The compilers also emit PTX, and line information for it and for the host's code.
Words adapt_nvcc(Words words);
Words adapt_clang(Words words);
/// The cubin keeps all of its PTX, with the source lines and the variables.
Words adapt_ptxas(Words words);
/// The linker takes the shared form of each static library that ptxrun stands in for. This also changes
/// LD_LIBRARY_PATH, so that it sees a driver but none of our other libraries.
Words adapt_linker(Words words);

}  // namespace ptxrun::builds
