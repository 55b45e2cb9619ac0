// Short ways for tests to write and run PTX.
#pragma once

#include <string>
#include <vector>

#include "interp/interpreter.h"
#include "interp/launch/arguments.h"

namespace ptxrun::testing {

constexpr std::string_view kHeader = ".version 8.3\n.target sm_90\n.address_size 64\n";

/// A kernel `k` whose first statement is on line 7. It finds %tid.x in `t`, and the address of buffer `out` in `out`.
inline std::string kernel_with(std::string_view body, std::string_view functions = "") {
  return std::string(kHeader) + std::string(functions) +
         "\n.entry k(.param .u64 buffer) { .reg .b32 t, r<4>; .reg .b64 out, d<4>; .reg .pred p;\n"
         "mov.u32 t, %tid.x; ld.param.u64 out, [buffer];\n" +
         std::string(body) + "\n}\n";
}

inline Launch launch_of(std::string text, uint32_t threads = 1, uint32_t blocks = 1,
                        std::string_view buffer = "out=u32[4]") {
  Launch launch{{{"k.ptx", std::move(text)}}, "", {blocks, 1, 1}, {threads, 1, 1}, 0, {}, {}};
  add_argument(launch, buffer, {});
  return launch;
}

inline std::vector<uint32_t> words_of(const Bytes& bytes) {
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

}  // namespace ptxrun::testing
