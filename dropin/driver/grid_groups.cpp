// The device runtime's functions for synchronizing a grid, which numba calls.
#include "dropin/driver/jit.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

constexpr std::string_view kName = "<grid groups>";

// A handle is the address of a cooperative launch's workspace, and null in any other launch. Its first word, which
// cooperative_groups.h leaves alone, counts the arrivals of blocks.
constexpr std::string_view kPtx = R"(.version 7.0
.target sm_70
.address_size 64

.weak .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 low, high;
  .reg .b64 workspace;
  mov.b32 high, %envreg1;
  mov.b32 low, %envreg2;
  mov.b64 workspace, {low, high};
  st.param.b64 [handle], workspace;
  ret;
}

.weak .func (.param .b32 error) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .pred not_cooperative, follows, early;
  .reg .b32 x, y, z, blocks, arrivals, round;
  .reg .b64 workspace;
  ld.param.b64 workspace, [handle];
  setp.eq.b64 not_cooperative, workspace, 0;
  @not_cooperative trap;
  barrier.sync 0;
  mov.b32 x, %tid.x;
  mov.b32 y, %tid.y;
  mov.b32 z, %tid.z;
  or.b32 x, x, y;
  setp.ne.b32 follows, x, 0;
  setp.ne.or.b32 follows, z, 0, follows;
  @follows bra done;
  mov.b32 x, %nctaid.x;
  mov.b32 y, %nctaid.y;
  mov.b32 z, %nctaid.z;
  mul.lo.u32 blocks, x, y;
  mul.lo.u32 blocks, blocks, z;
  atom.acq_rel.gpu.add.u32 arrivals, [workspace], 1;
  div.u32 round, arrivals, blocks;
wait:
  ld.acquire.gpu.u32 arrivals, [workspace];
  div.u32 arrivals, arrivals, blocks;
  setp.eq.u32 early, arrivals, round;
  @early bra wait;
done:
  barrier.sync 0;
  st.param.b32 [error], 0;
  ret;
}
)";

}  // namespace

void link_grid_groups(Sources& sources) {
  if (std::ranges::count(sources.files, kName, &PtxFile::name) == 0 &&
      std::ranges::any_of(sources.files,
                          [](const PtxFile& file) { return contains(file.text, "cudaCGGetIntrinsicHandle"); }))
    sources.files.push_back({std::string(kName), std::string(kPtx)});
}

}  // namespace ptxrun::dropin
