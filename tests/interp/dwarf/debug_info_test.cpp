#include "interp/dwarf/debug_info.h"

#include <gmock/gmock.h>

#include <random>

#include "support/files.h"

namespace ptxrun::dwarf {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

std::string compiled_with_nvcc() { return read_file(PTXRUN_SOURCE_DIR "/corpus/nvcc/structures_debug.ptx"); }

TEST(Sections, HoldNumbersAndTheValuesOfNames) {
  const std::string text =
      ".func f() { begin: ret; end: } .section .one { .b8 1, -2 .b16 0x304 later: .b32 .two+5 .b32 later .b32 "
      "end-begin }"
      ".section .two { .b64 begin .b64 table+6 }";
  const Sections sections(text);
  EXPECT_EQ(as_text(sections.by_name().at(".one")), std::string_view("\1\xFE\4\3\5\0\0\0\4\0\0\0\14\0\0\0", 16));
  const Bytes& two = sections.by_name().at(".two");
  EXPECT_EQ(load_as<uint64_t>(two.data()), text.find("begin"));
  EXPECT_FALSE(sections.symbol_at(load_as<uint64_t>(two.data())));
  const SymbolOffset place = sections.symbol_at(load_as<uint64_t>(&two[8])).value();
  EXPECT_EQ(place.symbol, "table");
  EXPECT_EQ(place.offset, 6);
}

TEST(DebugInfo, GivesTheSizesThatTheSourceDeclares) {
  const std::string text = compiled_with_nvcc();
  const DebugInfo info(text);
  std::map<std::string, uint64_t> sizes;
  for (const Variable& variable : info.variables_in("__local_depot5")) sizes[variable.name] = variable.size;
  EXPECT_THAT(sizes, ElementsAre(Pair("job", 32), Pair("parts", 16), Pair("reverse", 8), Pair("step", 8)));
}

TEST(DebugInfo, SurvivesDamage) {
  const std::string whole = compiled_with_nvcc();
  const size_t first = whole.find(".debug_abbrev");
  std::mt19937 random(1);
  int intact = 0;
  constexpr int kTrials = 100;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string text = whole;
    const size_t at = std::min(text.find(".b8 ", first + random() % (text.size() - first)), text.rfind(".b8 "));
    text.replace(at, text.find('\n', at) - at, trial % 4 == 0 ? "" : ".b8 " + std::to_string(random() % 256));
    intact += DebugInfo(text).variables_in("__local_depot5").size() == 4;
  }
  EXPECT_GT(intact, 0);
  EXPECT_LT(intact, kTrials);
}

}  // namespace
}  // namespace ptxrun::dwarf
