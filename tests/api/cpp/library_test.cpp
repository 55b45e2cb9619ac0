#include <gmock/gmock.h>

#include "ptxrun/ptxrun.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

void expect_error(const std::string& text, const Config& config, Status status, const char* message) {
  std::vector<uint32_t> out = {5};
  try {
    Ptx().add_text(text, "k.ptx").launch("k", config, out);
    ADD_FAILURE() << "no error: " << message;
  } catch (const Error& error) {
    EXPECT_EQ(error.status, status);
    EXPECT_THAT(error.what(), ::testing::HasSubstr(message));
  }
  EXPECT_EQ(out[0], 5);
}

TEST(Library, ErrorsHaveTheCommandsStatusAndChangeNothing) {
  expect_error(kernel_with("st.global.u32 [out], 1; trap;"), {}, Status::kFinding, "k.ptx:7");
  expect_error(kernel_with("st.global.u32 [out], t;"), {.block = {64}, .sanitize = true}, Status::kFinding, "race");
  expect_error(kernel_with("L: bra L;"), {.max_steps = 100}, Status::kFinding, "step limit");
  expect_error(kernel_with("frobnicate;"), {}, Status::kBadInput, "k.ptx:7:1: error");
  expect_error(kernel_with(""), {.block = {0}}, Status::kBadInput, "block");
  expect_error(kernel_with("txq.normalized_coords.b32 t, [out];"), {}, Status::kCannotRunHere, "this query");
}

TEST(Library, RunsOnTheGpuThatIsNamed) {
  Ptx ptx;
  ptx.add_text(kernel_with("mov.u32 r0, %nsmid; st.global.u32 [out], r0;"));
  std::vector<uint32_t> out = {0};
  ptx.use_gpu("b200").launch("k", {}, out);
  EXPECT_EQ(out[0], 148);
  EXPECT_THROW(ptx.use_gpu("a100").launch("k", {}, out), Error);
  EXPECT_THROW(ptx.use_gpu("v100").launch("k", {}, out), Error);
}

TEST(Library, ModelsTheChosenCompiler) {
  Ptx ptx;
  ptx.add_text(kernel_with("vadd.u32.u32.u32 r0.h1, 0x10002, 0x10002, 0; st.global.u32 [out], r0;"));
  std::vector<uint32_t> out = {0};
  ptx.launch("k", {}, out);
  EXPECT_EQ(out[0], 0x4'0000);
  ptx.use_gpu("b200").use_compiler("13.0").launch("k", {}, out);
  EXPECT_EQ(out[0], 0x2'0000);
  EXPECT_THROW(ptx.use_compiler("gcc").launch("k", {}, out), Error);
}

TEST(Library, RefusesANumberOfAnotherKindThanItsParameter) {
  Ptx ptx;
  ptx.add_text(std::string(kHeader) + ".entry k(.param .f32 a, .param .u32 n, .param .b32 any) {}");
  EXPECT_NO_THROW(ptx.launch("k", {}, 2.0F, 4, 1.0F));
  EXPECT_THROW(ptx.launch("k", {}, 2, 4, 1), Error);
  EXPECT_THROW(ptx.launch("k", {}, 2.0F, 4.0F, 1), Error);
}

TEST(Library, AVectorPassedTwiceIsOneBuffer) {
  struct Pair {
    uint32_t first, second;
  };
  std::vector<uint32_t> words = {0, 0};
  Ptx()
      .add_text(std::string(kHeader) + R"(.entry k(.param .u64 a, .param .align 4 .b8 pair[8], .param .u64 b) {
    .reg .b64 d; .reg .b32 r; ld.param.u32 r, [pair]; ld.param.u64 d, [a]; st.global.u32 [d], r;
    ld.param.u32 r, [pair+4]; ld.param.u64 d, [b]; st.global.u32 [d+4], r; })")
      .launch("k", {}, words, Pair{3, 4}, words);
  EXPECT_THAT(words, ::testing::ElementsAre(3, 4));
}

}  // namespace
}  // namespace ptxrun::testing
