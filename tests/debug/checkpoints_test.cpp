// The memory that checkpoints take, as Linux counts it over all of the debugger's processes.
#include <fmt/format.h>

#include "tests/common/debug_session.h"

namespace ptxrun::testing {
namespace {

/// Each of 12 sweeps adds 1 to a word in every page of 16 MiB.
constexpr std::string_view kSweeps = R"(.version 8.3
.target sm_90
.address_size 64
.entry sweeps(.param .u64 buffer) { .reg .u32 sweep, page; .reg .u64 at; .reg .pred p;
  mov.u32 sweep, 0;
again: mov.u32 page, 0;
  ld.param.u64 at, [buffer];
touch: red.global.add.u32 [at], 1;
  add.u64 at, at, 4096;
  add.u32 page, page, 1;
  setp.lt.u32 p, page, 4096;
  @p bra touch;
swept: add.u32 sweep, sweep, 1;
  setp.lt.u32 p, sweep, 12;
  @p bra again;
  ret;
}
)";

/// Sends the debugger a script, and prints the anonymous memory of all its processes once that has run.
constexpr std::string_view kMeasure = R"(
descend() { echo $1; for child in $(cat /proc/$1/task/*/children 2>/dev/null); do descend $child; done; }
rm -f keys; mkfifo keys; : >said
ptxrun debug sweeps.ptx --arg 'x=u32[4194304]' --batch <keys >>said 2>&1 &
exec 3>keys
cat script >&3
until grep -q '^done' said || ! kill -0 $!; do sleep 0.02; done
for each in $(descend $!); do cat /proc/$each/smaps_rollup 2>/dev/null; done | awk '/^Pss_Anon:/ { sum += $2 } END { print int(sum / 1024) }'
exec 3>&-
wait $!
)";

class CheckpointBudget : public SessionTest {
 protected:
  /// A step back makes a checkpoint however fast the machine is, so this makes one after each sweep.
  int mebibytes_with(std::string_view budget) const {
    write("sweeps.ptx", kSweeps);
    std::string script = fmt::format("set checkpoint-memory {}\nbreak swept\nrun\n", budget);
    for (int sweep = 1; sweep < 12; ++sweep) script += "reverse-stepi\nstepi\ncontinue\n";
    write("script",
          script + "reverse-continue 7\necho values:\nprintf \"%d %d\\n\", x[0], x[4095 * 1024]\necho done\\n\n");
    const Finished finished = run(std::string(kMeasure));
    EXPECT_EQ(finished.status, 0) << read("said");
    EXPECT_THAT(read("said"), ::testing::HasSubstr("values:5 5\n")) << budget;
    return std::stoi(finished.out);
  }
};

TEST_F(CheckpointBudget, BoundsTheMemoryAndChangesNoValue) {
  const int least = mebibytes_with("0");
  EXPECT_LE(mebibytes_with("40M"), least + 40);
  EXPECT_GE(mebibytes_with("1GiB"), least + 10 * 16);
}

TEST_F(CheckpointBudget, TakesSizesWithUnits) {
  write("sweeps.ptx", kSweeps);
  expect("sweeps.ptx --arg 'u32[1]'",
         "info checkpoints\nset checkpoint-memory 2 gb\ninfo checkpoints\nset checkpoint-memory 512\nset "
         "checkpoint-memory -1M\n"
         "set checkpoint-memory",
         {"256 MiB", "2048 MiB", "'512' is not a size", "'-1M' is not a size", "'' is not a size"}, 2);
}

}  // namespace
}  // namespace ptxrun::testing
