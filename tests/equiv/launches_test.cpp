#include "tests/common/equiv.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;

class EquivLaunches : public EquivTest {
 protected:
  /// Each thread loads s from its element of `from`, and then stores s in its element of `to`. u is its number.
  void write_kernels(const std::string& a, const std::string& b, const std::string& declarations = "") const {
    const std::string start =
        "mov.u32 u, %ctaid.x; mov.u32 s, %ntid.x; mov.u32 t, %tid.x; mad.lo.u32 u, u, s, t;\n"
        "ld.param.u64 v, [from]; mad.wide.u32 w, u, 4, v; ld.global.b32 s, [w];\n";
    const std::string end = "\nld.param.u64 w, [to]; mad.wide.u32 w, u, 4, w; st.global.b32 [w], s;";
    write_pair(declarations + ".entry k(.param .u64 from, .param .u64 to, .param .u32 n)", start + a + end,
               start + b + end);
  }

  static std::string arguments(const std::string& type, const std::string& contents = "iota") {
    return " --samples 30 --block 64 --arg 'x=" + type + "[64]:" + contents + "' --arg 'y=" + type +
           "[64]' --arg n=u32:3";
  }
};

TEST_F(EquivLaunches, ShapesMayDiffer) {
  write_kernels("shl.b32 s, s, 1;", "add.u32 s, s, s;");
  const Json report = report_of(arguments("u32") + " --block 16 --grid 1 --grid 4", 0);
  EXPECT_EQ(report["tried"], 30);
  EXPECT_EQ(report["equivalent"], false);
  const Json found = counterexample_of(arguments("u32") + " --block 16 --grid 1 --grid 3");
  EXPECT_EQ(found["differences"][0]["count"], 1);
  EXPECT_GE(found["differences"][0]["first"][0], 48);
}

TEST_F(EquivLaunches, ContentsVaryAndShrink) {
  write_kernels("", "setp.eq.u32 p, s, 0x1234ABCD; setp.eq.and.u32 p, u, 41, p; @p mov.u32 s, 0;");
  for (const char* contents : {"iota", "zeros", "random"}) {
    std::vector<uint32_t> expected(64);
    expected[41] = 0x1234ABCD;
    const std::string flags = arguments("u32", contents).substr(std::string(" --samples 30").size());
    EXPECT_EQ(input_in(counterexample_of(flags), "x"), Json(expected)) << contents;
  }
  report_of(arguments("u32") + " --input x=0x1234ABCD --save x=x.txt", 1);
  EXPECT_THAT(read("x.txt"), HasSubstr(std::to_string(0x1234ABCD)));
  EXPECT_EQ(report_of(arguments("u32") + " --input x=given", 0)["tried"], 1);
  report_of(arguments("u32") + " --input x=0..1000", 0);
}

TEST_F(EquivLaunches, IndexesAndAccumulatorsKeepTheirContents) {
  const std::string gather = "mad.wide.u32 w, s, 4, v; ld.global.b32 s, [w];";
  write_kernels(gather, gather);
  EXPECT_THAT(notes_in(report_of(arguments("u32") + " --input y=0", 0)), HasSubstr("x keeps its contents"));
  write_kernels("", "ld.param.u64 w, [to]; mad.wide.u32 w, u, 4, w; ld.global.b32 t, [w]; add.u32 s, s, t;");
  report_of(arguments("u32"), 0);
  counterexample_of(arguments("u32") + " --input y=any");
}

TEST_F(EquivLaunches, ScalarsVaryOnRequest) {
  write_kernels("ld.param.u32 t, [n]; shl.b32 s, s, t;", "ld.param.u32 t, [n]; and.b32 t, t, 31; shl.b32 s, s, t;");
  report_of(arguments("u32"), 0);
  EXPECT_EQ(input_in(counterexample_of(arguments("u32") + " --input n=0..99"), "n"), Json{32});
}

TEST_F(EquivLaunches, WholeNumbersHideTheOrderOfASum) {
  const std::string first = "ld.global.f32 t, [v]; ";
  write_kernels(first + "add.rn.f32 s, s, t; add.rn.f32 s, s, 3.0;",
                first + "add.rn.f32 t, t, 3.0; add.rn.f32 s, s, t;");
  counterexample_of(arguments("f32"));
  report_of(arguments("f32") + " --input x=whole:-100..100", 0);
  report_of(arguments("f32") + " --input x=0..1 --ulps 2", 0);
}

TEST_F(EquivLaunches, ABufferIsFilledWithEachEdge) {
  // A sum that starts from +0 differs only if all its terms are -0.
  const std::string sum =
      "mov.u32 t, 0; more: ld.global.f32 u, [v]; add.rn.f32 s, s, u; add.u64 v, v, 4; "
      "add.u32 t, t, 1; setp.lt.u32 p, t, 64; @p bra more; mov.u32 u, %tid.x;";
  write_kernels("mov.f32 s, 0f00000000; " + sum, "mov.f32 s, 0f80000000; " + sum);
  EXPECT_EQ(counterexample_of(arguments("f32"))["inputs"]["x"]["bits"],
            Json(std::vector<std::string>(64, "0x80000000")));
}

TEST_F(EquivLaunches, ARaceOnOneSideIsADifference) {
  const std::string put = "mov.u32 t, tile; mad.lo.u32 t, u, 4, t; st.shared.b32 [t], s; ";
  const std::string get = "xor.b32 s, u, 63; mov.u32 t, tile; mad.lo.u32 t, s, 4, t; ld.shared.b32 s, [t];";
  const std::string tile = ".shared .b32 tile[64];\n";
  write_kernels(put + "bar.sync 0; " + get, put + get, tile);
  EXPECT_TRUE(counterexample_of(arguments("u32"))["b"].contains("depends_on"));
  report_of(arguments("u32") + " --no-variations", 0);
  write_kernels(put + get, put + get, tile);
  EXPECT_EQ(report_of(arguments("u32"), 0)["undefined"], true);
}

TEST_F(EquivLaunches, GlobalsAndFaultsCount) {
  write_kernels("red.global.add.u32 [calls], 1;", "red.global.add.u32 [calls], 2;", ".global .u32 calls;\n");
  EXPECT_EQ(counterexample_of(arguments("u32"))["b"]["results"]["calls"]["values"], Json{128});
  write_kernels("", "add.u32 u, u, 1;");
  EXPECT_EQ(counterexample_of(arguments("u32"))["b"]["fault"]["kind"], "out of bounds");
  expect_failure("ptxrun equiv b.ptx b.ptx" + arguments("u32"), 2, "nothing could be compared");
}

TEST_F(EquivLaunches, CasesAreComparedWithCasesOrCode) {
  write_kernels("", "setp.eq.u32 p, s, 1000; @p mov.u32 s, 0;");
  const std::string rest = "\nargs = ['x=u32[8]:iota', 'y=u32[8]', 'u32:0']\n";
  write("a.toml", "ptx = 'a.ptx'\nblock = 8" + rest);
  write("same.toml", "ptx = 'a.ptx'\nblock = 2\ngrid = 4" + rest);
  write("b.toml", "ptx = 'b.ptx'\nblock = 8" + rest);
  write("other.toml", "ptx = 'a.ptx'\nblock = 8\nargs = ['x=u32[9]', 'y=u32[8]', 'u32:0']\n");
  report_of("--samples 20", 0, "a.toml same.toml");
  for (const char* files : {"a.toml b.toml", "a.toml b.ptx", "b.ptx a.toml"}) counterexample_of("", files);
  expect_failure("ptxrun equiv a.toml other.toml", 2, "buffer x has 32 bytes in A, but 36 in B");
  expect_failure("ptxrun equiv a.toml b.toml --function f", 2, "a case describes a launch");
}

}  // namespace
}  // namespace ptxrun::testing
