// The debugger, as its users meet it. Expected values are worked out from the kernels by hand.
#include <gmock/gmock.h>

#include <regex>

#include "tests/common/debug_session.h"
#include "tests/common/kernels.h"
#include "tests/common/tensor_example.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Thread t of block b stores 100 b + 3 t + 1, after a loop of three turns and a call.
constexpr std::string_view kSums = R"(.version 8.3
.target sm_90
.address_size 64
.file 1 "/far/away/sums.cu"
.func (.param .b32 result) _ZN4demo4nextEi(.param .b32 value) {
  .reg .b32 v;
  ld.param.b32 v, [value];
  add.u32 v, v, 1;
  st.param.b32 [result], v;
  ret;
}
.entry sums(.param .u64 buffer) { .reg .u32 t, b, i, sum; .reg .u64 to; .reg .pred p;
  .loc 1 2 0
  mov.u32 t, %tid.x;
  mov.u32 b, %ctaid.x;
  mul.lo.u32 sum, b, 100;
  mov.u32 i, 0;
again: .loc 1 3 0
  add.u32 sum, sum, t;
  add.u32 i, i, 1;
  setp.lt.u32 p, i, 3;
  @p bra again;
  .loc 1 4 0
  { .param .b32 in; .param .b32 back; st.param.b32 [in], sum;
  call (back), _ZN4demo4nextEi, (in);
  ld.param.b32 sum, [back]; }
  ld.param.u64 to, [buffer];
  mad.lo.u32 i, b, 4, t;
  mad.wide.u32 to, i, 4, to;
  st.global.u32 [to], sum;
  ret;
}
)";

class Debugger : public SessionTest {
 protected:
  Debugger() {
    write("sums.ptx", kSums);
    write("sums.cu", "first\r\nsecond\r\nthird\r\nfourth");
  }

  std::string expect_of(std::string_view body, const std::string& flags, std::string_view commands,
                        const std::vector<std::string>& parts, int status = 0) const {
    write("k.ptx", kernel_with(body));
    return expect("k.ptx --arg 'data=u32[64]:iota' " + flags, commands, parts, status);
  }

  const std::string sums_ = "sums.ptx --grid 3 --block 4 --arg 'out=u32[12]'";
};

TEST_F(Debugger, ShowsNothingOfAnEarlierBlockOrCall) {
  expect(sums_, "b 16 if b == 2\nr\np sum\nb 7\nc\np v", {"$1 = 0\n", "$2 = 0\n"});
}

TEST_F(Debugger, BreaksAtEveryKindOfLocation) {
  expect(sums_,
         "b 14\nb again\nb demo::next\nb sums.cu:4\ntb sums.ptx:30\nb _ZN4demo4nextEi\ndelete 6\n"
         "r\nc\ndisable 2\nc\nc\nbt\nc\ni b",
         {"Breakpoint 1, sums at sums.ptx:14", "Breakpoint 2, sums at sums.ptx:19", "sums.cu:3\tthird\n",
          "Breakpoint 4, sums at sums.ptx:24", "Breakpoint 3, demo::next at sums.ptx:7", "#1  sums at sums.ptx:25",
          "Temporary breakpoint 5, sums at sums.ptx:30", "2    breakpoint      keep n", "already hit 1 time\n"});
}

TEST_F(Debugger, BreaksOnlyWhereItIsAskedTo) {
  expect(sums_,
         "b 20 if sum == 206 && i == 1\nrun\ndelete\nb 30 block 1 thread 2\nrun\np sum\ndelete\n"
         "b 19\nignore 3 4\nrun\np i\ncontinue 3\np i",
         {"block (2,0,0), thread (3,0,0)", "block (1,0,0), thread (2,0,0)", "= 107\n", "block (1,0,0)", "= 1\n",
          "block (2,0,0)", "= 1\n"});
}

TEST_F(Debugger, StepsBothWays) {
  expect(sums_,
         "tb 25\nrun\nthread 2\nstep\nup\np sum\ndown\nfinish\nrs\nreverse-finish\nnext\nrn\nrs 2\np i\n"
         "start\nuntil 22\nuntil\np i\nadvance demo::next\nrc",
         {"7\t", "#1  sums", "= 6\n", "26\t", "Value returned is $2 = 7", "10\t  ret;", "25\t", "26\t", "25\t", "22\t",
          "= 3\n", "22\t", "24\t", "= 3\n", "7\t", "No more reverse-execution history.", "14\t"});
}

TEST_F(Debugger, StepsBySourceLines) {
  expect(sums_, "set stepping source\nstart\nnext\nnext\np i\nrs\nlist 1,2\nb 4",
         {"sums.cu:2\tsecond", "19\t", "24\t", "= 3\n", "19\t", "1\tfirst\n2\tsecond\n", "sums.ptx:24"});
}

TEST_F(Debugger, GoesToBlocksThatAreNotResident) {
  expect(sums_, "tb 30\nrun\ncuda block (2,0,0) thread (1,0,0)\np sum\nblock 0\np sum\ninfo blocks",
         {"had not started", "= 204\n", "had finished", "= 4\n", "0 finished, 1 resident, 2 not started"});
}

TEST_F(Debugger, WatchesMemoryAndRegistersBothWays) {
  expect(sums_, "watch out[6]\nrun\ncontinue\nrc\np out[6]\ndelete\nwatch sum\nrc\nrc\nc\ndelete\nwatch out\nrun",
         {"Old value = 0\nNew value = 107\nWritten by block (1,0,0), thread (2,0,0) at sums.ptx:30", "has finished",
          "Old value = 107\nNew value = 0\n", "30\t", "= 0\n", "Old value = 107\nNew value = 106\n", "26\t",
          "Old value = 106\nNew value = 104\n", "19\t", "Old value = 104\nNew value = 106\n", "out (element 0)"});
  expect(sums_ + " --print out", "watch sum block 2 thread 3\nrun\nc\nthread apply 1-2 p sum\np t\ndelete\nc",
         {"New value = 200\n", "New value = 203\n", "= 201\n", "= 202\n", "= 3\n", "out = {1, 4, 7, 10, 101, "});
  expect_of(
      "setp.eq.u32 p, t, 0; @p bra last;\nadd.u32 r1, t, 40; shfl.sync.idx.b32 r0, r1, 0, 31, 3; ret;\nlast: mov.u32 "
      "r1, 9; shfl.sync.idx.b32 r0, r1, 1, 31, 3; ret;",
      "--block 2", "watch r0 thread 0\nwatch r0 thread 1\nrun\nwhy r0",
      {"New value = 41\n", "New value = 9\n", "from r1 of lane "});
  expect(sums_, "tb 19\nrun\nthread 3\nwatch sum > 5\nc\np sum", {"Old value = ", "= 6\n"});
  expect_of("mad.wide.u32 d0, t, 4, out;\nld.global.u32 r0, [d0];\nred.global.add.u32 [out+40], 1;", "--block 8",
            "rwatch data[5]\nwatch data[10]\nrun\nc",
            {"Value = 5\nRead by block (0,0,0), thread (5,0,0)", "Old value = 10\nNew value = 18\n", "thread (7,0,0)"});
}

TEST_F(Debugger, RepeatsEditsAndNotOutput) {
  expect(sums_,
         "tb 24\nrun\nset sum = 50\nset var $mine = 9\nc\np out[0]\nrc\nc\np out[0] + $mine\nwhy out[0]\nrun\np out[0]",
         {"= 51\n", "= 60\n", "v = 50", "= 1\n"});
  const std::string printed = expect("\"$SOURCE/corpus/nvcc/print.toml\"", "run", {"has finished"});
  const std::string again = expect("\"$SOURCE/corpus/nvcc/print.toml\"", "run\necho ...\nrc\nc", {"has finished"});
  const std::string first_line = printed.substr(0, printed.find('\n'));
  EXPECT_THAT(again.substr(again.find("has finished")), Not(HasSubstr(first_line)));
}

TEST_F(Debugger, GoesBackAcrossManyCheckpoints) {
  expect_of("mov.u32 r0, 0; mov.u32 r1, 7;\nl: add.u32 r0, r0, 1;\nsetp.lt.u32 p, r0, 1000000;\n@p bra l;\nret;", "",
            "b 11\nrun\nrs 3\np r0\nwhy r1\nb 9 if r0 == 999000\nrc\nset r0 = 5000000\nc\np r0",
            {"= 999999\n", "mov.u32 r1, 7;", "Breakpoint 2,", "= 5000000\n"});
}

TEST_F(Debugger, FollowsAValueThroughCallsShufflesAndCopies) {
  expect(sums_, "run\nwhy out[5]\norigin\np v",
         {"out[5] = 104", "sums.ptx:30", "thread (1,0,0) stored it from sum", "loaded it", "returned it",
          "stored it from v", "add.u32 v, v, 1;", "v = 103", "8\t", "= 103\n"});
  const std::string body = R"(.shared .align 16 .b32 tile[32];
    mad.wide.u32 d0, t, 4, out; mov.u32 r0, tile; mad.lo.u32 r0, t, 4, r0;
    cp.async.ca.shared.global [r0], [d0], 4; cp.async.wait_all; bar.sync 0;
    xor.b32 r0, r0, 4; ld.shared.u32 r1, [r0];
    shfl.sync.bfly.b32 r1, r1, 8, 31, -1; mov.b64 d1, {t, r1}; mov.b64 {r2, r3}, d1;
    ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r2}, [tile+16];
    ret;)";
  for (const char* flags : {"--block 32", "--block 32 --async late --schedule 3"}) {
    expect_of(body, flags, "b 13 thread 2\nrun\nwhy r3\nwhy r2",
              {"r3 = 11", "copied it from d1", "shuffled it from r1 of lane 10",
               "thread (10,0,0) loaded it from shared [tile+44]", "thread (11,0,0) copied it from global [data+44]",
               "No instruction had written", "r2 = 6", "shared [tile+24]"});
  }
}

TEST_F(Debugger, StopsBeforeAFaultWhichCanThenBeAverted) {
  expect_of("mad.wide.u32 d0, t, 4, out;\nld.global.u32 r0, [d0];\nret;", "--block 65",
            "run\nrs\nnext\nset d0 = d0 - 4\nc",
            {"out of bounds", "thread (64,0,0)\n8\t", "7\t", "8\t", "has finished"}, 1);
  expect_of("setp.lt.u32 p, t, 32;\n@p bar.sync 0, 64;\n@!p bar.sync 1, 64;", "--block 64", "run\ninfo warps\nrs",
            {"deadlock", "8\t", "waiting for barrier 0", "waiting for barrier 1", "8\t"}, 1);
  expect_of("txq.normalized_coords.b32 t, [out];", "", "run", {"not implemented", "7\t"}, 3);
}

TEST_F(Debugger, StopsAtReports) {
  const std::string race = "\"$SOURCE/examples/missing_barrier.ptx\" --block 4 --arg 'words=u32[4]:iota'";
  expect(race + " --sanitize", "run\nc\nrc\nc", {"race", "19\t", "has finished", "history", "race", "19\t"}, 1);
  expect(race, "run\nstart\nnext 2\nset sanitize on\nc", {"has finished", "race", "19\t"}, 1);
}

TEST_F(Debugger, HasTheHabitsOfGdb) {
  write("setup",
        "\xEF\xBB\xBF# A comment.\r\nset pagination off\r\nb 20\r\ncommands\r\nsilent\r\np i\r\ncontinue\r\nend");
  const Finished ordered =
      run("ptxrun debug " + sums_ + " -ex 'echo one\\n' -x setup -ex 'cond 1 b == 2' -ex run --batch");
  EXPECT_THAT(ordered.out, ::testing::EndsWith("$1 = 0\n$2 = 1\n$3 = 2\n[The kernel has finished]\n"));
  EXPECT_THAT(ordered.out, ::testing::StartsWith("one\nBreakpoint 1"));
  expect(sums_, "tb 30 thread 3\nrun\nprintf \"%d%% %#06x %.2f\\n\", t - 1, {1, sum}[1], 2.5\np sum = 7\np $ + 1",
         {"2% 0x000a 2.50\n$1 = 7\n$2 = 8\n"});
  const Finished piped = run("printf 'start\\nn\\n\\ndisplay b\\n\\nq\\nn\\n' | ptxrun debug " + sums_);
  EXPECT_THAT(piped.out, ::testing::EndsWith(
                             "16\t  mul.lo.u32 sum, b, 100;\n(ptxrun) display b\n1: b = 0\n(ptxrun) \n(ptxrun) q\n"));
  EXPECT_THAT(run("ptxrun debug --json -ex 'p 1 + 1' " + sums_).out, HasSubstr(R"("output":"$1 = 2\n")"));
}

TEST_F(Debugger, NamesEachMistake) {
  write("bad", "start\nbogus\necho unreached");
  const std::string said = expect(
      sums_,
      "re\nb 99\nb nowhere\nb other.cu:1\nb 14 if nothing\nthread 4\ndelete 7\nfinish\nwatch 3\nwhy t + 1\nsource "
      "bad\ninfo",
      {"ambiguous command 're'", "no instruction at line 99", "no function or label 'nowhere'", "no file 'other.cu'",
       "'nothing'", "there is no thread 4", "no breakpoint 7", "outermost frame", "depends on no register",
       "neither a register nor memory", "bad:2: undefined command 'bogus'", "info takes one of"},
      2);
  EXPECT_THAT(said, Not(HasSubstr("unreached")));
  expect("sums.ptx", "run", {"takes 1 arguments"}, 2);
  expect(sums_ + " --shared 300000", "run", {"bytes of shared memory exceed"}, 2);
}

TEST_F(Debugger, OpensFindings) {
  write("bug", "export BUG=replace BUG_OLD='sum, factor, value' BUG_NEW='sum, factor, factor' BUG_LEVELS=234");
  run(". ./bug; cp \"$SOURCE\"/examples/saxpy.* .; ptxrun diff saxpy.toml --driver $BUGGY >said.txt;"
      "ptxrun diff saxpy.toml --driver $BUGGY --json >said.json; ptxrun record saxpy.toml --driver $BUGGY --out stored;"
      "BUG_OLD=fma.rn BUG_NEW=fma.rn.sat ptxrun reduce saxpy.toml --driver $BUGGY --out reduced");
  for (const char* finding :
       {"said.txt", "said.json", "stored", "stored/saxpy.gpu.toml", "reduced", "reduced/README.md"})
    expect(finding, "bt", {"on the GPU:", "interpreter", "#0 ", "fma.rn.f32"});
  EXPECT_THAT(run(". ./bug; ptxrun debug saxpy.toml --driver $BUGGY --batch -ex bt").out,
              HasSubstr("#0  saxpy at saxpy.ptx:27"));
  expect("\"$SOURCE/corpus/calls\"", "", {"choose one of these"}, 2);
}

class TensorDebugger : public Debugger {
 protected:
  /// Runs of spaces count as one.
  std::string expect_in(const std::string& kernel, std::string_view commands, const std::vector<std::string>& parts,
                        const std::string& flags = "", int status = 0) const {
    write("k.ptx", kernel);
    const std::string said =
        std::regex_replace(expect("k.ptx --gpu b200 --block 128 --arg 'out=u32[256]' " + flags, commands, {}, status),
                           std::regex(" +"), " ");
    size_t at = 0;
    for (const std::string& part : parts) {
      at = said.find(part, at);
      if (at == std::string::npos) {
        ADD_FAILURE() << "no '" << part << "' at its place in:\n" << said;
        break;
      }
      at += part.size();
    }
    return said;
  }

  /// The example with `body` in place of its mma.
  static std::string with(const std::string& body) {
    return tensor_example({{"@leads tcgen05.mma.cta_group::1.kind::i8 [base], matrix, matrix, 0x08020020, 0;",
                            "and.b32 own, t, 96; mad.lo.u32 own, own, 0x10000, base; add.u32 sum0, t, 1000; " + body}});
  }
};

TEST_F(TensorDebugger, PrintsTheOperandsOfAnMmaInEachLayout) {
  expect_in(
      tensor_example(), "b 35\nb 44\nr\nlane 5\np/m a rows 7 columns 30-\np/m b rows 0-1\nc\nwarp 3\np/m d\np/md",
      {"A, 128x32 u8, of tcgen05.mma at line 35, in shared memory:\n 30 31\n 7: 7 7\n", "B, 32x8 u8",
       " 1: 0 1 2 3 4 5 6 7\n", "D, 128x8 s32, of tcgen05.mma at line 35, in columns 0-7 of tensor memory",
       " 11: 0 352 704 ", "\n...\n125: 0 4000 ", "from 0 to 28448.", "lanes 96-127, columns 2-3", " 97: 6208 9312\n"});
  expect_in(tensor_example({{"0x08020020", "0x04020020"}}), "b 44\nr\np/m d rows 17 columns 1\np tmem(33, 1)",
            {"D, 64x8 s32", "17: 544\n", "= 544\n"});
  expect_in(tensor_example({{"mma.cta", "mma.ws.cta"}, {"0x08020020", "0x02100020"}}),
            "b 44\nr\np/m d rows 3 columns 40-41\nwhy tmem(67, 8)",
            {"D, 32x64 s32", " 3: 3840 3936\n", "row 3, column 40 of D"});
  expect_in(paired_tensor_example(),
            "b 44 block 1\nr\np/m d rows 130 columns 15-17\np/m b rows 0 columns 14-17\nwhy tmem(2, 9)",
            {"D, 256x32 s32", "both blocks' tensor memory", "130: 960 0 64\n", " 0: 14 15 0 1\n",
             "block (0,0,0), thread (0,0,0) computed it as row 130, column 9 of D"},
            "--grid 2 --cluster 2");
}

TEST_F(TensorDebugger, PrintsMetadataAndScales) {
  // A byte of 0x38 is 1 as an e4m3, and 0x7F is 1 as a ue8m0. The second quarter has other scales for B.
  expect_in(with("mov.b32 row, 0x38383838; tcgen05.st.sync.aligned.32x32b.x8.b32 [own+8], {row, row, row, row, row, "
                 "row, row, row};"
                 "mov.b32 row, 0x4E4E4E4E; tcgen05.st.sync.aligned.32x32b.x2.b32 [own+16], {row, row};"
                 "mov.b32 row, 0x807F; tcgen05.st.sync.aligned.32x32b.x4.b32 [own+20], {row, row, row, row};"
                 "and.b32 at, t, 32; add.u32 row, row, at; tcgen05.st.sync.aligned.32x32b.x1.b32 [own+24], {row};"
                 "tcgen05.wait::st.sync.aligned; bar.sync 0; sub.u64 matrix, matrix, 0x600000;"
                 "@leads tcgen05.mma.sp.cta_group::1.kind::mxf8f6f4.block_scale.scale_vec::1X [base], [base+8], matrix,"
                 " [base+16], 0x28820004, [base+20], [base+24], 0;"),
            "b 44\nr\np/m a rows 99 columns 0-1\np/m metadata rows 99 columns 0-3\np/m scale_a rows 99\np/m scale_b",
            {"A without its zeros, 128x32 e4m3", "columns 8-15", "99: 1 1\n", "99: 2 3 4 5\n", "128x1 ue8m0", "99: 2\n",
             "Scales of B, 1x8 ue8m0", " 0: 1 1 ", "the one in lanes 32-63 differs"});
}

TEST_F(TensorDebugger, ShowsAndChangesCells) {
  expect_in(
      tensor_example(),
      "b 44\nr\np/mu16 tmem lanes 127 columns 7\np/md tmem own+0x20003 lanes 2 columns 3-4\np/x tmem(2, 3)\n"
      "p tmem(own + 0x20003)@2\np &tmem(2, 3) + 1\np *(u16 *)(own + 0x10001)\nx/5d tmem 0x10001\nx\nx/2dh tmem(1, 2)\n"
      "set tmem(1, 2) = 1.5\np tmem(1, 2).f32\nset tmem(1, 3).u8[1] = 1\ninfo tmem\nc\np/x out[2]@2\nwhy out[2]",
      {" 7.0 7.1\n127: 28448 0\n", " 2: 192 256\n", "= 0xc0\n", "= {192, 256}\n",
       "= (tmem b32 *) 0x20004 <tmem(2, 4)>\n", "= 32\n",
       "tmem(1, 1):\t32\t64\t96\t128\ntmem(1, 5):\t160\ntmem(1, 6):\t192\t", "tmem(1, 2):\t64\t0\n", "= 1.5\n",
       "columns 0-31, at address 0x0: allocated by warp 0 at line 17\n", "m128n8k32", "= {0x3fc00000, 0x160}\n",
       "You set tmem(1, 2)."});
}

TEST_F(TensorDebugger, FollowsAValueThroughTensorMemory) {
  const std::string stored =
      "tcgen05.st.sync.aligned.32x32b.x2.b32 [own+2], {t, sum0}; tcgen05.wait::st.sync.aligned; bar.sync 0;";
  for (const char* flags : {"", "--async late --schedule 2"}) {
    expect_in(tensor_example(), "r\nwhy out[67]",
              {"= 3168\n", "thread (33,0,0) loaded it from tmem(33, 3)", "k.ptx:35", "row 33, column 3 of D\n"}, flags);
    expect_in(with(stored + "@leads tcgen05.shift.cta_group::1.down [base];"), "r\nwhy out[67]\nwhy out[63]",
              {"= 1034\n", "shifted it from tmem(34, 3)", "thread (34,0,0) stored it from sum0", "= 1031\n",
               "loaded it from tmem(31, 3)\n 3. k.ptx:35: tcgen05.st"},
              flags);
    expect_in(with("@leads tcgen05.cp.cta_group::1.128x256b [base], matrix;"), "r\nwhy out[11]",
              {"copied it from shared [tile+92]", "thread (5,0,0) stored it from row"}, flags);
  }
  // Lane 9 has the second column of lane 2 of tensor memory, whose upper half goes to the next cell.
  expect_in(with("shl.b32 sum0, sum0, 16; tcgen05.st.sync.aligned.16x128b.x1.unpack::16b.b32 [own], {sum0, t};"
                 "tcgen05.wait::st.sync.aligned;"),
            "b 44\nr\nwhy tmem(2, 3)\nwhy tmem(16, 0)\np/m sum0 lanes 2",
            {"= 1009\n", "thread (9,0,0) stored bytes 0-1 of it from sum0", "No instruction had written tmem(16, 0)."});
  expect_in(tensor_example({{"@!ready bra wait;", ""}, {"mbarrier.try_wait.parity.shared.b64 ready, [done], 0;", ""}}),
            "r\nwhy out[3]", {"may not have completed"}, "--async late");
}

TEST_F(TensorDebugger, WatchesCells) {
  for (const char* flags : {"", "--async late"}) {
    expect_in(tensor_example(), "b 32\nr\nwatch tmem(40, 0)@8\nrwatch tmem(70, 3)\nc\nc\nrc\nrc",
              {"(element 1)\nOld value = 0\nNew value = 1280\nWritten by block (0,0,0), thread (0,0,0) at k.ptx:35",
               "Value = 6720\nRead by block (0,0,0), thread (70,0,0) at k.ptx:44", "Old value = 1280\nNew value = 0\n"},
              flags);
  }
}

TEST_F(TensorDebugger, LaysOutTheRegistersOfLoadsAndStores) {
  expect_in(with("\ntcgen05.st.sync.aligned.16x256b.x1.b32 [own+0x100000], {t, sum0, t, t};"),
            "b 36\nb 46\nr\nwarp 1\np/md lanes 49\nc\np/md lanes 17",
            {"Registers of tcgen05.st at line 36", " 0 1 2 3 4 5 6 7\n49: 36 1036 37 1037 38 1038 39 1039\n",
             "Registers of tcgen05.ld at line 45, as u32, by lane and column from its address:\n 0 1\n17: 37 1037\n"});
}

TEST_F(TensorDebugger, SaysWhatIsMissingOrAwaited) {
  expect_in(tensor_example({{"0x08020020", "0x06020020"}}),
            "start\np/m tmem\np/m d\np tmem(0, 0)\nb 35\nc\np/m\np tmem(128, 0)\np tmem(0, 31)@2\np/mf64 tmem\n"
            "p/m tmem columns 40\np/m tmem lanes x\np (generic u32 *)&tmem(0, 0)",
            {"no tensor memory allocated", "has issued no tcgen05.mma", "no column is allocated",
             "no shape with M = 96", "no lane 128", "8 bytes at tmem(0, 31): columns 0 to 31 are allocated",
             "at most 32 bits", "the columns are 0 to 31", "not 'x'", "no addresses in common"},
            "", 2);
  expect_in(tensor_example(), "b 52\nr\np/m d", {"have been freed"});
  expect_in(with("@first tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [allocated], 512;"),
            "r\ninfo tmem\ninfo warps",
            {"deadlock", "Warp 0 is at line 35, waiting for room", "warp 0", "waiting for room"}, "", 1);
}

}  // namespace
}  // namespace ptxrun::testing
