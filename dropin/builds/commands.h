// How the arguments of each build tool change under `exec`. None of these take or return the program's name.
#pragma once

#include <string>
#include <vector>

namespace ptxrun::builds {

using Words = std::vector<std::string>;

/// The compilers also emit PTX, with line information.
Words adapt_nvcc(Words words);
Words adapt_clang(Words words);
/// The linker takes the shared form of each static library that ptxrun stands in for. This also changes
/// LD_LIBRARY_PATH, so that it sees a driver but none of our other libraries.
Words adapt_linker(Words words);

}  // namespace ptxrun::builds
