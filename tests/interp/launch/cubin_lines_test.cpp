// The source lines that are recovered from a cubin, against the `.loc` of the PTX that ptxas made it from.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "interp/compile.h"
#include "interp/ir/source_frames.h"
#include "interp/launch/inputs/embedded_ptx.h"
#include "support/elf.h"
#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

/// By its line in the PTX, the text of each instruction and where it is in the source.
using SourceChains = std::map<uint32_t, std::pair<std::string, std::string>>;

SourceChains chains_in(const ir::Module& module) {
  SourceChains chains;
  for (const ir::Function& function : module.functions) {
    for (const ir::Instruction& instruction : function.body) {
      auto& [text, chain] = chains[module.source->position_of(instruction.text).line];
      text = single_spaced(instruction.text);
      chain.clear();
      if (instruction.source_line.line == 0) continue;
      for (const SourceFrame& frame : ir::source_frames_of(function, instruction))
        chain += fmt::format("{} in {}; ", frame.place(), frame.function);
    }
  }
  return chains;
}

SourceChains chains_in(const PtxFile& file) { return chains_in(*compile({&file, 1})->modules().front()); }

class CubinLines : public ::testing::Test, public Scratch {
 protected:
  void SetUp() override {
    if (run("nvcc --version && ptxas --version").status != 0) GTEST_SKIP() << "there is no CUDA toolkit";
  }

  void succeed(const std::string& command) const {
    const Finished finished = run(command);
    EXPECT_EQ(finished.status, 0) << command << '\n' << finished.err;
  }

  std::vector<PtxFile> recovered() const { return ptx_in_cubin(read("k.cubin"), "k").files; }

  /// An instruction may lose its line, or gain one if it had none, but it never gets another. Most accesses keep
  /// their inlined calls too.
  static void expect_right_lines(const SourceChains& truth, const SourceChains& found, double least_share) {
    ASSERT_EQ(found.size(), truth.size());
    double accesses = 0;
    double placed = 0;
    for (const auto& [line, expected] : truth) {
      const auto& [text, chain] = found.at(line);
      EXPECT_EQ(text, expected.first);
      if (expected.second.empty()) continue;
      EXPECT_THAT(split_once(chain, ' ').first, ::testing::AnyOf("", split_once(expected.second, ' ').first))
          << line << ": " << text;
      if (contains(text, ".param") || !(contains(text, "[") || text.starts_with("bar"))) continue;
      ++accesses;
      placed += chain == expected.second ? 1 : 0;
    }
    EXPECT_GT(accesses, 0);
    EXPECT_GE(placed, least_share * accesses);
  }
};

TEST_F(CubinLines, AreThoseOfThePtx) {
  for (const auto& [file, flags] : {std::pair("tests/interp/sanitize/planted/warp_races.ptx", "-lineinfo"),
                                    {"tests/interp/sanitize/planted/ordering.ptx", "-lineinfo"},
                                    {"tests/interp/sanitize/planted/shared_races.ptx", "-lineinfo"},
                                    {"tests/interp/sanitize/planted/heap.ptx", "-lineinfo -c"}}) {
    SCOPED_TRACE(file);
    succeed(fmt::format("cp \"$SOURCE\"/{} k.ptx && ptxas -arch sm_90a {} k.ptx -o k.cubin", file, flags));
    const PtxFile file_with_lines = recovered().front();
    expect_right_lines(chains_in({"k", read("k.ptx")}), chains_in(file_with_lines), 0.85);
    // A capture of it may be run on a GPU.
    write("again.ptx", file_with_lines.text);
    succeed("ptxas -O0 -c -arch sm_90a again.ptx");
  }
}

constexpr std::string_view kCallerSource = R"(
extern __device__ int fetch(int* p);
__device__ __forceinline__ void clear(int* p) { p[2] = 0; }
__global__ void kernel(int* p, int n) {
  clear(p);
  if (threadIdx.x < n) p[threadIdx.x] = fetch(p);
})";

/// Its functions start with inlined code, for which ptxas writes a row too many.
constexpr std::string_view kCalleeSource = R"(
__device__ __forceinline__ void put(int* p) { p[3] = 1; }
__device__ int unused(int* p) { return p[1]; }
__device__ int fetch(int* p) {
  put(p);
  return p[5];
})";

TEST_F(CubinLines, OfLinkedFilesWhateverTheirNames) {
  write("caller.cu", kCallerSource);
  write("deux é.cu", kCalleeSource);
  succeed("nvcc -arch sm_80 -rdc=true -lineinfo -ptx caller.cu -o 0.ptx");
  succeed("nvcc -arch sm_80 -rdc=true -lineinfo -ptx 'deux é.cu' -o 1.ptx");
  // Before sm_90, relocations have no addends.
  for (const char* target : {"sm_80", "sm_90"}) {
    succeed(
        fmt::format("for i in 0 1; do ptxas -c -lineinfo -arch {0} $i.ptx -o $i.cubin; done && "
                    "nvlink -arch {0} 0.cubin 1.cubin -o k.cubin",
                    target));
    const auto found = compile(recovered());
    const auto truth = compile(std::vector<PtxFile>{{"0", read("0.ptx")}, {"1", read("1.ptx")}});
    ASSERT_EQ(found->modules().size(), 2);
    expect_right_lines(chains_in(*truth->modules()[0]), chains_in(*found->modules()[0]), 1);
    // The linker has dropped one of its three accesses.
    expect_right_lines(chains_in(*truth->modules()[1]), chains_in(*found->modules()[1]), 0.6);
  }
}

TEST_F(CubinLines, OfDebugCode) {
  write("k.cu", "__global__ void kernel(int* p, int n) {\n  for (int i = 0; i < n; ++i)\n    p[i] += i;\n}");
  succeed("nvcc -arch sm_90 -G -ptx k.cu && ptxas -arch sm_90 -g k.ptx -o k.cubin");
  expect_right_lines(chains_in({"k", read("k.ptx")}), chains_in(recovered().front()), 1);
}

TEST_F(CubinLines, LeaveTheCodeAsItIsIfTheTablesAreDamaged) {
  succeed("ptxas -arch sm_90a -lineinfo \"$SOURCE\"/corpus/nvcc/structures.ptx -o k.cubin");
  const std::string whole = read("k.cubin");
  const auto instructions_in = [](const std::string& cubin, SourceLines lines) {
    SourceChains chains = chains_in(ptx_in_cubin(cubin, "k", lines).files.front());
    for (auto& [line, each] : chains) each.second.clear();
    return chains;
  };
  const SourceChains expected = instructions_in(whole, SourceLines::kAsFound);
  std::mt19937 random(1);
  for (const auto& [name, data] : elf::sections_of(whole)) {
    for (int round = 0; round < 40 && contains(name, "debug_line"); ++round) {
      std::string damaged = whole;
      damaged[static_cast<size_t>(data.data() - whole.data()) + random() % data.size()] = static_cast<char>(random());
      EXPECT_EQ(instructions_in(damaged, SourceLines::kRecovered), expected) << name << ' ' << round;
    }
  }
}

}  // namespace
}  // namespace ptxrun::testing
