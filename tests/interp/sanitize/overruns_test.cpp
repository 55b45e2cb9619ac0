// Accesses that leave the variable that their address came from.
#include <fmt/format.h>

#include "tests/common/reports.h"

namespace ptxrun::testing {
namespace {

/// `a` is followed by `b`, and each has an address in r2 and r3.
const std::string kTwoArrays =
    ".shared .align 64 .b8 a[64]; .shared .align 16 .b8 b[64]; mov.u32 r2, a; mov.u32 r3, b;";
const std::string kFromAToB =
    "offset 64 of shared variable 'a' .64 bytes., which reaches offset 0 of shared variable 'b'";
const std::string kStoreAt =
    ".func put(.param .b64 to, .param .b64 offset) { .reg .b64 x, y; ld.param.b64 x, [to];"
    "ld.param.b64 y, [offset]; add.u64 x, x, y; st.u32 [x], 0; }";
/// Arrays at offsets 0 and 16, whose generic addresses are in d0 and d1.
const std::string kDepot =
    ".local .align 8 .b8 __local_depot0[32]; .reg .b64 %SP, %SPL; mov.u64 %SPL, __local_depot0;"
    "cvta.local.u64 %SP, %SPL; add.u64 d0, %SP, 0; add.u64 d1, %SP, 16;";

std::string call_of_put(std::string_view to, std::string_view offset) {
  return fmt::format("{{ .param .b64 x, y; st.param.b64 [x], {}; st.param.b64 [y], {}; call put, (x, y); }}", to,
                     offset);
}

const std::vector<Twins> kOverrunTwins = {
    {"constant_offset", "write of 4 bytes at " + kFromAToB, kTwoArrays + "st.shared.u32 [a+<<64~60>>], t;"},
    {"subscript", kFromAToB,
     ".shared .u32 a[16], b[16]; add.u32 r0, t, <<16~15>>; st.shared.u32 a[r0], t; st.shared.u32 b[0], t;"},
    {"last_lane", kFromAToB + ".*thread .31,0,0",
     kTwoArrays + "mad.lo.u32 r0, t, 2, r2; st.shared.u16 [r0+<<2~0>>], t;", 32},
    {"backward", "read of 4 bytes at offset -4 of shared variable 'b'.*offset 60 of shared variable 'a'",
     kTwoArrays + "sub.u32 r0, r3, <<4~0>>; ld.shared.u32 r0, [r0];"},
    {"base_outside", kFromAToB,
     kTwoArrays + "add.u32 r0, r2, 100; add.u32 r0, r0, t; st.shared.u32 [r0+<<-36~-40>>], t;"},
    {"atomic", "atomic update of 4 bytes at " + kFromAToB, kTwoArrays + "red.shared.add.u32 [r2+<<64~60>>], 1;"},
    {"generic_and_back", kFromAToB,
     kTwoArrays + "cvt.u64.u32 d0, r2; cvta.shared.u64 d0, d0; add.u64 d0, d0, <<64~60>>; cvta.to.shared.u64 d0, d0;"
                  "cvt.u32.u64 r0, d0; st.shared.u32 [r0], t;"},
    {"swizzle", kFromAToB,
     kTwoArrays + "shr.u32 r0, r2, 3; and.b32 r0, r0, 0x30; xor.b32 r0, r2, r0; or.b32 r0, r0, 4; st.shared.u32 "
                  "[r0+<<60~56>>], t;"},
    {"aligned_up", kFromAToB,
     kTwoArrays + "add.u32 r0, r2, <<49~48>>; add.u32 r0, r0, 15; and.b32 r0, r0, -16; st.shared.u32 [r0], t;"},
    {"selected", kFromAToB + ".*thread .1,0,0",
     kTwoArrays +
         "setp.eq.u32 p, t, 1; selp.b32 r0, r2, r3, p; mad.lo.u32 r0, t, <<64~60>>, r0; st.shared.u32 [r0], t;",
     2},
    {"reused_register", kFromAToB,
     kTwoArrays + "mov.u32 r0, b; st.shared.u32 [r0], t; mov.u32 r0, a; ld.shared.u32 r0, [r0+<<64~60>>];"},
    {"register_reused_for_a_number", kFromAToB,
     kTwoArrays + "st.shared.u32 [a], r3; mov.u32 r0, a; <<~ld.shared.u32 r0, [r0]; sub.u32 r0, r0, 64;>> "
                  "st.shared.u32 [r0+64], t;"},
    {"distance_between_arrays", kFromAToB,
     kTwoArrays + "<<mov.u32 r0, 64~sub.u32 r0, r3, r2>>; add.u32 r0, r2, r0; st.shared.u32 [r0], t;"},
    {"distance_by_negation", kFromAToB,
     kTwoArrays +
         "<<mov.u32 r0, 63~xor.b32 r0, r2, -1; add.u32 r0, r0, r3>>; add.u32 r0, r2, r0; st.shared.u32 [r0+1], t;"},
    {"distance_through_memory", kFromAToB,
     kTwoArrays + "<<mov.u32 r0, 64~sub.u32 r0, r3, r2>>; st.global.u32 [out], r0; ld.global.u32 r0, [out];"
                  "add.u32 r0, r2, r0; st.shared.u32 [r0], t;"},
    {"distance_from_a_loaded_address", kFromAToB,
     kTwoArrays + "st.global.v2.u32 [out], {r2, r3}; ld.global.v2.u32 {r0, r1}, [out];"
                  "<<add.u32 r0, r2, 64~sub.u32 r0, r2, r0; add.u32 r0, r0, r1>>; st.shared.u32 [r0], t;"},
    {"toggle", kFromAToB,
     kTwoArrays + "<<mov.u32 r0, 64~xor.b32 r0, r2, r3>>; xor.b32 r0, r2, r0; st.shared.u32 [r0], t;"},
    {"index_from_a_distance", kFromAToB,
     kTwoArrays + "add.u32 r0, r3, <<64~60>>; sub.u32 r0, r0, r3; add.u32 r0, r2, r0; st.shared.u32 [r0], t;"},
    {"shuffled_halves", kFromAToB + ".*thread .1,0,0",
     kTwoArrays + "setp.eq.u32 p, t, 0; selp.b32 r0, r2, r3, p; cvt.u64.u32 d0, r0; cvta.shared.u64 d0, d0; mov.b64 "
                  "{r0, r1}, d0;"
                  "shfl.sync.bfly.b32 r2, r0, 1, 31, 3; shfl.sync.bfly.b32 r3, r1, 1, 31, 3; mov.b64 d0, {r2, r3};"
                  "mad.wide.u32 d0, t, <<64~60>>, d0; st.u32 [d0], t;",
     2},
    {"mapped", kFromAToB, kTwoArrays + "mapa.shared::cluster.u32 r0, r2, 0; st.shared::cluster.u32 [r0+<<64~60>>], t;"},
    {"matrix_row", "read of 16 bytes at " + kFromAToB,
     kTwoArrays +
         "rem.u32 r0, t, <<5~4>>; mad.lo.u32 r0, r0, 16, r2; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r1}, [r0];",
     32},
    {"copy", "write of 16 bytes at " + kFromAToB,
     kTwoArrays + "cp.async.ca.shared.global [r2+<<64~48>>], [out], 16; cp.async.wait_all;"},
    {"bulk_copy", "read of 32 bytes at offset 48 of shared variable 'a'.*offset 0 of shared variable 'b'",
     kTwoArrays +
         "st.shared.v4.u32 [a+32], {t, t, t, t}; st.shared.v4.u32 [a+48], {t, t, t, t}; st.shared.v4.u32 [b], {t, t, "
         "t, t}; fence.proxy.async; cp.async.bulk.global.shared::cta.bulk_group [out], [r2+<<48~32>>], 32;"
         "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"},
    {"mbarrier", kFromAToB, kTwoArrays + "mbarrier.init.shared.b64 [r2+<<64~56>>], 1;"},

    {"widened_load", "read of 16 bytes at offset 0 of shared variable 'a' .12 bytes.",
     ".shared .align 16 .b8 a[12]; .shared .u32 b; st.shared.u32 [b], 1; st.shared.u32 [a+8], 1;"
     "ld.shared.v4.u32 {r0, r1, r2, r3}, [a]; st.global.u32 [out], <<r3~r2>>;"},
    {"wide_store", "write of 8 bytes at offset 8 of shared variable 'a' .12 bytes.",
     ".shared .align 16 .b8 a[12]; .shared .u32 b; st.shared.u32 [b], 1; st.shared.v2.u32 [a+<<8~0>>], {t, t};"},
    {"word_around_a_byte", "offset 8 of shared variable 'a' .6 bytes.",
     ".shared .align 4 .b8 a[6]; .shared .b8 b[8]; st.shared.u8 [b], 1; mov.u32 r0, a; add.u32 r0, r0, <<8~5>>;"
     "and.b32 r0, r0, -4; red.shared.or.b32 [r0], 0x100;"},

    {"constant",
     "offset 8 of constant variable 'table' .8 bytes., which reaches offset 0 of constant variable 'ns::other'",
     "mov.u64 d0, table; cvta.const.u64 d0, d0; ld.u32 r0, [d0+<<8~4>>];", 1,
     ".const .u32 table[2]; .const .u32 _ZN2ns5otherE[2];"},
    {"local", "offset 8 of local variable 'x' .8 bytes., which reaches offset 0 of local variable 'y'",
     ".local .u32 x[2], y[2]; mov.u64 d0, x; st.local.u32 [d0+<<8~4>>], t;"},
    {"frame_of_the_caller", "offset 16 of local variable 'own'.*offset 0 of local variable 'callers'",
     ".local .u32 callers[4]; call f;", 1, ".func f() { .local .u32 own[4]; st.local.u32 [own+<<16~12>>], 0; }"},
    {"same_array_of_the_caller", "offset 16 of local variable 'own'", "call f, (1);", 1,
     ".func f(.reg .b32 n) { .local .u32 own[4]; .reg .pred p; setp.eq.u32 p, n, 0; @p st.local.u32 [own+<<16~12>>], "
     "0; @!p call f, (0); }"},
    {"array_of_an_outer_recursion", "offset 16 of local variable 'own'",
     ".local .u32 x[4]; mov.u64 d0, x; call f, (d0, 1);", 1,
     ".func f(.reg .b64 outer, .reg .b32 n) { .local .u32 own[4]; .reg .pred p; .reg .b64 d; setp.eq.u32 p, n, 0;"
     "@p st.local.u32 [outer+<<16~12>>], 0; mov.u64 d, own; @!p call f, (d, 0); }"},
    {"alloca", "offset 16 of memory from alloca .16 bytes.",
     "mov.u64 d0, 16; alloca.u64 d1, d0; alloca.u64 d0, d0; st.local.u32 [d1], t; st.local.u32 [d0+<<16~12>>], t;"},
    {"depot",
     "offset 16 of the local variable at __local_depot0.0 .at most 16 bytes., which reaches offset 0 of .*depot0.16",
     kDepot + "st.u32 [%SP+20], t; st.u32 [d1+12], t; st.u32 [d0+<<16~12>>], t;"},

    {"argument", kFromAToB,
     kTwoArrays + "cvta.shared.u64 d0, a; cvta.shared.u64 d1, b;" + call_of_put("d1", "0") + call_of_put("out", "64") +
         call_of_put("d0", "<<64~60>>"),
     1, kStoreAt},
    {"result_of_indirect_call", kFromAToB,
     ".shared .u32 after; st.shared.u32 [after], 0; mov.u64 d0, second; T: .callprototype (.reg .b32 _) _ (); call "
     "(r0), d0, T; st.shared.u32 [r0], t;"
     "mov.u64 d0, first; call (r0), d0, T; st.shared.u32 [r0+<<64~60>>], t;",
     1,
     ".shared .align 4 .b8 a[64], b[64]; .func (.reg .b32 y) first() { mov.u32 y, a; } .func (.reg .b32 y) second() { "
     "mov.u32 y, b; }"},
    {"array_of_pointers", kFromAToB,
     kTwoArrays + ".local .align 16 .u64 both[2]; cvta.shared.u64 d0, a; cvta.shared.u64 d1, b; st.local.v2.u64 "
                  "[both], {d1, d0};"
                  "ld.local.u64 d2, [both]; st.u32 [d2], t; ld.local.u64 d2, [both+8]; st.u32 [d2+<<64~60>>], t;"},
    {"pointer_in_shared_memory", kFromAToB + ".*thread .32,0,0",
     kTwoArrays + "setp.eq.u32 p, t, 0; cvta.shared.u64 d0, a; @p st.shared.u64 [b+8], d0; bar.sync 0;"
                  "setp.eq.u32 p, t, 32; ld.shared.u64 d1, [b+8]; @p st.u32 [d1+<<64~60>>], t;",
     33},
    {"pointer_overwritten_in_halves", kFromAToB,
     kTwoArrays + ".local .u64 kept; cvta.shared.u64 d0, a; st.local.u64 [kept], d0; add.u32 r0, r3, 4;"
                  "<<~st.local.u32 [kept], r0;>> ld.local.u64 d0, [kept]; st.u32 [d0+<<64~0>>], t;"},
};

class Overrun : public ::testing::TestWithParam<Twins> {};
TEST_P(Overrun, IsReportedAndItsTwinIsNot) { GetParam().check(); }
INSTANTIATE_TEST_SUITE_P(, Overrun, ::testing::ValuesIn(kOverrunTwins), Twins::name_of);

std::vector<std::string> overruns_of(const Launch& launch) {
  std::vector<std::string> messages;
  for (const sanitize::Report& report : reports_of(launch)) {
    if (report.kind == sanitize::Kind::kOutOfBounds) messages.push_back(report.message);
  }
  return messages;
}

TEST(Overruns, TakeAllDynamicSharedMemoryAsOneArray) {
  Launch launch =
      launch_of(kernel_with(".shared .align 16 .b8 fixed[16]; st.shared.u32 [fixed], t; st.shared.u32 [one+60], t;"
                            "st.shared.u32 [two+60], t; st.shared.u32 [two+-4], t;",
                            ".extern .shared .align 4 .b8 one[]; .extern .shared .align 4 .b8 two[];"));
  launch.shared_bytes = 64;
  EXPECT_THAT(overruns_of(launch),
              ::testing::ElementsAre("write of 4 bytes at offset -4 of dynamic shared memory (64 bytes), which "
                                     "reaches offset 12 of shared variable 'fixed'"));
}

TEST(Overruns, AreFoundInKernelParameters) {
  Launch launch = launch_of(std::string(kHeader) +
                            ".entry k(.param .u64 k_param_0, .param .u32 k_param_1) { .reg .b64 d; .reg .b32 r;"
                            "mov.b64 d, k_param_0; ld.param.u32 r, [d+4]; ld.param.u32 r, [d+8]; }");
  add_argument(launch, "u32:1", {});
  EXPECT_THAT(overruns_of(launch),
              ::testing::ElementsAre("read of 4 bytes at offset 8 of parameter 'param_0' (8 bytes), which "
                                     "reaches offset 0 of parameter 'param_1'"));
}

/// A variable in DWARF: its letter, its size, and the constants that its location adds to the depot's address.
struct Described {
  char name;
  int size;
  std::vector<int> offsets;
};

/// Stores to the last word of the depot's first array, in d0, and of its second, in d1; then to the word after the
/// first.
Launch with_debug_information(const std::vector<Described>& variables, int version = 2) {
  std::string text = kernel_with(kDepot + "st.u32 [d0+12], t; st.b32 [d1+12], t; st.s32 [d0+16], t;");
  text.replace(text.find("sm_90"), 5, "sm_90, debug");
  // A unit with children; a variable with a name, a type and a location; a base type with a size.
  text += ".section .debug_abbrev { .b8 1,17,1,0,0, 2,52,0,3,8,73,19,2,10,0,0, 3,36,0,11,11,0,0, 0 }";
  std::string entries;
  size_t end = 12;
  for (const auto& [name, size, offsets] : variables) {
    entries += fmt::format(".b8 3, {}, 2, {}, 0 .b32 {} .b8 {}, 3 .b64 __local_depot0 ", size, int{name}, end,
                           9 + 2 * offsets.size());
    for (const int offset : offsets) entries += fmt::format(".b8 35, {} ", offset);
    end += 19 + 2 * offsets.size();
  }
  return launch_of(text + fmt::format(".section .debug_info {{ .b32 {} .b16 {} .b32 .debug_abbrev .b8 8, 1 {} .b8 0 }}",
                                      end - 3, version, entries));
}

TEST(Overruns, TakeNamesAndSizesFromDebugInformation) {
  EXPECT_THAT(overruns_of(with_debug_information({{'v', 12, {0}}, {'w', 16, {16}}})),
              ::testing::ElementsAre("write of 4 bytes at offset 12 of local variable 'v' (12 bytes)",
                                     "write of 4 bytes at offset 16 of local variable 'v' (12 bytes), which reaches "
                                     "offset 0 of local variable 'w'"));
}

TEST(Overruns, EndAnUnnamedVariableAtTheNextThatIsDescribed) {
  EXPECT_THAT(
      overruns_of(with_debug_information({{'w', 4, {28}}})),
      ::testing::Contains(::testing::ContainsRegex("offset 12 of .*depot0.16 .at most 12 bytes.*local variable 'w'")));
}

TEST(Overruns, DistrustDebugInformationThatMayNotGiveTheWholeSize) {
  for (const Launch& launch : {
           with_debug_information({{'v', 4, {0}}}),
           with_debug_information({{'v', 200, {0}}}),
           with_debug_information({{'v', 12, {0}}}, 99),
           // Clang describes structured bindings so.
           with_debug_information({{'a', 12, {}}, {'b', 4, {12}}, {'c', 12, {16}}, {'d', 2, {16, 12}}}),
       })
    EXPECT_THAT(overruns_of(launch),
                ::testing::ElementsAre(::testing::ContainsRegex("offset 16 of .*at most 16 bytes")));
}

}  // namespace
}  // namespace ptxrun::testing
