// The debugger's prompt, in a real terminal.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace ptxrun::testing {
namespace {

constexpr int kPatienceMs = 30'000;

class Prompt : public ::testing::Test {
 protected:
  Prompt() {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    const winsize size{24, 200, 0, 0};
    child_ = forkpty(&terminal_, nullptr, nullptr, &size);
    if (child_ == 0) {
      // Every process of the debugger keeps its standard error, so the pipe closes with the last of them.
      dup2(ends[1], STDERR_FILENO);
      setenv("TERM", "dumb", 1);
      setenv("EDITRC", "/dev/null", 1);
      execl(PTXRUN_BIN_DIR "/ptxrun", "ptxrun", "debug", PTXRUN_SOURCE_DIR "/examples/endless.ptx", "--max-steps",
            "1000000000000", nullptr);
      _exit(1);
    }
    close(ends[1]);
    errors_ = ends[0];
    await("(ptxrun) ");
  }
  ~Prompt() override {
    close(terminal_);
    close(errors_);
  }

  void type(std::string_view keys) const { EXPECT_EQ(write(terminal_, keys.data(), keys.size()), keys.size()); }

  /// Drops the output up to the end of `text`.
  void await(std::string_view text) {
    while (seen_.find(text) == std::string::npos)
      ASSERT_GT(read_some(terminal_), 0) << "no '" << text << "' in: " << seen_;
    seen_.erase(0, seen_.find(text) + text.size());
  }

  void exchange(std::string_view keys, std::string_view reply) {
    type(keys);
    await(reply);
    await("(ptxrun) ");
  }

  int status_once_all_have_gone() {
    ssize_t count = 1;
    while (count > 0) count = read_some(errors_);
    EXPECT_EQ(count, 0) << "a process is left";
    int status = 0;
    waitpid(child_, &status, 0);
    return status;
  }

  pid_t child_ = 0;

 private:
  ssize_t read_some(int descriptor) {
    pollfd watched{descriptor, POLLIN, 0};
    std::array<char, 4096> data{};
    const ssize_t count = poll(&watched, 1, kPatienceMs) > 0 ? read(descriptor, data.data(), data.size()) : -1;
    if (count > 0) seen_.append(data.data(), static_cast<size_t>(count));
    return count;
  }

  int terminal_ = -1;
  int errors_ = -1;
  std::string seen_;
};

TEST_F(Prompt, EditsRecallsAndCompletes) {
  exchange(
      "rint 6 * 9\x7f"
      "7\x01p\r",
      "$1 = 42");                           // Backspace, and Ctrl-A.
  exchange("\x1b[A\x1b[D1\r", "$2 = 102");  // Up, and left.
  exchange("tbr\tag\t\r", "Temporary breakpoint 1");
  exchange("run\r", "add.u64");
  exchange("next\r", "setp");
  exchange("\r", "bra");
  exchange("p cou\t+ 2\r", "$3 = 3");
  exchange("reverse-s\t\t", "reverse-stepi");
  exchange("\r", "setp");
  type("\x04");
  EXPECT_EQ(status_once_all_have_gone(), 0);
}

TEST_F(Prompt, CtrlCDropsALineAndInterruptsAKernel) {
  type("nonsense");
  await("nonsense");
  exchange("\x03", "Quit");
  exchange("p 5\r", "$1 = 5");
  type("run\r");
  await("counting");
  exchange("\x03", "Interrupted.");
  exchange("advance again\r", "add.u64");
  exchange("reverse-step\r", "\t");
  type("quit\r");
  EXPECT_EQ(status_once_all_have_gone(), 0);
}

TEST_F(Prompt, LeavesNoProcessWhenItIsKilled) {
  type("run\r");
  await("counting");
  kill(child_, SIGKILL);
  EXPECT_TRUE(WIFSIGNALED(status_once_all_have_gone()));
}

}  // namespace
}  // namespace ptxrun::testing
