#include "interp/ops/warp_span.h"

namespace ptxrun::ops {

void note_span(const machine::Accessor& accessor, Lanes lanes, const WarpSpan& span) {
  if (span.pattern == WarpSpan::Pattern::kRun) accessor.noted(span.host, size_t{kWarpSize} * accessor.size());
  if (span.pattern != WarpSpan::Pattern::kScattered) return;
  // Neighbouring lanes often make a run, as the rows of a tile do.
  uint32_t start = span.offsets[machine::lowest(lanes)];
  uint32_t end = start + accessor.size();
  for (const uint32_t lane : SetBits(lanes)) {
    const uint32_t offset = span.offsets[lane];
    if (offset < start || offset > end) {
      accessor.noted(span.host + start, end - start);
      start = end = offset;
    }
    end = std::max(end, offset + accessor.size());
  }
  accessor.noted(span.host + start, end - start);
}

void announce_span(const Op& op, const Step& step, Direction direction, uint32_t size, uint32_t elements, uint32_t warp,
                   const WarpSpan& span) {
  using Pattern = machine::AccessShape::Pattern;
  if (step.block.config.observers.audience_of(*op.site).accesses == 0) return;
  WarpPointers pointers;
  WarpCells<uint32_t> offsets;
  machine::AccessShape shape;
  if (span.pattern == WarpSpan::Pattern::kRun) {
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) pointers[lane] = span.host + size_t{lane} * size;
    shape = {Pattern::kRun, span.host, span.host + size_t{kWarpSize} * size};
  } else if (span.pattern == WarpSpan::Pattern::kSame) {
    pointers.fill(span.host);
    shape = {Pattern::kSame, span.host, span.host + size};
  } else if (span.is_on_stacks) {
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) pointers[lane] = span.host + span.offsets[lane];
    shape = {Pattern::kStacks};
  } else {
    // Offsets have 31 bits, and baseline vectors can compare only signed words.
    int32_t lowest = INT32_MAX;
    int32_t highest = 0;
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      pointers[lane] = span.host + span.offsets[lane];
      lowest = std::min(lowest, static_cast<int32_t>(span.offsets[lane]));
      highest = std::max(highest, static_cast<int32_t>(span.offsets[lane]));
    }
    for (uint32_t lane = 0; lane < kWarpSize; ++lane)
      offsets[lane] = span.offsets[lane] - static_cast<uint32_t>(lowest);
    shape = {lowest == highest ? Pattern::kSame : Pattern::kScattered, span.host + lowest, span.host + highest + size,
             offsets.data()};
  }
  announce_elements(op, step, {direction, size, warp, step.threads[warp], pointers, nullptr, shape}, elements);
}

}  // namespace ptxrun::ops
