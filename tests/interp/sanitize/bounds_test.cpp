// What counts as an access at the end of an allocation.
#include <gmock/gmock.h>

#include "interp/sanitize/sanitizer.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// `out` has the bytes 1 to 14, so its last vector and its last word are partial. Returns r3, or nothing for a fault.
std::optional<uint32_t> result_at_the_end(const std::string& body) {
  const Launch launch = launch_of(kernel_with(".reg .b16 h<2>; mov.u32 r3, 0;" + body + "st.u32 [out], r3;"), 1, 1,
                                  "out=u8[14]:1,2,3,4,5,6,7,8,9,10,11,12,13,14");
  const Outcome outcome = Interpreter().run(launch);
  sanitize::Sanitizer sanitizer;
  const Outcome observed = Interpreter({.observers = sanitizer.observers()}).run(launch);
  EXPECT_EQ(observed.buffers, outcome.buffers) << body;
  if (!outcome.finished()) {
    EXPECT_THAT(outcome.message, HasSubstr("out of bounds")) << body;
    return std::nullopt;
  }
  EXPECT_TRUE(sanitizer.reports.all().empty()) << body;
  return load_as<uint32_t>(outcome.buffers.at(0).data());
}

TEST(PartialAccess, IsNoAccessIfItsBytesAreUnused) {
  for (const auto& [body, result] : std::vector<std::pair<std::string, uint32_t>>{
           {"ld.v4.u32 {r0, r1, r3, r2}, [out];", 0x0C0B0A09},
           {"ld.v4.u32 {_, _, _, r0}, [out]; and.b32 r3, r0, 0xFF00;", 0x0E00},
           {"ld.u32 r0, [out+12]; mov.b32 {h0, h1}, r0; cvt.u32.u16 r3, h0;", 0x0E0D},
           {"ld.u32 r0, [out+12]; bfe.u32 r3, r0, 8, 8;", 14},
           {"ld.u32 r0, [out+12]; prmt.b32 r3, r0, 0, 0x4401;", 0x0D0E},
           {"ld.u32 r0, [out+12]; shl.b32 r3, r0, 16;", 0x0E0D0000},
           {"ld.u64 d0, [out+8]; shr.u64 d1, d0, 16; cvt.u32.u64 r3, d1;", 0x0E0D0C0B},
           {"add.u64 d0, out, 13; and.b64 d1, d0, -4; ld.u32 r0, [d1]; cvt.u32.u64 r1, d0; shl.b32 r1, r1, 3;"
            "and.b32 r1, r1, 24; shr.u32 r0, r0, r1; and.b32 r3, r0, 255;",
            14},
       })
    EXPECT_EQ(result_at_the_end(body), result) << body;
}

TEST(PartialAccess, IsNoAccessIfItsBytesAreWrittenBackUnchanged) {
  for (const auto& [update, result] : std::vector<std::pair<std::string, uint32_t>>{
           {"red.or.b32 [out+12], 0x1000;", 0x1E0D},
           {"red.and.b32 [out+12], 0xFFFF00FF;", 0x0D},
           {"ld.u32 r0, [out+12]; xor.b32 r1, r0, 1; atom.cas.b32 r2, [out+12], r0, r1;", 0x0E0C},
           {"add.u64 d0, out, 13; and.b64 d1, d0, -4; red.add.u32 [d1], 0x100;", 0x0F0D},
       })
    EXPECT_EQ(result_at_the_end(update + "ld.u16 r3, [out+12];"), result) << update;
}

TEST(PartialAccess, IsOtherwiseAFault) {
  for (const char* body : {
           "ld.v4.u32 {r0, r1, r2, r3}, [out];",
           "ld.u32 r3, [out+12];",
           "ld.u32 r0, [out+12];",
           "ld.u32 r0, [out+12]; shr.u32 r3, r0, 9;",
           "ld.u32 r0, [out+12]; bfe.s32 r3, r0, 9, 8;",
           "ld.u32 r0, [out+12]; setp.eq.u32 p, r0, 0; @p trap;",
           "add.u64 d0, out, 14; and.b64 d1, d0, -4; ld.u32 r0, [d1]; shr.u32 r3, r0, t;",
           "st.u32 [out+12], 0;",
           "red.or.b32 [out+12], 0x10000;",
           "red.add.u32 [out+12], 1;",
           "atom.exch.b32 r0, [out+12], 1;",
           "atom.cas.b32 r0, [out+12], 0, 1;",
           "ld.u32 r0, [out+12]; xor.b32 r1, r0, 0x10000; atom.cas.b32 r2, [out+12], r0, r1;",
           "add.u64 d0, out, 13; and.b64 d1, d0, -4; red.add.u32 [d1], 0xFF00;",
       })
    EXPECT_EQ(result_at_the_end(body), std::nullopt) << body;
}

TEST(PartialAccess, InOneLaneLeavesTheOthersInOrder) {
  const Outcome outcome = Interpreter().run(
      launch_of(kernel_with("and.b32 r0, t, 1; mad.wide.u32 d0, r0, 4, out; shr.u32 r1, t, 1; shl.b32 r1, 1, r1;"
                            "and.b32 r1, r1, 255; red.xor.b32 [d0], r1;"),
                32, 3, "out=u8[5]"));
  ASSERT_TRUE(outcome.finished()) << outcome.message;
  EXPECT_EQ(as_text(outcome.buffers.at(0)), std::string_view("\xFF\0\0\0\xFF", 5));
}

TEST(WidenedLoads, RaceOnlyInTheBytesThatAreUsed) {
  for (const int offset : {8, 12}) {
    sanitize::Sanitizer sanitizer;
    Interpreter({.observers = sanitizer.observers()})
        .run(launch_of(kernel_with("setp.eq.u32 p, t, 32; @p st.u32 [out+" + std::to_string(offset) +
                                   "], 7; setp.eq.u32 p, t, 0; @p ld.v4.u32 {r0, r1, r2, r3}, [out];"
                                   "add.u32 r0, r0, r2; @p st.u32 [out+16], r0;"),
                       64, 1, "out=u32[8]"));
    EXPECT_EQ(sanitizer.reports.all().size(), offset == 8 ? 1 : 0);
  }
}

Outcome reverse_in_shared_memory(uint32_t first_address, uint32_t shared_bytes) {
  Launch launch = launch_of(kernel_with("mad.lo.u32 r0, t, 4, " + std::to_string(first_address) +
                                        "; st.shared.u32 [r0], t; bar.sync 0; xor.b32 r0, r0, 12;"
                                        "ld.shared.u32 r1, [r0]; mad.wide.u32 d0, t, 4, out; st.u32 [d0], r1;"),
                            4);
  launch.shared_bytes = shared_bytes;
  return Interpreter().run(launch);
}

TEST(SharedMemoryWithNoVariable, CountsFromZeroOrFromItsTrueStart) {
  for (const uint32_t first_address : {0, 1024}) {
    EXPECT_THAT(words_of(reverse_in_shared_memory(first_address, 16).buffers.at(0)), ElementsAre(3, 2, 1, 0));
    EXPECT_THAT(reverse_in_shared_memory(first_address, 12).message, HasSubstr("offset 12 of the block's shared"));
  }
}

}  // namespace
}  // namespace ptxrun::testing
