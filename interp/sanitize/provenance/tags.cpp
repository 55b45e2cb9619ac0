#include "interp/sanitize/provenance/tags.h"

namespace ptxrun::sanitize::provenance {
namespace {

constexpr uint64_t kStoredBits = low_bits(48);

WarpOrigins all_of_origin(Origin origin) {
  WarpOrigins origins;
  origins.fill(origin);
  return origins;
}

template <auto Combine>
WarpOrigins combined(WarpOrigins a, const WarpOrigins& b) {
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) a[lane] = Combine(a[lane], b[lane]);
  return a;
}

}  // namespace

WarpOrigins* Tags::columns_of(const Activation& call) {
  if (recent_.first != &call) {
    std::vector<WarpOrigins>& columns = columns_[&call];
    columns.resize(size_t{plan_.columns_in(*call.code)} * warps_);
    recent_ = {&call, columns.data()};
  }
  return recent_.second;
}

WarpOrigins Tags::read(const Holder& holder, const WarpOrigins* columns, uint32_t warp) const {
  return holder.is_tagged() ? columns[size_t{holder.column} * warps_ + warp] : all_of_origin(holder.origin);
}

void Tags::write(const Holder& holder, WarpOrigins* columns, uint32_t warp, Lanes lanes,
                 const WarpOrigins& origins) const {
  WarpOrigins& tags = columns[size_t{holder.column} * warps_ + warp];
  if (lanes == kAllLanes) {
    tags = origins;
    return;
  }
  for (const uint32_t lane : SetBits(lanes)) tags[lane] = origins[lane];
}

void Tags::follow(const TagFlow& flow, const ThreadSet& threads) {
  WarpOrigins* const columns = columns_of(*block_.here().activation);
  for (const uint32_t warp : threads.warps()) {
    WarpOrigins result = read(flow.a, columns, warp);
    const WarpOrigins b = read(flow.b, columns, warp);
    switch (flow.rule) {
      case Rule::kAdd: result = combined<sum_of>(result, b); break;
      case Rule::kScramble: result = combined<scramble_of>(result, b); break;
      case Rule::kSubtract:
        // Less an address that was not followed, an address is a distance.
        for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
          const bool may_be_distance = flow.b.has_unknown && b[lane] == kNoObject && result[lane] != kNoObject;
          result[lane] = may_be_distance ? kMixed : difference_of(result[lane], b[lane]);
        }
        break;
      case Rule::kSelect: result = selected(flow, warp, result, b); break;
      case Rule::kShuffle: result = shuffled(flow, warp, result); break;
      default: break;
    }
    write(flow.to, columns, warp, threads[warp], result);
  }
}

WarpOrigins Tags::selected(const TagFlow& flow, uint32_t warp, WarpOrigins a, const WarpOrigins& b) const {
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    if (value_of(*flow.value, block_, warp * kWarpSize + lane) == 0) a[lane] = b[lane];
  }
  return a;
}

/// A lane's value came from one of the lanes that hold it, unless the shuffle has overwritten its own input.
WarpOrigins Tags::shuffled(const TagFlow& flow, uint32_t warp, const WarpOrigins& a) const {
  if (!flow.a.is_tagged()) return a;
  const ir::Value& result = block_.here().op().instruction->operands.front().values.front();
  if (result.reg == flow.value->reg) return all_of_origin(kMixed);
  WarpCells<Uint128> offered;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane)
    offered[lane] = value_of(*flow.value, block_, warp * kWarpSize + lane);
  WarpOrigins origins;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    const Uint128 received = value_of(result, block_, warp * kWarpSize + lane);
    std::optional<Origin> origin;
    for (uint32_t source = 0; source < kWarpSize; ++source) {
      if (offered[source] == received) origin = origin.value_or(a[source]) == a[source] ? a[source] : kMixed;
    }
    origins[lane] = origin.value_or(kMixed);
  }
  return origins;
}

void Tags::pass(const TagFlow& flow, const Activation& from, const Activation& to, const ThreadSet& threads) {
  const WarpOrigins* const sources = columns_of(from);
  WarpOrigins* const targets = columns_of(to);
  for (const uint32_t warp : threads.warps()) write(flow.to, targets, warp, threads[warp], read(flow.a, sources, warp));
}

Tags::Stored* Tags::stored_at(uint32_t thread, const std::byte* at) {
  if (block_.cluster.owner_of(at) == &block_) {
    const size_t word = static_cast<size_t>(at - block_.shared.data()) / sizeof(uint64_t);
    if (shared_.size() <= word) shared_.resize(word + 1);
    return &shared_[word];
  }
  const std::optional<uint32_t> address = block_.local.address_of(thread, at);
  if (!address) return nullptr;
  const size_t threads = size_t{warps_} * kWarpSize;
  const size_t depth = (machine::LocalMemory::kTop - 1 - *address) / sizeof(uint64_t);
  if (stacks_.size() <= depth * threads) stacks_.resize((depth + 1) * threads);
  return &stacks_[depth * threads + thread];
}

void Tags::follow(const TagFlow& flow, const WarpAccess& access) {
  WarpOrigins* const columns = columns_of(*block_.here().activation);
  const bool stores = flow.rule == Rule::kStore;
  WarpOrigins origins = stores ? read(flow.b, columns, access.warp) : all_of_origin(plan_.unknown);
  const bool is_elsewhere = access.shape.is_in_one_area() && block_.cluster.owner_of(access.shape.begin) != &block_;
  // A partial access, or a store with sinks, is shorter than its instruction says.
  const bool is_followed = !is_elsewhere && flow.offset + sizeof(uint64_t) <= access.size;
  for (const uint32_t lane : SetBits(is_followed ? access.lanes : 0)) {
    const uint32_t thread = access.warp * kWarpSize + lane;
    const std::byte* const at = access.at[lane] + flow.offset;
    Stored* const stored = stored_at(thread, at);
    if (stored == nullptr) continue;
    if (stores) {
      *stored = {static_cast<uint64_t>(value_of(*flow.value, block_, thread)) & kStoredBits, origins[lane]};
    } else if (stored->value == (load_as<uint64_t>(at) & kStoredBits)) {
      origins[lane] = stored->origin;
    }
  }
  if (!stores) write(flow.to, columns, access.warp, access.lanes, origins);
}

}  // namespace ptxrun::sanitize::provenance
