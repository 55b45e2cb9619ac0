#include <fmt/format.h>

#include "tests/common/equiv.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;

class EquivFunctions : public EquivTest {
 protected:
  /// B differs from A only where `condition` sets p.
  void plant(const std::string& parameters, const std::string& condition) const {
    write_pair(".func (.reg .u32 r) f(" + parameters + ")", "mov.u32 r, 0;", condition + " selp.u32 r, 1, 0, p;");
  }
};

TEST_F(EquivFunctions, EveryInputIsTriedOnAnyNumberOfCores) {
  // 40503 is odd, so exactly one x gives each product. That for 12345 is no constant of the code.
  plant(".reg .u16 x", "mul.lo.u16 h, x, 40503; setp.eq.u16 p, h, " + std::to_string(12345 * 40503 % 65536) + ";");
  EXPECT_EQ(input_in(counterexample_of("--function f"), "x"), Json{12345});
  EXPECT_EQ(output_of("ptxrun equiv a.ptx b.ptx --cores 1 || true"),
            output_of("ptxrun equiv a.ptx b.ptx --cores 3 || true"));
  for (const char* range : {"x=12345..12346", "x=3..12345"}) report_of(std::string("--input ") + range, 1);
  const Json report = report_of("--input x=12346..", 0);
  EXPECT_EQ(report["tried"], 65536 - 12346);
  EXPECT_EQ(report["equivalent"], true);
  EXPECT_EQ(report_of("--input x=12346.. --samples 100", 0)["exhaustive"], false);
}

TEST_F(EquivFunctions, EachCombinationOfSeveralInputsComesUp) {
  // The hash hides the one combination, which is the last of all, from the samples.
  plant(".reg .s8 x, .reg .pred y, .reg .u16 z",
        "cvt.s32.s8 s, x; cvt.u32.u16 t, z; mad.lo.s32 s, t, 1000, s; setp.eq.and.s32 p, s, 700127, y;");
  const Json report = report_of("--input z=3..700", 1);
  EXPECT_EQ(input_in(report["counterexample"], "x"), Json{127});
  EXPECT_EQ(input_in(report["counterexample"], "z"), Json{700});
  EXPECT_EQ(report_of("--input z=3..699", 0)["tried"], 256 * 2 * 697);
}

TEST_F(EquivFunctions, SamplesFindRareDifferences) {
  const std::string two = ".reg .u32 x, .reg .u32 y";
  const std::string large = "setp.gt.u32 q, x, 1000000; and.b32 t, x, 0x5000; setp.eq.and.u32 q, t, 0x1000, q;";
  const std::vector<std::pair<std::string, std::string>> rare = {
      {two, "setp.eq.u32 q, x, 0x12345678; setp.eq.and.u32 p, y, 0x9ABCDEF1, q;"},
      {two, large + "setp.eq.and.u32 p, x, y, q;"},
      {two, large + "add.u32 s, x, y; setp.eq.and.u32 p, s, 0x31415926, q;"},
      {two + ", .reg .u32 z",
       "sub.u32 s, x, 777777; sub.u32 t, y, 888888; sub.u32 u, z, 999999; lop3.b32 s, s, t, u, 0xFE; setp.eq.u32 p, s, "
       "0;"},
      {".reg .u64 x", "mov.b64 {s, t}, x; setp.eq.u32 q, s, 0xCAFEF00D; setp.eq.and.u32 p, t, 0x600DD00D, q;"},
      {".reg .f64 x, .reg .f32 y", "testp.infinite.f32 q, y; setp.eq.and.f64 p, x, 1234.5678, q;"}};
  for (const auto& [parameters, condition] : rare) {
    plant(parameters, condition);
    SCOPED_TRACE(condition);
    counterexample_of("--samples 300000");
  }
}

TEST_F(EquivFunctions, CounterexamplesAreShrunk) {
  plant(".reg .u32 x, .reg .u32 y, .reg .f32 z",
        "shr.u32 s, x, 3; setp.gt.u32 q, s, 999; setp.gt.and.f32 p, z, 5.3, q;");
  const Json found = counterexample_of();
  EXPECT_EQ(input_in(found, "x"), Json{8000});
  EXPECT_EQ(input_in(found, "y"), Json{0});
  EXPECT_EQ(input_in(found, "z"), Json{8});
}

TEST_F(EquivFunctions, UlpsAreCountedExactly) {
  write_pair(".func (.reg .f32 r) f(.reg .f32 x)", "mov.f32 r, x;", "mov.b32 s, x; add.u32 s, s, 3; mov.b32 r, s;");
  report_of("--input x=1..1.001 --ulps 2", 1);
  EXPECT_EQ(report_of("--input x=1..1.001 --ulps 3", 0)["most_ulps"], 3);
  // Three ulps at 1 are 3.58e-7.
  report_of("--input x=1..1.001 --atol 3.5e-7", 1);
  report_of("--input x=1..1.001 --atol 3.6e-7", 0);
  // No tolerance reaches infinity.
  report_of("--input x=0x7F7FFFFD --ulps 1000", 1);
  write_side("b.ptx", ".func (.reg .f32 r) f(.reg .f32 x)", "neg.f32 r, x;");
  report_of("--input x=0x00000002 --ulps 3", 1);
  report_of("--input x=0x00000002 --ulps 4", 0);
}

TEST_F(EquivFunctions, NansAgreeAndZerosDoNot) {
  write_pair(".func (.reg .f32 r) f(.reg .f32 x)", "mov.f32 r, x;", "add.rn.f32 r, x, 0.0;");
  EXPECT_EQ(counterexample_of()["inputs"]["x"]["bits"], Json{"0x80000000"});
  EXPECT_THAT(notes_in(report_of("--ignore-zero-sign --samples 1000", 0)), HasSubstr("NaNs with different bits"));
  report_of("--ulps 1 --samples 1000", 0);
  EXPECT_EQ(input_in(counterexample_of("--ignore-zero-sign --exact-nans"), "x"), Json{"nan"});
  report_of("--ignore-zero-sign --exact-nans --input x=finite --samples 1000", 0);
}

TEST_F(EquivFunctions, TypesComeFromTheCodeOrTheUser) {
  const std::string head = ".func (.param .b32 r) f(.param .b32 x, .param .b32 unused)";
  write_pair(head, "ld.param.b16 h, [x]; cvt.f32.f16 s, h; sqrt.rn.f32 t, s; st.param.b32 [r], t;",
             "ld.param.b16 h, [x]; cvt.f32.f16 s, h; sqrt.approx.f32 t, s; st.param.b32 [r], t;");
  const Json report = report_of("--ulps 2", 0);
  EXPECT_EQ(report["tried"], 65536);
  EXPECT_EQ(report["inputs"][0]["type"], "f16");
  EXPECT_THAT(notes_in(report_of("--ulps 2 --type r=u32", 1)), HasSubstr("the tolerance has no effect"));

  // The mangled name says that these are a signed char and a bool, which the caller extends.
  write_pair(".func (.param .b32 r) _Z1fab(.param .b32 x, .param .b32 y)",
             "ld.param.b32 s, [x]; ld.param.b32 t, [y]; add.u32 s, s, t; st.param.b32 [r], s;",
             "ld.param.s8 s, [x]; ld.param.b32 t, [y]; and.b32 t, t, 1; add.u32 s, s, t; st.param.b32 [r], s;");
  EXPECT_EQ(report_of("--function f", 0)["tried"], 512);
}

TEST_F(EquivFunctions, RegistersVectorsAndStructuresMayBeMixed) {
  write_side("a.ptx", ".func (.reg .v2 .u16 sum, .reg .pred odd) f(.reg .v2 .u16 x)",
             "add.u16 sum.x, x.x, x.y; mov.u16 sum.y, x.y; and.b16 h, x.x, 1; setp.ne.u16 odd, h, 0;");
  const std::string head = ".func (.reg .b32 sum, .reg .pred odd) g(.param .align 2 .b8 x[4])";
  const std::string start = "ld.param.u16 h, [x]; ld.param.u16 i, [x+2]; cvt.u32.u16 s, h; add.u16 h, h, i; ";
  write_side("b.ptx", head, start + "mov.b32 sum, {h, i}; and.b32 s, s, 1; setp.eq.u32 odd, s, 1;");
  EXPECT_EQ(report_of("--function f --function g --input x=0..99", 0)["tried"], 10000);
  write_side("b.ptx", head, start + "mov.b32 sum, {h, i}; and.b32 s, s, 5; setp.eq.u32 odd, s, 1;");
  const Json found = counterexample_of("--function f --function g");
  EXPECT_EQ(input_in(found, "x"), (Json{5, 0}));
  EXPECT_EQ(found["differences"][0]["name"], "odd");
}

TEST_F(EquivFunctions, PaddingIsNeitherVariedNorBlamed) {
  const std::string head = ".func (.param .align 4 .b8 r[12]) f(.param .align 4 .b8 x[8])";
  const std::string both = "ld.param.u8 s, [x]; ld.param.u8 t, [x+4]; st.param.b8 [r], s; st.param.b32 [r+4], t; ";
  write_pair(head, both + "st.param.b32 [r+8], 0;", both + "st.param.b32 [r+8], 0; st.param.b8 [r+1], 7;");
  const Json report = report_of("", 0);
  EXPECT_EQ(report["tried"], 65536);
  EXPECT_THAT(notes_in(report), HasSubstr("taken for padding"));
  // A member that is left out is no padding, even where it happens to hold the right value.
  write_side("b.ptx", head, both);
  EXPECT_EQ(counterexample_of()["b"]["depends_on"], "undefined");
}

TEST_F(EquivFunctions, PointersStandForWhatIsReadAndWritten) {
  const std::string head = ".func f(.param .b64 to, .param .align 8 .b8 from[16])";
  const std::string start = "ld.param.b64 v, [to]; ld.param.b64 w, [from+8]; add.u64 w, w, 6; ld.u16 h, [w]; ";
  write_pair(head, start + "shl.b16 h, h, 1; st.u16 [v+2], h;", start + "add.u16 h, h, h; st.u16 [v+2], h;");
  const Json report = report_of("", 0);
  EXPECT_EQ(report["tried"], 65536);
  EXPECT_EQ(report["equivalent"], true);
  write_side("b.ptx", head, start + "add.u16 h, h, h; st.u16 [v+2], h; setp.eq.u16 p, h, 80; @p st.u8 [v+7], 0;");
  EXPECT_EQ(input_in(counterexample_of(), "from.8.6"), Json{40});
}

TEST_F(EquivFunctions, IndexedPointersAreBoundsChecked) {
  const std::string head = ".func (.reg .f32 r) f(.reg .u64 table, .reg .u8 n)";
  const std::string load = "mad.wide.u32 v, s, 4, table; ld.f32 r, [v];";
  write_pair(head, "cvt.u32.u8 s, n; and.b32 s, s, 7; " + load, "cvt.u32.u8 s, n; " + load);
  EXPECT_THAT(notes_in(report_of("--input n=0..7 --samples 2000", 0)), HasSubstr("which is a guess"));
  const Json found = counterexample_of("--type 'table=f32[8]'");
  EXPECT_EQ(input_in(found, "n"), Json{8});
  EXPECT_EQ(found["b"]["fault"]["kind"], "out of bounds");
}

TEST_F(EquivFunctions, AFaultOrAHangOnOneSideIsADifference) {
  const std::string head = ".func (.reg .u16 r) f(.reg .u16 x)";
  const std::string start = "mov.u16 r, x; setp.eq.u16 p, x, 40000; ";
  write_pair(head, start, start + "@p trap;");
  EXPECT_EQ(input_in(counterexample_of(), "x"), Json{40000});
  write_side("b.ptx", head, start + "again: @p bra again;");
  EXPECT_EQ(counterexample_of("--max-steps 1000")["b"]["fault"]["kind"], "step limit");
  write_side("a.ptx", head, start + "@p trap;");
  const Json report = report_of("--max-steps 1000", 0);
  EXPECT_EQ(report["failed_on_both"], 1);
  EXPECT_EQ(report["tried"], 65536);
  EXPECT_EQ(report["equivalent"], false);
  expect_failure("ptxrun equiv a.ptx b.ptx --max-steps 1000 --input x=40000", 2, "nothing could be compared");
}

TEST_F(EquivFunctions, ASlowSideIsNoHang) {
  write_pair(".func (.reg .u32 r) f(.reg .u32 x)", "mov.u32 r, x;",
             "mov.u32 r, 0; again: add.u32 r, r, 1; setp.lt.u32 p, r, x; @p bra again;");
  report_of("--input x=500000", 0);
}

TEST_F(EquivFunctions, UndefinedResultsAreNeitherProofNorBlame) {
  const std::string head = ".func (.reg .u32 r) f(.reg .u8 x, .reg .u8 y)";
  const std::string start = "cvt.u32.u8 s, x; cvt.u32.u8 t, y; ";
  // For a divisor of zero, the interpreter's results differ, and often survive another choice.
  write_pair(head, start + "rem.u32 r, s, t; rem.u32 r, r, 3;",
             start +
                 "div.u32 u, s, t; mul.lo.u32 r, u, t; sub.u32 r, s, r; setp.eq.u32 p, t, 0; @p add.u32 r, u, 1; "
                 "rem.u32 r, r, 3;");
  const Json report = report_of("", 0);
  EXPECT_EQ(report["undefined"], true);
  EXPECT_EQ(report["equivalent"], false);
  EXPECT_EQ(report_of("--input y=1..", 0)["equivalent"], true);

  write_pair(head, start + "div.u32 r, s, t;", start + "div.u32 r, s, t; setp.eq.u32 p, t, 0; @p mov.u32 r, 0;");
  const Json found = counterexample_of();
  EXPECT_EQ(found["a"]["depends_on"], "undefined");
  EXPECT_FALSE(found["b"].contains("depends_on"));
  // All ones is what the GPU gives.
  write_side("b.ptx", head, start + "div.u32 r, s, t; setp.eq.u32 p, t, 0; @p mov.u32 r, -1;");
  EXPECT_THAT(notes_in(report_of("", 0)), HasSubstr("r is undefined or subject to a race in A,"));
  EXPECT_EQ(report_of("--no-variations", 0)["equivalent"], true);

  write_pair(head, "mov.u32 r, u;", "mov.u32 r, u;");
  expect_failure("ptxrun equiv a.ptx b.ptx", 2, "nothing could be compared");
}

TEST_F(EquivFunctions, CollectivesGetAValueForEachLane) {
  const std::string head = ".func (.reg .u32 r) f(.reg .u32 x)";
  const auto butterfly = [](std::initializer_list<int> distances) {
    std::string body = "mov.u32 r, x; ";
    for (const int each : distances)
      body += "shfl.sync.bfly.b32 s, r, " + std::to_string(each) + ", 31, -1; max.u32 r, r, s; ";
    return body;
  };
  write_pair(head, "redux.sync.max.u32 r, x, -1;", butterfly({16, 8, 4, 2, 1}));
  EXPECT_EQ(report_of("--samples 100", 0)["inputs"][0]["count"], 32);
  write_side("b.ptx", head, butterfly({8, 4, 2, 1}));
  const auto lanes = input_in(counterexample_of("--samples 100"), "x").get<std::vector<int>>();
  EXPECT_EQ(std::ranges::count(lanes, 0), 31);
  EXPECT_EQ(std::ranges::count(lanes, 1), 1);
}

TEST_F(EquivFunctions, GlobalsAndPrintedTextAreResults) {
  const std::string head = ".global .u32 total = 5;\n.func f(.reg .u8 x)";
  write_pair(head, "cvt.u32.u8 s, x; red.global.add.u32 [total], s;",
             "cvt.u32.u8 s, x; add.u32 s, s, 5; st.global.u32 [total], s;");
  EXPECT_EQ(report_of("", 0)["tried"], 256);
  write_side("b.ptx", head, "cvt.u32.u8 s, x; red.global.or.b32 [total], s;");
  EXPECT_EQ(counterexample_of()["a"]["results"]["total"]["values"], Json{6});
  report_of("--ignore total", 0);

  const std::string printing =
      ".extern .func (.param .b32 n) vprintf(.param .b64 text, .param .b64 values);\n"
      ".global .b8 word[3] = {104, 105, 0};\n.func f(.reg .u32 x)";
  write_pair(printing, "",
             "setp.eq.u32 p, x, 77; cvta.global.u64 v, word; mov.u64 w, 0; @p call (s), vprintf, (v, w);");
  EXPECT_EQ(counterexample_of()["b"]["printed"], "hi");
}

// Short integers take a vectorized path in the interpreter, and 64-bit ones the soft-float.
TEST_F(EquivFunctions, IntegersOfAnyWidthConvertAlike) {
  for (const std::string from : {"s8", "u8", "s16", "u16", "s32", "u32"}) {
    // Only the conversion to bf16 refuses a wider register.
    const std::string direct = fmt::format(
        ".reg .{0} n; cvt.{0}.u32 n, x; cvt.rn.f32.{0} single, x; cvt.rn.f16.{0} half, x; cvt.rn.bf16.{0} brain, n;",
        from);
    write_pair(
        ".func (.reg .b32 single, .reg .b16 half, .reg .b16 brain) f(.reg .b32 x)", direct,
        fmt::format("cvt.s64.{} v, x; cvt.rn.f32.s64 single, v; cvt.rn.f16.s64 half, v; cvt.rn.bf16.s64 brain, v;",
                    from));
    report_of("--samples 200000", 0);
  }
}

TEST_F(EquivFunctions, TheCommandKeepsAwkwardNamesAsText) {
  plant(".reg .u8 x$1", "cvt.u32.u8 s, x$1; setp.eq.u32 p, s, 9;");
  write("it's $(touch ran).ptx", read("b.ptx"));
  counterexample_of("--gpu b200 --no-contraction", R"(a.ptx "it's \$(touch ran).ptx")");
  EXPECT_FALSE(exists(path_of("ran")));
  expect_failure("cat b.ptx | ptxrun equiv a.ptx /dev/stdin", 1, "x$1 = 9");
}

TEST_F(EquivFunctions, MistakesAreExplained) {
  write_pair(".func (.reg .u32 r) f(.reg .u32 x)", "mov.u32 r, x;", "mov.u32 r, x;");
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"a.ptx", "give a second file"},
      {"a.ptx b.ptx a.ptx", "give A and B"},
      {"a.ptx b.ptx --function g", "a.ptx: there is no function 'g'"},
      {"a.ptx b.ptx --function f --function f --function f", "once for both sides"},
      {"a.ptx b.ptx --arg u32:1", "use --input"},
      {"a.ptx b.ptx --input y=1", "which is none of: x"},
      {"a.ptx b.ptx --input x", "takes NAME=VALUES"},
      {"a.ptx b.ptx --input x=9..1", "the range is empty"},
      {"a.ptx b.ptx --input x=1.5", "not a value of type u32"},
      {"a.ptx b.ptx --input x=1,2", "takes 1 values"},
      {"a.ptx b.ptx --type x=f64", "does not fit the 4 bytes"},
      {"a.ptx b.ptx --ignore x", "which is none of: r"},
      {"a.ptx b.ptx --atol nan", "takes a number"}};
  for (const auto& [words, message] : mistakes) expect_failure("ptxrun equiv " + words, 2, message);
  const std::vector<std::pair<std::string, std::string>> signatures = {
      {"(.reg .u32 r) f(.reg .u64 x)", "x, which is .u32 in A and .u64 in B"},
      {"(.reg .f32 r) f(.reg .u32 x)", "r, which is .u32 in A and .f32 in B"},
      {"(.reg .u32 r) f(.reg .u32 x, .reg .u32 y)", "the number of parameters"},
      {"f(.reg .u32 x)", "the number of results"}};
  for (const auto& [signature, message] : signatures) {
    write_side("b.ptx", ".func " + signature, "");
    expect_failure("ptxrun equiv a.ptx b.ptx", 2, "the signatures differ in " + message);
  }
}

TEST_F(EquivFunctions, SourceGivesTypesAndTakesFlagsForOneSide) {
  if (run("command -v nvcc").status != 0) GTEST_SKIP() << "there is no nvcc";
  write("f.cu", "__device__ float f(signed char a, const short& b, bool c) { return c ? a / float(b) : BY; }\n");
  const std::string flags = "--function f -DBY=2 --nvcc-flag-b --use_fast_math --input arg1=1..100";
  EXPECT_EQ(report_of(flags + " --ulps 2", 0, "f.cu")["tried"], 256 * 100 * 2);
  EXPECT_EQ(input_in(counterexample_of(flags, "f.cu"), "arg2"), Json{1});
}

}  // namespace
}  // namespace ptxrun::testing
