// Files as editors save them, and files that are beyond the limits.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/kernels.h"
#include "tests/support/shell.h"

namespace ptxrun::testing {
namespace {

class AwkwardInput : public ::testing::Test, public Scratch {
 protected:
  AwkwardInput() {
    write("a k.ptx", kernel_with("// \xC3\xA9\n\tst.global.u32 [out], 7;"));
    write("a k.toml", "# \xC3\xA9\nptx = [\"a k.ptx\"]\nargs = [\"x=u32[1]\"]\nprint = [\"x\"]\n");
  }

  void expect(const std::string& command, int status, const std::string& message) const {
    const Finished finished = run(command);
    EXPECT_EQ(finished.status, status) << command << '\n' << finished.err;
    EXPECT_THAT(finished.out + finished.err, ::testing::HasSubstr(message)) << command;
  }
};

TEST_F(AwkwardInput, MarksAndLineEndingsChangeNothing) {
  for (const std::string name : {"a k.ptx", "a k.toml"}) {
    std::string text = "\xEF\xBB\xBF";
    for (const char each : read(name)) text += each == '\n' ? "\r\n" : std::string(1, each);
    write(name, text.substr(0, text.size() - 2) + '\0');
  }
  expect("ptxrun run 'a k.toml'", 0, "x = [7]");
  expect("ptxrun run - <'a k.toml'", 0, "x = [7]");
  expect("ptxrun run - --arg 'x=u32[1]' --print x <'a k.ptx'", 0, "x = [7]");
}

TEST_F(AwkwardInput, Utf16IsNamed) {
  for (const char* encoding : {"UTF-16", "UTF-16LE", "UTF-16BE"}) {
    for (const char* kind : {"ptx", "toml"})
      expect(fmt::format("iconv -f UTF-8 -t {0} 'a k.{1}' >wide.{1}; ptxrun run wide.{1}", encoding, kind), 2,
             "UTF-16");
  }
}

TEST_F(AwkwardInput, WhatTheTomlParserDoesNotExpectIsAnError) {
  for (const char* text : {"[=a]\n", "ptx\xD2\x97 = 1"}) {
    write("odd.toml", text);
    expect("ptxrun run odd.toml", 2, "odd.toml:1:");
  }
}

TEST_F(AwkwardInput, HugeVariablesAreNamed) {
  const auto run_with = [&](const char* declaration) {
    write("k.ptx", kernel_with(fmt::format("{}; mov.u64 d0, huge;", declaration)));
    return "ptxrun run k.ptx --arg 'u32[1]'";
  };
  expect(run_with(".global .b8 huge[1099511627776]"), 3, "variable 'huge' needs 1099511627776 bytes");
  expect(run_with(".const .b8 huge[1099511627776]"), 2, "k.ptx:7:12: error: this file's .const variables exceed");
}

TEST_F(AwkwardInput, OnlyRegistersThatAreUsedExist) {
  write("a k.ptx",
        kernel_with(".reg .u32 %x<2000000000>; mov.u32 %x1999999999, 5; st.global.u32 [out], %x1999999999;"));
  expect("ptxrun run 'a k.toml'", 0, "x = [5]");
}

TEST_F(AwkwardInput, AnInitializerOfTenMegabytesIsReadWhole) {
  std::string table = ".global .u32 table[] = {";
  for (int index = 0; index < 1'000'000; ++index) table += fmt::format("{}, ", 10'000'000 + index);
  write("a k.ptx", kernel_with("ld.global.u32 r0, [table+3999996]; st.global.u32 [out], r0;", table + "0};"));
  expect("ptxrun run 'a k.toml'", 0, "x = [10999999]");
}

TEST_F(AwkwardInput, DebuggerCommandsNestOnlySoFar) {
  std::string line;
  for (int level = 0; level < 100'000; ++level) line += "thread apply 0 ";
  write("deep", line + "print 1");
  expect("ptxrun debug 'a k.toml' --batch -x deep", 2, "nested too deeply");
}

TEST_F(AwkwardInput, ActionsThatGoOnWithinACommandDoNotNest) {
  write("k.ptx", kernel_with("mov.u32 r0, 0;\nagain: add.u32 r0, r0, 1;\nsetp.lt.u32 p, r0, 50; @p bra again;"));
  write("script", "break again\ncommands\nthread apply 0 continue\nend\nrun");
  expect("ptxrun debug k.ptx --arg 'u32[1]' --batch -x script", 0, "The kernel has finished");
}

TEST_F(AwkwardInput, NamesStayTextInJson) {
  const std::string name = "\"\\\n\x01\xC3\xA9";
  write(name + "\xFF.ptx", kernel_with("trap;"));
  const auto report = nlohmann::json::parse(run("ptxrun run '" + name + "\xFF.ptx' --arg 'u32[1]' --json").out);
  EXPECT_EQ(report["fault"]["stack"][0]["file"], name + "\uFFFD.ptx");
}

TEST_F(AwkwardInput, AFileThatCannotBeReadWholeIsNotTakenInPart) {
  expect("ptxrun check /dev/zero", 2, "it has more than 1 GiB");
  expect("ptxrun check /proc/self/mem", 2, "cannot read /proc/self/mem: Input/output error");
}

TEST_F(AwkwardInput, AFailedWriteLeavesTheFileBehindALink) {
  write("kept", "good");
  const std::string save = "ptxrun run 'a k.ptx' --arg 'x=u32[9999]' --save x=link";
  expect("ln -s kept link; trap '' XFSZ; ulimit -f 1; " + save, 2, "cannot write");
  EXPECT_EQ(read("kept"), "good");
  expect(save + " && test -L link && wc -c <kept", 0, "39996");
}

}  // namespace
}  // namespace ptxrun::testing
