// Barriers, aligned instructions and member masks, under the sanitizer.
#include "tests/common/reports.h"

namespace ptxrun::testing {
namespace {

const std::string kKeep = "\nmad.wide.u32 d0, t, 4, out; st.global.b32 [d0], r0;";
const std::string kBelow16 = "mov.b32 r0, t; setp.lt.u32 p, t, 16; ";
const std::string kBelow32 = "mov.b32 r0, t; setp.lt.u32 p, t, 32; ";
const std::string kRows = ".shared .align 16 .b8 s[16]; ";

const std::vector<Twins> kTwins = {
    // Threads that only return early are no longer waited for.
    {"lanes_go_past",
     R"(part of the warp goes past bar.sync.*arrival by.*went past by block \(0,0,0\), thread \(16,0,0\))",
     kBelow16 + "@!p bra <<PAST~END>>; bar.sync 0; PAST:" + kKeep + "END:", 32, "", true},
    {"warp_goes_past", "part of the block goes past",
     kBelow32 + "@!p bra <<PAST~END>>; bar.sync 0; PAST:" + kKeep + "END:", 64, "", true},
    {"warp_goes_past_to_stmatrix", "part of the block goes past",
     ".shared .align 16 .b8 rows[128]; and.b32 r1, t, 7; mov.b32 r2, rows; mad.lo.u32 r1, r1, 16, r2;" + kBelow32 +
         "@!p bra <<PAST~END>>; bar.sync 0; PAST: @!p stmatrix.sync.aligned.m8n8.x1.shared.b16 [r1], {t}; END:",
     64, "", true},
    {"work_before_early_return", "goes past",
     kBelow32 + "@!p bra ELSE; bar.sync 0; PAST:" + kKeep + "ret; ELSE:" + kKeep + "<<bra PAST;~>>", 64, "", true},
    {"barrier_in_callee", "goes past.*f at", kBelow32 + "@p call f; <<~@!p call f;>>" + kKeep, 64,
     ".func f() { bar.sync 0; }", true},
    {"ragged_loop", "goes past",
     "mov.b32 r0, t; L: bar.sync 0; st.global.b32 [out], 0; add.u32 r0, r0, 64; setp.lt.u32 p, r0, 96; @p bra L;"
     "<<st.global.b32 [out+4], 0;~>>",
     64, "", true},
    {"skipped_in_one_turn", "part of the warp skips bar.sync in one turn of a loop",
     "mov.b32 r0, 0; L: setp.eq.u32 p, r0, <<t~1>>; @p bra NEXT; bar.sync 0; NEXT: add.u32 r0, r0, 1;"
     "setp.lt.u32 p, r0, 3; @p bra L;",
     32, "", true},
    {"ways_back_differ", "skips bar.sync",
     "mov.b32 r0, 0; L: add.u32 r0, r0, 1; setp.gt.u32 p, r0, 8; @p ret; setp.ne.u32 p, r0, <<t~5>>; @p bra NEXT; "
     "bar.sync 0;"
     "NEXT: setp.lt.u32 p, t, r0; @p bra L; st.global.b32 [out], 0; bra L;",
     32, "", true},
    {"two_instructions", "part of the block runs bar.sync, and part runs another",
     kBelow32 + "@p bra A; <<bar~barrier>>.sync 0; ret; A: <<bar~barrier>>.sync 0;", 64},
    {"two_instructions_in_a_warp", "part of the warp runs",
     kBelow16 + "@p bra A; <<bar~barrier>>.sync 0, 32; ret; A: <<bar~barrier>>.sync 0, 32;", 32},
    {"guarded_barrier", "disagree on the guard of bar.sync.*false guard",
     "setp.lt.u32 p, t, <<16~32>>; @p bar.sync 0, 32;", 64, "", true},
    {"barrier_numbers", "disagree on an operand", "shr.u32 r0, t, <<4~5>>; bar.sync r0, 32;", 64},
    {"counts", "the count of barrier 1.*arrival for (64|96) threads.*arrival for (64|96) threads",
     kBelow32 + "@p bra A; bar.sync 1, <<96~64>>; ret; A: bar.arrive 1, 64;", 64},
    {"reduction_and_sync", "only some threads reduce",
     kBelow32 + "@p bra A; <<barrier.sync 1~barrier.red.or.pred p, 1, p>>; ret; A: barrier.red.or.pred p, 1, p;", 64},
    {"different_barriers", "waits for ever for barrier 1.*wait by.*wait by",
     kBelow32 + "@p bra A; bar.sync <<2~1>>, 64; ret; A: bar.sync 1, 64;", 64},
    {"cluster_barrier", "part of the warp runs barrier.cluster",
     kBelow16 + "@p bra A; barrier.cluster.arrive<<.aligned~>>; bra B; A: barrier.cluster.arrive<<.aligned~>>;"
                "B: barrier.cluster.wait;",
     32},
    {"matrix_after_exit", "needs all 32 lanes.*exit by.*exit;",
     kRows + "setp.lt.u32 p, t, <<16~32>>; @!p exit; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [s];", 64},
    {"half_a_warpgroup", "part of the warpgroup runs",
     "setp.lt.u32 p, t, <<64~128>>; @p wgmma.fence.sync.aligned; wgmma.commit_group.sync.aligned;", 256},
    {"different_register_counts", "part of the warpgroup runs setmaxnreg",
     "setp.lt.u32 p, t, 64; @p bra L; setmaxnreg.dec.sync.aligned.u32 <<32~24>>; ret; L: "
     "setmaxnreg.dec.sync.aligned.u32 24;",
     128},
    {"uniform_branch", "disagree on the guard of bra.uni", "setp.lt.u32 p, t, <<16~32>>; @p bra.uni L; L:", 64, "",
     true},
    {"uniform_call", "disagree on an operand of call.uni",
     "setp.lt.u32 p, t, <<16~32>>; mov.u64 d1, f; @p mov.u64 d1, g; P: .callprototype _ (); call.uni d1, P;", 64,
     ".func f() { ret; } .func g() { ret; }", true},

    {"outside_own_mask", "lane 31 is not in its own mask 0x7fffffff", "bar.warp.sync <<0x7FFFFFFF~-1>>;", 32},
    {"source_outside_mask", "lane 16, which is not in the shuffle's member mask 0x0000ffff.*use by.*read of lane 16 by",
     kBelow16 + "@p shfl.sync.down.b32 r1, t, 1, 31, 0xFFFF; setp.lt.u32 p, t, <<16~15>>; @p mov.b32 r0, r1;" + kKeep,
     32},
    {"source_has_exited", "lane 16, which took no part",
     kBelow16 + "@!p exit; shfl.sync.idx.b32 r0, t, <<16~15>>, 31, -1;" + kKeep, 32},
    {"named_lanes_go_past", "the mask 0xffffffff names lane 16, which exits without coming.*went past by",
     kBelow16 + "@!p bra <<PAST~END>>; vote.sync.ballot.b32 r0, p, -1; PAST:" + kKeep + "END:", 32, "", true},
    {"masks_differ", "names lane 16.*arrival with mask 0xffffffff.*arrival with mask 0xffff0000",
     kBelow16 + "selp.b32 r1, <<-1~0xFFFF>>, 0xFFFF0000, p; bar.warp.sync r1;", 32, "", true},
    {"named_lanes_wait_elsewhere", "names lane 16, which waits for something else.*wait by.*barrier.sync",
     kBelow16 + "@p bar.warp.sync <<-1~0xFFFF>>; barrier.sync 0;", 32},
    {"meeting_in_two_places", "waits for something else",
     kBelow16 + "@p bra A; vote.sync.<<any~all>>.pred p, p, -1; bra B; A: vote.sync.all.pred p, p, -1; B:" + kKeep, 32},

    {"reduction_over_activemask", "shfl.sync.bfly.b32 takes its members from activemask.*activemask by.*__ballot_sync",
     kBelow16 +
         "vote.sync.ballot.b32 r1, p, -1; @!p ret; <<activemask.b32 r1;~>> shfl.sync.bfly.b32 r0, t, 1, 31, r1;" +
         kKeep,
     32},
    {"leader_is_assumed", "takes its members from activemask",
     "activemask.b32 r1; bfind.u32 r2, r1; shfl.sync.idx.b32 r0, t, <<0~r2>>, 31, r1;" + kKeep, 32},
    {"sum_is_stored_by_lane_0", "redux.sync.add.u32 takes its members",
     "activemask.b32 r1; redux.sync.add.u32 r0, t, r1; bfind.u32 r2, r1; setp.eq.u32 p, t, <<0~r2>>;"
     "@p st.global.b32 [out], r0;",
     32},
    {"ballot_over_activemask", "vote.sync.ballot.b32 takes its members",
     kBelow16 + "activemask.b32 r1; <<vote.sync.ballot.b32 r0, p, r1;~vote.sync.any.pred p, p, r1;>>" + kKeep, 32},
    {"activemask_passes_through_calls", "takes its members from activemask.*exchange at.*active at",
     ".param .b32 mask, lane, value; call (mask), active; ld.param.b32 r1, [mask]; bfind.u32 r2, r1;"
     "{ .param .b32 members; st.param.b32 [members], r1; st.param.b32 [lane], <<0~r2>>; call (value), exchange, "
     "(members, lane); }"
     "ld.param.b32 r0, [value];" +
         kKeep,
     32,
     ".func (.param .b32 d) active() { .reg .b32 r; activemask.b32 r; st.param.b32 [d], r; }"
     ".func (.param .b32 d) exchange(.param .b32 m, .param .b32 l) { .reg .b32 r, s; ld.param.b32 r, [m];"
     "ld.param.b32 s, [l]; shfl.sync.idx.b32 r, s, s, 31, r; st.param.b32 [d], r; }"},
};

using Divergence = ::testing::TestWithParam<Twins>;
TEST_P(Divergence, IsReportedAndItsTwinIsNot) { GetParam().check(); }
INSTANTIATE_TEST_SUITE_P(, Divergence, ::testing::ValuesIn(kTwins), Twins::name_of);

}  // namespace
}  // namespace ptxrun::testing
