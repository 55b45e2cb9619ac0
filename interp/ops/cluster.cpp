#include "interp/machine/cluster.h"

#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"

namespace ptxrun::ops {
namespace {

using machine::kRankShift;

uint64_t with_rank(uint64_t address, uint8_t rank) {
  return (address & ~(uint64_t{0xFF} << kRankShift)) | uint64_t{rank} << kRankShift;
}

uint32_t rank_of(uint32_t address) { return address >> kRankShift; }

void arrive(const Op& /*op*/, const Step& step) { step.block.cluster.arrive(step.block, step.threads); }
void wait(const Op& /*op*/, const Step& step) { step.block.cluster.wait(step.block, step.threads); }

}  // namespace

Lowerings cluster_lowerings() {
  using enum Opcode;
  return {
      {kBarrierClusterArrive, [](Emitter& e) { e.emit<arrive>(); }},
      {kBarrierClusterWait, [](Emitter& e) { e.emit<wait>(); }},
      {kMapa, threadwise<with_rank>},
      {kGetctarank, threadwise<rank_of>},
  };
}

}  // namespace ptxrun::ops
