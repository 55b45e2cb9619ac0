// The recordings in corpus/compilers and corpus/forms hold what the releases do. These tests hold the manual's side.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "interp/isa/compilers.h"
#include "interp/launch/case.h"
#include "support/files.h"
#include "support/text.h"
#include "tests/common/kernels.h"
#include "tests/common/schedules.h"

namespace ptxrun::testing {
namespace {

using isa::CompilerRelease;
using isa::Departure;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

InterpreterOptions by_the_manual(ops::Options way = {}) {
  way.profile.compiler.mended = isa::kEveryDeparture;
  return {way};
}

std::vector<Departure> kinds_in(const Outcome& outcome) {
  std::vector<Departure> kinds(outcome.departures.size());
  std::ranges::transform(outcome.departures, kinds.begin(), &DepartureNote::departure);
  return kinds;
}

Launch every_departure() { return prepare(read_case(PTXRUN_SOURCE_DIR "/corpus/compilers/release_13_0.toml")); }

TEST(Departures, GiveWayToTheManual) {
  for (const ops::Options& way : every_way_to_run()) {
    const Outcome outcome = Interpreter(by_the_manual(way)).run(every_departure());
    EXPECT_THAT(words_of(outcome.buffers.at(1)),
                ElementsAre(0x0004'bbbb, 0xaaaa'bb00, 0xaaaa'bbff, 0xffff'ffff, 0x8000'0001, 0xffff'ffff, 0xffff'ffff,
                            0xf, 0xffff'ffff, 0, 0x7fff'e000, 0, 0x3ff0'0000));
    EXPECT_THAT(outcome.departures, IsEmpty());
  }
}

TEST(Departures, AreEachNotedAndMendedAlone) {
  const Launch launch = every_departure();
  const Outcome all = Interpreter(modeling(CompilerRelease{13, 0})).run(launch);
  const std::vector<uint32_t> manual = words_of(Interpreter(by_the_manual()).run(launch).buffers.at(1));
  // The kernel's results are in the order of the table, whose last entry needs a later GPU.
  ASSERT_EQ(all.departures.size(), isa::all_departures().size() - 1);
  for (size_t i = 0; i < manual.size(); ++i) {
    const Departure departure = isa::all_departures()[i].departure;
    EXPECT_THAT(kinds_in(all), ::testing::Contains(departure));
    InterpreterOptions options = modeling(CompilerRelease{13, 0});
    options.lowering.profile.compiler.mended = isa::bit_of(departure);
    std::vector<uint32_t> expected = words_of(all.buffers.at(1));
    expected[i] = manual[i];
    EXPECT_EQ(words_of(Interpreter(options).run(launch).buffers.at(1)), expected) << i;
  }
}

TEST(Departures, AreAllInTheirPage) {
  const std::string page = read_file(PTXRUN_SOURCE_DIR "/docs/reference/compilers.md");
  for (const isa::KnownDeparture& each : isa::all_departures()) {
    EXPECT_EQ(isa::describe(each.departure).name, each.name);
    EXPECT_THAT(page, ::testing::HasSubstr(fmt::format("| `{}` |", each.name)));
  }
}

// A GPU took the upper half with ptxas 12.0 to 13.2, and the lower with 13.3 to 13.5. Others follow their neighbours.
TEST(Departures, EndWithTheirRelease) {
  const Launch launch = every_departure();
  for (const auto& [name, value] : {std::pair("11.8", 0x0002'bbbbU),
                                    {"12.0", 0x0002'bbbb},
                                    {"12.9", 0x0002'bbbb},
                                    {"13.2", 0x0002'bbbb},
                                    {"13.3", 0x0004'bbbb},
                                    {"14.0", 0x0004'bbbb}})
    EXPECT_EQ(words_of(Interpreter(modeling(isa::release_named(name))).run(launch).buffers.at(1)).at(0), value) << name;
}

/// The manual's semantics of a scalar video instruction, for whole-word operands.
struct Video {
  std::string opcode;
  bool d_is_signed;
  bool a_is_signed;
  bool saturates;
  std::string ending;  ///< A second operation, or the part of d.

  std::string text() const {
    const bool shifts = opcode.starts_with("vsh");
    const bool merges = ending == ".b1" || ending == ".h1";
    const char* const a_type = a_is_signed ? ".s32" : ".u32";
    return fmt::format("{}{}{}{}{}{}{} r3{}, r0, r1{};", opcode, d_is_signed ? ".s32" : ".u32", a_type,
                       shifts ? ".u32" : a_type, saturates ? ".sat" : "", shifts ? ".clamp" : "", merges ? "" : ending,
                       merges ? ending : "", ending.empty() ? "" : ", r2");
  }

  Int128 operation(Int128 a, Int128 b, uint32_t count) const {
    if (opcode == "vadd") return a + b;
    if (opcode == "vsub") return a - b;
    if (opcode == "vabsdiff") return std::max(a - b, b - a);
    if (opcode == "vmin") return std::min(a, b);
    return opcode == "vshr" ? a >> std::min(count, 32U)
                            : sign_extend(static_cast<uint64_t>(a << std::min(count, 32U)), 34);
  }

  uint32_t operator()(uint32_t a, uint32_t b, uint32_t c) const {
    const auto value = [](uint32_t bits, bool is_signed) {
      return is_signed ? Int128{static_cast<int32_t>(bits)} : bits;
    };
    Int128 result = operation(value(a, a_is_signed), value(b, a_is_signed), b);
    const int width = ending == ".b1" ? 8 : ending == ".h1" ? 16 : 32;
    const Int128 limit = Int128{1} << (d_is_signed ? width - 1 : width);
    if (saturates) result = std::clamp(result, d_is_signed ? -limit : 0, limit - 1);
    if (ending == ".min") result = std::min(result, value(c, d_is_signed));
    if (ending == ".max") result = std::max(result, value(c, d_is_signed));
    const auto bits = static_cast<uint32_t>(result);
    if (ending == ".b1") return (bits & 0xff) << 8 | (c & 0xffff'00ff);
    return ending == ".h1" ? bits << 16 | (c & 0xffff) : bits;
  }
};

/// The instruction reads r0, r1 and r2, and writes r3.
void expect_the_manuals(const std::string& instruction,
                        const std::function<uint32_t(uint32_t, uint32_t, uint32_t)>& manual) {
  constexpr auto kEdges = std::to_array<uint32_t>({0, 1, 3, 32, 0x1234, 0x7fff'ffff, 0x8000'0000, 0xffff'ff80});
  std::vector<uint32_t> words;
  for (size_t i = 0; i < 512; ++i) words.insert(words.end(), {kEdges[i % 8], kEdges[i / 8 % 8], kEdges[i / 64], 0});
  Launch launch = launch_of(kernel_with("mad.wide.u32 out, t, 16, out; ld.global.v4.b32 {r0, r1, r2, r3}, [out];" +
                                        instruction + "st.global.b32 [out+12], r3;"),
                            512, 1, "out=u32[2048]");
  std::memcpy(launch.buffers[0].data.data(), words.data(), launch.buffers[0].data.size());
  for (size_t i = 0; i < words.size(); i += 4) words[i + 3] = manual(words[i], words[i + 1], words[i + 2]);
  EXPECT_TRUE(words_of(Interpreter(by_the_manual()).run(launch).buffers.at(0)) == words) << instruction;
  const Outcome modeled = Interpreter(modeling(CompilerRelease{13, 0})).run(launch);
  EXPECT_EQ(modeled.departures.empty(), words_of(modeled.buffers.at(0)) == words) << instruction;
}

TEST(Departures, AreNotedExactlyWhereVideoInstructionsLeaveTheManual) {
  for (const char* opcode : {"vadd", "vsub", "vabsdiff", "vmin", "vshl", "vshr"}) {
    for (const char* ending : {"", ".min", ".max", ".b1", ".h1"}) {
      for (int flags = 0; flags < 8; ++flags) {
        const Video video{opcode, (flags & 1) != 0, (flags & 2) != 0, (flags & 4) != 0, ending};
        expect_the_manuals(video.text(), video);
      }
    }
  }
  expect_the_manuals("vmad.u32.u32.u32.shr7 r3, r0, r1, r2;",
                     [](uint64_t a, uint64_t b, uint64_t c) { return static_cast<uint32_t>((a * b + c) >> 7); });
  expect_the_manuals("vmad.s32.u32.s32.sat r3, r0, r1, -r2;", [](Int128 a, int32_t b, int32_t c) {
    return static_cast<uint32_t>(std::clamp<Int128>(a * b - c, INT32_MIN, INT32_MAX));
  });
  expect_the_manuals("vmad.u32.u32.u32 r3, r0, r1, r2;", [](uint32_t a, uint32_t b, uint32_t c) { return a * b + c; });
}

TEST(Departures, AreNotedOnlyWhereAThreadSeesOne) {
  const auto notes = [](const std::string& guard) {
    const std::string body = "mov.b32 r0, 0xf0000000; mov.u32 r1, %ctaid.x; add.u32 r0, r0, r1;" + guard +
                             "\n@p vadd.u32.u32.u32.sat r0, r0, r0; @p st.global.b32 [out], r0;";
    return Interpreter({{.cores = 0}}).run(launch_of(kernel_with(body), 64, 50)).departures;
  };
  EXPECT_THAT(notes("setp.gt.u32 p, t, 64;"), IsEmpty());
  EXPECT_THAT(notes("mov.b32 r0, 7; setp.lt.u32 p, t, 64;"), IsEmpty());
  const std::vector<DepartureNote> found = notes("setp.gt.u32 p, r1, 2; setp.eq.and.u32 p, t, 40, p;");
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].place.line, 8);
  EXPECT_EQ(found[0].manual_value, "0xffffffff");
  EXPECT_EQ(found[0].compiler_value, "0xe0000006");
}

TEST(Departures, MoveTheAddressesInShortRowsToo) {
  const Launch launch = launch_of(
      kernel_with("ld.global.u64 d0, [table+16]; mov.u64 d1, x; setp.eq.u64 p, d0, d1; @p st.global.u32 [out], 1;",
                  ".global .u32 x; .global .u64 table[2][2] = {{5}, {x}}; .global .u32 last[2][2] = {{1, 2}, {3}};"));
  EXPECT_EQ(words_of(Interpreter(by_the_manual()).run(launch).buffers.at(0)).at(0), 1);
  const Outcome packed = Interpreter().run(launch);
  EXPECT_EQ(words_of(packed.buffers.at(0)).at(0), 0);
  ASSERT_THAT(kinds_in(packed), ElementsAre(Departure::kShortRows));
  EXPECT_EQ(packed.departures[0].compiler_value, "the address of x");
}

// Whether each release's machine code for this pair has an FFMA. Only a fused (1 + 2^-12)^2 - 1 keeps its 2^-24.
TEST(Departures, IncludeFusedPairsInSomeReleases) {
  const auto fusions = [](const char* gpu, const char* multiply, const char* add) {
    std::string found;
    for (const char* release : {"12.8", "12.9", "13.0", "13.1", "13.5"}) {
      std::string text =
          kernel_with(fmt::format("ld.global.v2.b64 {{d0, d1}}, [out]; mul{}.f32x2 d2, d0, d0; sub{}.f32x2 d1, d2, d1; "
                                  "st.global.b64 [out], d1;",
                                  multiply, add));
      replace_all(text, "8.3\n.target sm_90", "8.7\n.target sm_100");
      Launch launch = launch_of(text, 1, 1, "out=u32[4]:0x3F800800,0x3F800800,0x3F800000,0x3F800000");
      launch.gpu = &isa::profile_named(gpu);
      const Outcome outcome = Interpreter(modeling(isa::release_named(release))).run(launch);
      const bool is_fused = words_of(outcome.buffers.at(0)).at(1) == 0x3A00'0400;
      found += !outcome.departures.empty() ? (is_fused ? '!' : '?') : is_fused ? 'f' : '-';
    }
    return found;
  };
  EXPECT_EQ(fusions("b200", "", ""), "-ffff");
  EXPECT_EQ(fusions("b200", ".rn", ".rn"), "-!!--");
  EXPECT_EQ(fusions("b200", "", ".rn"), "-!!--");
  EXPECT_EQ(fusions("b200", ".rz", ".rz"), "-!!--");
  EXPECT_EQ(fusions("b200", ".rz", ".rn"), "-----");
  EXPECT_EQ(fusions("rtx5090", "", ""), "fffff");
  EXPECT_EQ(fusions("rtx5090", ".rn", ".rn"), "!!!--");
  EXPECT_EQ(fusions("rtx5090", ".rz", ".rz"), "-----");
}

}  // namespace
}  // namespace ptxrun::testing
