// A kill leaves the old file or the new one, and nothing else.
#include "support/output_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "support/files.h"
#include "tests/common/commands.h"

namespace ptxrun::testing {
namespace {

class KilledWriter : public CommandTest {
 protected:
  void SetUp() override {
    const int unnamed = open(path_of("").c_str(), O_TMPFILE | O_WRONLY, 0600);
    if (unnamed < 0) GTEST_SKIP() << "this file system has no unnamed files";
    close(unnamed);
  }

  /// The kernel kills the process in the middle of a write that passes the limit.
  static void limit_files_to_a_page() {
    const rlimit page{4096, 4096};
    const rlimit none{0, 0};
    setrlimit(RLIMIT_FSIZE, &page);
    setrlimit(RLIMIT_CORE, &none);
    std::signal(SIGXFSZ, SIG_DFL);
  }

  std::string files() const { return output_of("find . -mindepth 1 ! -name .out ! -name .err | sort"); }

  const std::string large_ = std::string(10'000, 'x');
};

TEST_F(KilledWriter, LeavesTheOldFileAlone) {
  write("file", "old");
  EXPECT_EXIT((limit_files_to_a_page(), write_file(path_of("file"), large_)), ::testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_EQ(files(), "./file\n");
  EXPECT_EQ(read("file"), "old");
}

TEST_F(KilledWriter, LeavesNoPartOfAFolder) {
  output_of("mkdir empty");
  const FolderContents contents = {{"a", "small"}, {"b", large_}};
  for (const char* folder : {"new", "empty"})
    EXPECT_EXIT((limit_files_to_a_page(), write_folder(path_of(folder), contents)), ::testing::KilledBySignal(SIGXFSZ),
                "");
  EXPECT_EQ(files(), "./empty\n");
  for (const char* folder : {"new/", "empty"}) write_folder(path_of(folder), contents);
  EXPECT_EQ(files(), "./empty\n./empty/a\n./empty/b\n./new\n./new/a\n./new/b\n");
  EXPECT_EQ(read("new/b"), large_);
}

TEST(WriteFolder, TakesMoreFilesThanCanBeOpen) {
  const Scratch scratch;
  FolderContents contents;
  for (int i = 0; i < 1500; ++i) contents[std::to_string(i)] = "x";
  write_folder(scratch.path_of("many"), contents);
  EXPECT_EQ(scratch.run("cat many/* | wc -c").out, "1500\n");
}

}  // namespace
}  // namespace ptxrun::testing
