// The debugger in the user's source. The expected lines and counts follow from the programs' text.
#include <fmt/format.h>

#include <regex>

#include "tests/common/debug_session.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kNorms = R"(__device__ __forceinline__ float square(float v) {
  float r = v * v;
  return r;
}
__device__ __forceinline__ float norm(const float* p, int i) {
  float a = square(p[i]);
  float b = square(p[i + 1]);
  return a + b;
}
__device__ __noinline__ float twice(float v) {
  return v + v;
}
__global__ void sum(const float* x, float* total, int n) {
  float s = 0;
  for (int k = 0; k < n; ++k) {
    s += norm(x, threadIdx.x + k);
  }
  s = twice(s);
  s += __shfl_down_sync(~0u, s, 1);
  atomicAdd(total + n / 8, s);
}
__global__ void clear(float* x) {
  x[threadIdx.x] = 0;
}
#ifdef PROGRAM
int main() {
  float* x;
  cudaMalloc(&x, 256);
  clear<<<1, 64>>>(x);
  sum<<<1, 32>>>(x, x + 63, 2);
  clear<<<1, 32>>>(x);
  sum<<<1, 32>>>(x, x + 63, 3);
  return cudaDeviceSynchronize();
}
#endif
)";

/// The numbers of the source lines that a session has stopped at, as in "14 15".
std::string lines_in(const std::string& session) {
  const std::regex shown("(^|\n)([0-9]+)\t");
  std::string lines;
  for (auto each = std::sregex_iterator(session.begin(), session.end(), shown); each != std::sregex_iterator(); ++each)
    lines += (lines.empty() ? "" : " ") + (*each)[2].str();
  return lines;
}

void expect_no_ptx(const std::string& session) {
  for (const char* sign : {"PTX", ".ptx", "%r", "%f", "_Z", ".f32"}) EXPECT_THAT(session, Not(HasSubstr(sign)));
}

class SourceStepping : public SessionTest {
 protected:
  void SetUp() override {
    if (run("command -v nvcc").status != 0) GTEST_SKIP() << "there is no nvcc";
    write("norms.cu", kNorms);
  }

  /// A binary, so that it is compiled once for many sessions. With 8 turns, the atomicAdd is out of bounds.
  void build(std::string_view flag) const {
    ASSERT_EQ(run(fmt::format("nvcc -arch=compute_90 -fatbin {} norms.cu -o norms.fatbin", flag)).status, 0);
  }
  static std::string launch(int turns) {
    return fmt::format("norms.fatbin --kernel sum --block 32 --arg 'x=f32[64]:iota' --arg 'total=f32[1]' --arg s32:{}",
                       turns);
  }
  std::string lines_after(std::string_view commands, int turns = 2) const {
    const std::string session = expect(launch(turns), commands, {});
    expect_no_ptx(session);
    return lines_in(session);
  }
  void expect_one_stop_for_each_pass(int turns) const {
    expect(launch(turns), "b 16\nb norm\nb 20\nignore 1 99\nignore 2 99\nignore 3 99\nrun\ninfo breakpoints",
           {"norms.cu:16\n", fmt::format("hit {} times", turns), "in norm at", fmt::format("hit {} times", turns),
            "norms.cu:20\n", "hit 1 time\n"});
  }
  void expect_the_users_line_everywhere() const {
    expect_no_ptx(expect(launch(8), "run\nframe\nbt\ninfo warps\ninfo threads\ninfo line\nlist",
                         {"out of bounds", "20\t  atomicAdd(total + n / 8, s);\n", "sum", "norms.cu:20, block",
                          "atomicAdd", "norms.cu:20: atomicAdd(total", "norms.cu:20  running",
                          "in sum at norms.cu:20: running", "In sum at norms.cu:20: atomicAdd", "15\t  for"},
                         1));
    expect_no_ptx(
        expect(launch(2), "watch total[0]\nrun", {"Written by", " at norms.cu:20: atomicAdd(total + n / 8, s);\n"}));
  }
};

TEST_F(SourceStepping, FollowsADebugBuildLineByLine) {
  build("-G");
  EXPECT_EQ(lines_after("start\nn\nn\nn\nn\nn\nn\nn\nn\nn"), "14 15 16 15 16 15 18 19 20 21");
  EXPECT_EQ(lines_after("tb 16\nrun\ns\ns\ns\ns\ns\nn\nn"), "16 6 2 3 6 7 8 16");
  EXPECT_EQ(lines_after("tb 18\nrun\ns\ns\ns\ns\ns"), "18 11 18 19 20 21");
  EXPECT_EQ(lines_after("tb 21\nrun\nrs\nrs\nrn\nrn\nrn\nrs"), "21 20 19 18 15 16 15");
  EXPECT_EQ(lines_after("tb 8\nrun\nrs\nrs\nreverse-finish\nrn\nreverse-finish"), "8 3 2 7 6 16");
  EXPECT_EQ(lines_after("tb 16\nrun\nn\nuntil"), "16 15 18");
  expect_no_ptx(expect(launch(2), "b square\nrun\nc\nbt\nup\nup\ninfo frame\ndown 2\ndelete\nfinish\nfinish",
                       {"Breakpoint 1 in square at norms.cu:2\n", "#0  square",
                        "norms.cu:2: float r = v * v;\n#1  norm", "norms.cu:7: float b", "#2  sum", "norms.cu:16: s +=",
                        "#1  norm", "#2  sum", "Frame 2", "#0  square", "norm", "7\t", "sum", "16\t"}));
  expect(launch(2), "b sum\nrun\np n\nb norm if i == 5\nc\np i", {"norms.cu:14", "= 2\n", "thread (5,0,0)", "= 5\n"});
  expect_one_stop_for_each_pass(5);
  expect_the_users_line_everywhere();
}

TEST_F(SourceStepping, FollowsAnOptimizedBuild) {
  build("-lineinfo");
  EXPECT_EQ(lines_after("tb 18\nrun\nn\ns\ns"), "18 19 20 21");
  expect(launch(1), "tb 16\nrun\nbt\nstep\nbt\nfinish",
         {"16\t", "#0  sum", "norm at", "#0  norm", "#1  sum", "sum at"});
  // Four turns are in the unrolled loop, and three in its remainder.
  expect_one_stop_for_each_pass(7);
  expect_the_users_line_everywhere();
  expect(launch(2), "tb 19\nrun\nstepi\nlist ptx\nset stepping ptx\nbt",
         {"19\t", "shfl.sync.down", "#0  sum at <PTX of ", "norms.cu:19): "});

  ASSERT_EQ(run("nvcc -arch=compute_90 -ptx -lineinfo norms.cu -o norms.ptx").status, 0);
  const std::string on_ptx = expect(std::regex_replace(launch(8), std::regex("fatbin"), "ptx"), "run\necho =\nbt",
                                    {"=#0  sum at norms.ptx:", "/norms.cu:20): atom.global"}, 1);
  EXPECT_THAT(on_ptx.substr(on_ptx.find("=#0")), Not(HasSubstr("#1")));
}

TEST_F(SourceStepping, RunsAProgramToItsBreakpoints) {
  ASSERT_EQ(run("nvcc -arch=sm_90 -cudart shared -lineinfo -DPROGRAM norms.cu -o norms").status, 0);
  const std::string batch =
      expect_output("ptxrun exec --debug --batch -ex 'break norms.cu:18' -ex run -ex 'echo here\\n' -- ./norms",
                    {"launch 1 of norms: clear", "meets no breakpoint", "debugging launch 2", "18\t", "here",
                     "debugging launch 4", "18\t", "here"});
  expect_no_ptx(batch);
  EXPECT_THAT(batch, Not(HasSubstr("launch 3")));
  EXPECT_EQ(lines_in(batch), "18 18");

  write("typed", "break nowhere\nbreak sum\ndelete 1\nignore 2 1\ndisplay 6 * 7\ncontinue\ninfo b\nb clear\nc\nc\n");
  const std::string typed =
      expect_output("ptxrun exec --debug -- ./norms <typed",
                    {"debugging launch 1", "pending", "goes on", "debugging launch 4", "Breakpoint 2, sum", "= 42\n",
                     "hit 2 times", "Breakpoint 3", "has finished", "goes on"});
  EXPECT_THAT(typed, Not(HasSubstr("launch 2")));
  EXPECT_THAT(expect_output("echo detach | ptxrun exec --debug -- ./norms", {"launch 1"}), Not(HasSubstr("launch 2")));
}

/// As Triton writes it, with a piece of line 10 computed again just before the store.
constexpr std::string_view kTritonPtx = R"(.version 8.3
.target sm_90
.address_size 64
.visible .entry center(.param .u64 x) {
  .reg .b32 %r<6>; .reg .b64 %rd<3>;
  .loc 1 9 0 // k.py:9:0
  ld.param.b64 %rd1, [x];
  .loc 1 10 24 // k.py:10:24
  mov.u32 %r1, %tid.x;
  .loc 1 11 16 // k.py:11:16
  mad.wide.u32 %rd2, %r1, 4, %rd1;
  ld.global.b32 %r2, [%rd2];
  .loc 2 191 40 // standard.py:191:40 @[ k.py:5:17 @[ k.py:12:16 ] ]
  shfl.sync.bfly.b32 %r3, %r2, 1, 31, -1;
  .loc 2 170 27 // standard.py:170:27 @[ standard.py:191:40 @[ k.py:5:17 @[ k.py:12:16 ] ] ]
  max.u32 %r4, %r2, %r3;
  .loc 1 6 15 // k.py:6:15 @[ k.py:12:16 ]
  sub.u32 %r5, %r4, %r2;
  .loc 1 10 24 // k.py:10:24
  mov.u32 %r1, %tid.x;
  .loc 1 13 23 // k.py:13:23
  st.global.b32 [%rd2], %r5;
  ret;
}
.file 1 "k.py"
.file 2 "/env/site-packages/triton/language/standard.py"
)";

constexpr std::string_view kTritonSource = R"(import triton, triton.language as tl

@triton.jit
def below_top(v):
    top = tl.max(v, axis=0)
    return top - v

@triton.jit
def center(x):
    i = tl.arange(0, 2)
    v = tl.load(x + i)
    d = below_top(v)
    tl.store(x + i, d)
)";

class PythonStepping : public SessionTest {
 protected:
  PythonStepping() {
    std::filesystem::create_directory(path_of("data"));
    write("data/0123456789abcdef.ptx", kTritonPtx);
    write("k.py", kTritonSource);
    write("case.toml", "ptx = 'data/0123456789abcdef.ptx'\nblock = 32\nargs = ['v=u32[32]:iota']\n");
  }
};

TEST_F(PythonStepping, GoesByPythonLinesInACapturedCase) {
  EXPECT_EQ(lines_in(expect("case.toml", "start\nn\nn\nn\nrn\nrn", {})), "10 11 12 13 12 11");
  EXPECT_EQ(lines_in(expect("case.toml", "tb k.py:12\nrun\ns\ns\ns\nrs\nrs\nrs", {})), "12 5 6 13 6 5 12");
  expect_no_ptx(expect(
      "case.toml", "b below_top\nb k.py:10\nrun\nc\nbt\nc\nwhy v[0]\ninfo functions",
      {"Breakpoint 2, center at k.py:10", "#0  below_top at k.py:5: top = tl.max(v, axis=0)\n#1  center at k.py:12",
       "has finished", "k.py:13: tl.store(x + i, d)", "k.py:6: return top - v", "below_top (inlined)"}));
}

TEST_F(PythonStepping, FindsASourceThatHasMoved) {
  run("mkdir moved && mv k.py moved");
  expect("case.toml", "start\ndirectory moved\nnext\nbt",
         {"10\tin k.py\n", "11\t    v = tl", "k.py:11: v = tl.load(x + i)\n"});
}

}  // namespace
}  // namespace ptxrun::testing
