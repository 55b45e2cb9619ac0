// Cases of format 2, through every command that takes a case.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kReversed =
    "sum = [123]\n"
    "pool = [0xb000000000000010, 0x0000000000000002, 0x0000000000000000, 0x0000000000000001]\n"
    "last = [0xb000000000000000, 0x0000000000000003]\n"
    "new_head = [0xb000010000000000]\n";

class Pointers : public ::testing::Test, public Scratch {
 protected:
  Pointers() { run("cp \"$SOURCE\"/examples/list.* \"$SOURCE\"/examples/saxpy.* ."); }

  std::string output_of(const std::string& command, int status = 0) const {
    const Finished finished = run(command);
    EXPECT_EQ(finished.status, status) << command << '\n' << finished.out << finished.err;
    return finished.out + finished.err;
  }
};

TEST_F(Pointers, AreTheSameOnEveryDeviceAndInRecordings) {
  EXPECT_THAT(output_of("ptxrun diff list.toml --driver \"$DROPIN\""), HasSubstr("agree"));
  output_of("ptxrun record list.toml --driver \"$DROPIN\" --out stored && rm list.*");
  EXPECT_THAT(read("stored/list.gpu.toml"), HasSubstr("b000010000000000"));
  EXPECT_EQ(output_of("ptxrun run stored/list.toml --sanitize"), kReversed);
  output_of("ptxrun replay stored");
  EXPECT_THAT(output_of("sed -i 's/\"&pool+16/\"\\&pool/' stored/list.toml && ptxrun replay stored", 2),
              HasSubstr("the case has changed"));
}

TEST_F(Pointers, ThatADriverGetsWrongAreBlamedOnItAndReduced) {
  const std::string bug = "BUG=replace BUG_OLD='.u64 [new_head]' BUG_NEW='.u16 [new_head]' BUG_LEVELS=34 ";
  EXPECT_THAT(output_of(bug + "ptxrun diff list.toml --driver \"$BUGGY\"", 1), HasSubstr("miscompile from level 3"));
  output_of(bug + "ptxrun reduce list.toml --driver \"$BUGGY\"");
  EXPECT_THAT(read("reduced/reduced.toml"), Not(HasSubstr("weights")));
  output_of(bug + "ptxrun diff reduced --driver \"$BUGGY\"", 1);
  output_of("ptxrun diff reduced --driver \"$DROPIN\"");
}

TEST_F(Pointers, OpenInTheDebugger) {
  const std::string shown = output_of(
      "ptxrun debug list.toml --batch -ex 'break 23' -ex run -ex 'print next' -ex 'print weights' -ex 'info "
      "variables'");
  EXPECT_THAT(shown, HasSubstr("<pool>"));
  EXPECT_THAT(shown, HasSubstr("100, 10, 1, 0"));
}

TEST_F(Pointers, MayBeVeryManyInAFile) {
  constexpr int kNodes = 100'000;
  std::string pointers = "# from the last node to the first\r\n";
  for (int i = 1; i < kNodes; ++i) pointers += fmt::format("pool+{}=&pool+{:#x}\r\n", 16 * i, 16 * (i - 1));
  write("chain.pointers", pointers);
  write("chain.toml",
        fmt::format("ptx = 'list.ptx'\nbuffers = 'pool=u64[{}]:iota'\nvariables = 'weights=u32[4]:1,0,0,0'\n"
                    "args = ['&pool+{}', 'sum=u32[1]']\npointers = '@chain.pointers'\nprint = 'sum'\n",
                    2 * kNodes, 16 * (kNodes - 1)));
  EXPECT_EQ(output_of("sed -i '/add.u64 place/d' list.ptx && ptxrun run chain.toml"),
            fmt::format("sum = [{}]\n", static_cast<uint32_t>(uint64_t{kNodes} * kNodes)));
}

TEST_F(Pointers, LetArgumentsShareABufferAndOnlyThenNeedFormatTwo) {
  EXPECT_EQ(output_of("ptxrun run saxpy.ptx --block 2 --arg f32:10 --arg 'x=f32[4]:iota' --arg '&x+8' --arg u32:2 "
                      "--print x --save-case shared.toml"),
            "x = [0, 1, 2, 13]\n");
  EXPECT_THAT(read("shared.toml"), HasSubstr("format = 2"));
  output_of("ptxrun run saxpy.toml --save-case plain.toml");
  EXPECT_THAT(read("plain.toml"), HasSubstr("format = 1"));
}

TEST_F(Pointers, AreNotSeenInIntsThatSpellARoundAddress) {
  write("ints.toml", "ptx = 'ints.ptx'\nbuffers = 'x=u32[2]'\nargs = '&x'\nprint = 'x'\n");
  write("ints.ptx",
        ".version 8.3\n.target sm_90\n.address_size 64\n"
        ".entry k(.param .u64 x) { .reg .b64 a; ld.param.u64 a, [x]; st.global.v2.u32 [a], {4, 4096}; }");
  EXPECT_EQ(output_of("ptxrun run ints.toml"), "x = [4, 4096]\n");
  output_of("ptxrun diff ints.toml --driver \"$DROPIN\"");
}

TEST_F(Pointers, KeepTheirStateSpacesAmongCloseAllocations) {
  output_of("PTXRUN_CAPTURE=cases ptxrun diff \"$SOURCE/corpus/memory/addresses.toml\" --driver \"$DROPIN\"");
}

TEST_F(Pointers, ThatAreWrongSayWhy) {
  write("bad.pointers", "\na+0=&b\n");
  for (const auto& [line, message] :
       {std::pair("pointers = 'a+9=&a'", "do not lie within the 16 of buffer 'a'"),
        {"pointers = 'a-8=&a'", "do not lie within"},
        {"pointers = ['a=&a', 'a+4=&a']", "the pointers at a+0 and a+4 overlap"},
        {"pointers = 'a+8'", "expected PLACE=VALUE"},
        {"pointers = 'a=u64:5'", "expected a pointer"},
        {"pointers = 'a=&a+0x8000000000'", "below 2^39"},
        {"pointers = '@bad.pointers'", "bad.pointers:2: pointer 'a+0=&b': there is no buffer named 'b'"},
        {"variables = 'weights=u32[3]'", "variable 'weights' has 16 bytes, but its value has 12"},
        {"variables = 'height=u32[3]'", "there is no .global or .const variable 'height'"},
        {"variables = 'weights=u32:3'", "expected NAME=TYPE[COUNT]"},
        {"variables = 'weights=u32[4]:undefined'", "cannot be undefined"}}) {
    write("bad.toml", fmt::format("ptx = 'list.ptx'\nbuffers = 'a=u64[2]'\nargs = ['&a', '&a']\n{}\n", line));
    EXPECT_THAT(output_of("ptxrun run bad.toml", 2), HasSubstr(message));
  }
}

}  // namespace
}  // namespace ptxrun::testing
