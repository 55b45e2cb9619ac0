// Faults, reports, traces and verdicts lead with the user's own line. The PTX here is as nvcc and Triton write it.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/common/commands.h"

namespace ptxrun::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr std::string_view kCountSource = R"(__device__ void count(int* bins) {
  atomicAdd(&bins[4], 1);
}
__global__ void histogram(int* bins) {
  count(bins);
}
)";

constexpr std::string_view kInlinedAtomic = R"(.loc 1 5 3
.loc 1 2 3, function_name $L__info_string0, inlined_at 1 5 3
.loc 2 107 3, function_name $L__info_string0+11, inlined_at 1 2 3
atom.global.add.u32 %r1, [%rd1+16], 1;
)";

/// The name in `.b8` directives, with its NUL.
std::string as_debug_string(std::string_view name) {
  std::string text;
  for (const char each : name) text += fmt::format(".b8 {}\n", static_cast<int>(each));
  return text + ".b8 0\n";
}

class SourceLines : public CommandTest {
 protected:
  /// Writes k.ptx. The body starts on line 8, plus the lines of `functions`.
  void write_kernel(std::string_view body, std::string_view source = "k.cu", std::string_view functions = "") const {
    write("k.ptx", fmt::format(R"(.version 8.3
.target sm_90
.address_size 64
{}.entry _Z9histogramPi(.param .u64 bins) {{
.reg .b32 %r<4>; .reg .b64 %rd<4>; .reg .pred %p;
ld.param.u64 %rd1, [bins];
mov.u32 %r2, %tid.x;
{}}}
.file 1 "{}"
.file 2 "/usr/local/cuda/bin/../targets/x86_64-linux/include/atomics.hpp"
.file 3 "/env/lib/site-packages/triton/language/standard.py"
.section .debug_str {{
$L__info_string0:
{}{}}}
)",
                               functions, body, path_of(std::string(source)).string(), as_debug_string("_Z5countPi"),
                               as_debug_string("_Z9atomicAddPii")));
  }
  std::string errors_of(const std::string& flags = "") const {
    return run("ptxrun run k.ptx --arg 'bins=s32[4]' " + flags).err;
  }
};

TEST_F(SourceLines, AFaultLeadsWithTheInnermostFrameOutsideTheToolkit) {
  write("k.cu", kCountSource);
  write_kernel(kInlinedAtomic);
  EXPECT_THAT(errors_of(), AllOf(StartsWith("k.cu:2: out of bounds: "), EndsWith(R"(
  2 | atomicAdd(&bins[4], 1);
  in kernel histogram, block (0,0,0), thread (0,0,0)
  #0 atomicAdd(int*, int) at /usr/local/cuda/targets/x86_64-linux/include/atomics.hpp:107 (inlined)
     instruction: k.ptx:11: atom.global.add.u32 %r1, [%rd1+16], 1;
  #1 count(int*) at k.cu:2 (inlined)
  #2 histogram(int*) at k.cu:5
)")));
  const auto fault = nlohmann::json::parse(run("ptxrun run k.ptx --arg 's32[4]' --json").out)["fault"];
  EXPECT_EQ(fault["place"], path_of("k.cu:2").string());
  EXPECT_EQ(fault["kernel_name"], "histogram(int*)");
  EXPECT_EQ(fault["stack"][0]["line"], 11);
  EXPECT_EQ(fault["stack"][0]["source_frames"][0]["in_toolkit"], true);
  EXPECT_EQ(fault["stack"][0]["source_frames"][1]["function"], "count(int*)");
}

TEST_F(SourceLines, SourceFilesMayBeSavedInAnyUsualWay) {
  write_kernel(kInlinedAtomic);
  write("plain", kCountSource);
  for (const char* save : {R"(sed '1s/^/\xEF\xBB\xBF/; s/$/\r/' plain)", R"(tr '\n' '\r' <plain)",
                           "iconv -t UTF-16 plain", "head -n 2 plain | head -c -1"}) {
    output_of(fmt::format("{} >k.cu", save));
    EXPECT_THAT(errors_of(), HasSubstr("\n  2 | atomicAdd(&bins[4], 1);\n")) << save;
  }
  write("k.cu", "\nx\x1B[2Jy\n");
  EXPECT_THAT(errors_of(), HasSubstr("\n  2 | x [2Jy\n"));
  for (const char* spoil : {"echo short >k.cu", "rm k.cu", "mkfifo k.cu"}) {
    output_of(spoil);
    EXPECT_THAT(errors_of(), AllOf(StartsWith("k.cu:2: out of bounds"), Not(HasSubstr(" | ")))) << spoil;
  }
}

TEST_F(SourceLines, TritonsCommentsSayWhatWasInlined) {
  write("my k.py", "@jit\ndef total(x):\n    return tl.sum(x)\n@jit\ndef kernel(x):\n    total(x)\n");
  write_kernel(".loc 3 263 15 // standard.py:263:15 @[ my k.py:3:11 @[ my k.py:6 ] ]\nld.u32 %r1, [%rd1+16];\n",
               "my k.py");
  EXPECT_THAT(errors_of(), AllOf(StartsWith("my k.py:3: out of bounds"), HasSubstr("\n  3 | return tl.sum(x)\n"),
                                 EndsWith("  #1 total at my k.py:3 (inlined)\n  #2 histogram(int*) at my k.py:6\n")));
}

TEST_F(SourceLines, InlineAssemblyHasTheLineOfItsStatement) {
  write_kernel(R"(.loc 1 2 9
// begin inline asm
.loc 1 2 9
mov.u32 %r1, 0;
.loc 1 3 9
ld.u32 %r1, [%rd1+16];
// end inline asm
.loc 1 5 1
st.u32 [%rd1+20], %r1;
)");
  EXPECT_THAT(errors_of(), StartsWith("k.cu:2: out of bounds"));
  EXPECT_THAT(run("ptxrun run k.ptx --arg 's32[5]'").err, StartsWith("k.cu:5: out of bounds"));
  if (run("command -v ptxas").status != 0) return;
  output_of("sed -i '1i // Generated' k.ptx && ptxrun exec -- ptxas -arch sm_90 k.ptx -o k.cubin");
  EXPECT_THAT(run("ptxrun run k.cubin --arg 's32[4]'").err, StartsWith("k.cu:2: out of bounds"));
}

TEST_F(SourceLines, AnInstructionWithNoLineIsNearItsNeighbor) {
  write_kernel(".loc 1 5 3\nmov.u32 %r1, 1;\n.loc 1 0 3\nst.u32 [%rd1+16], %r1;\n");
  EXPECT_THAT(errors_of(), AllOf(StartsWith("k.cu:5: out of bounds"), HasSubstr("#0 histogram(int*) near k.cu:5\n")));
}

TEST_F(SourceLines, TracesShowAndFilterByTheCallingLine) {
  write("k.cu", kCountSource);
  write_kernel(kInlinedAtomic);
  for (const char* filter : {"source=k.cu:5", "source=k.cu:2", "source=atomics.hpp:107"}) {
    EXPECT_THAT(output_of(fmt::format(
                    "ptxrun run k.ptx --arg 's32[5]' --trace-filter {} --trace-filter function=histogram", filter)),
                AllOf(StartsWith("block (0,0,0) warp 0 lanes 0 | k.ptx:11 (k.cu:2): atom"),
                      EndsWith(" | source: atomicAdd(&bins[4], 1);\n")));
  }
}

TEST_F(SourceLines, ADeadlockNamesSourceLines) {
  write_kernel(".loc 1 4 1\nsetp.lt.u32 %p, %r2, 32;\n@%p bar.sync 0;\n.loc 1 5 1\nbar.sync 1;\n");
  EXPECT_THAT(errors_of("--block 64"), AllOf(HasSubstr("waits at k.cu:4 for"), HasSubstr("waits at k.cu:5 for")));
}

// With -G, a function of the toolkit is called and not inlined.
TEST_F(SourceLines, ACalledToolkitFunctionIsBlamedOnTheCallThatRan) {
  write_kernel(R"(.loc 1 2 1
setp.eq.u32 %p, %r2, 0;
@%p call _Z3putPi, (%rd1);
.loc 1 5 1
@!%p call _Z3putPi, (%rd1);
)",
               "k.cu",
               ".func _Z3putPi(.reg .b64 at) { .reg .b32 t;\n.loc 2 9 1\nmov.u32 t, %tid.x; st.u32 [at], t; ret; }\n");
  EXPECT_THAT(errors_of("--block 2 --sanitize"),
              AllOf(StartsWith("k.cu:5: race: "), HasSubstr("histogram(int*) at k.cu:5\n    inside put(int*) at "),
                    HasSubstr("perhaps called from histogram(int*) at k.cu:2\n")));
  EXPECT_THAT(output_of("ptxrun run k.ptx --arg 's32[1]' --block 2 --trace-filter op=st"),
              AllOf(HasSubstr("lanes 0 | k.ptx:6 (k.cu:2): st"), HasSubstr("lanes 1 | k.ptx:6 (k.cu:5): st")));
}

TEST_F(SourceLines, AVerdictLeadsWithTheSourceAndOpensInTheDebugger) {
  write("k.cu", kCountSource);
  write_kernel(
      ".loc 1 5 3\n.loc 1 2 3, function_name $L__info_string0, inlined_at 1 5 3\n"
      "popc.b32 %r1, %r2;\nst.u32 [%rd1], %r1;\n");
  run("BUG=replace BUG_OLD=popc BUG_NEW=clz ptxrun diff k.ptx --arg 's32[1]' --driver $BUGGY >said.txt");
  EXPECT_THAT(read("said.txt"), HasSubstr(R"(  first difference: k.cu:2
    count(int*) at k.cu:2 (inlined)
      2 | atomicAdd(&bins[4], 1);
    called from histogram(int*) at k.cu:5
    instruction: k.ptx:10: popc.b32 %r1, %r2;
)"));
  EXPECT_THAT(run("ptxrun debug said.txt k.ptx --arg 's32[1]' --batch").out, HasSubstr("10\tpopc.b32"));
}

TEST_F(SourceLines, PtxThatTheUserNeverSawIsShownOnlyOnRequest) {
  if (run("command -v nvcc").status != 0) GTEST_SKIP() << "there is no nvcc";
  write("k.cu", kCountSource);
  const std::string launch = "ptxrun run k.cu --kernel histogram --arg 's32[4]'";
  for (const char* flags : {"", " -Xnvcc -G"}) {
    EXPECT_THAT(run(launch + flags).err,
                AllOf(StartsWith("k.cu:2: out of bounds"), HasSubstr("atomicAdd(int*, int) at /"),
                      EndsWith("histogram(int*) at k.cu:5\n"), Not(HasSubstr("PTX"))));
  }
  EXPECT_THAT(run(launch + " --show-ptx").err, HasSubstr("instruction: <PTX of k.cu>:"));
}

}  // namespace
}  // namespace ptxrun::testing
