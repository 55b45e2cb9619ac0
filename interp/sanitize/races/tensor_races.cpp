// Every access to tensor memory is asynchronous, and is a rectangle, so a short list of them stands in for shadow
// cells. A later access must happen after an earlier one is complete. The tensor core alone keeps the order in which
// its work was issued: the manual promises that for some pairs, and libraries rely on it for all. Fences of tcgen05 are
// not asked for, since Triton has none.
#include "interp/sanitize/races/tensor_races.h"

#include <fmt/format.h>

#include <set>

#include "interp/machine/tensor_access.h"
#include "interp/observe/area.h"

namespace ptxrun::sanitize {
namespace {

using machine::TensorTile;

/// One instruction of one warp, or of one thread on the tensor core.
struct Operation {
  Actor actor;
  Epoch issued;
  /// For the tensor core, what a commit passes on. For a warp, the time of its wait, and nothing before that.
  std::optional<Epoch> completed;
  /// For a load that is not complete: its results, and their copies. It is complete when one is used.
  std::set<const ir::Register*> results = {};

  const ir::Instruction& instruction() const { return *actor.site->instruction; }
  bool is_on_core() const { return instruction().has(Effect::kTensorQueue); }
};

struct TileAccess {
  std::shared_ptr<const Operation> operation;
  TensorTile tile;
  bool writes;

  std::string role() const {
    if (operation->instruction().is(Opcode::kTcgen05Dealloc)) return "deallocation";
    return writes ? "asynchronous write" : "asynchronous read";
  }
};

class TensorRaces final : public machine::Observer {
 public:
  TensorRaces(HappensBefore& order, Reports& reports) : order_(order), reports_(reports) {}

  void on_launch(Grid& /*grid*/) override { blocks_.clear(); }
  machine::Interest interest_in(const Site& /*site*/) override { return {.before = order_.kernel().has_tensor_memory}; }
  void on_block_end(Block& block) override { blocks_.erase(&block); }

  void before(const Site& site, const Step& step) override {
    if (blocks_.empty()) return;
    BlockState& state = blocks_[&step.block];
    for (const uint32_t warp : step.threads.warps()) {
      std::erase_if(state.pending[warp], [&](const std::shared_ptr<Operation>& operation) {
        if (!completes(*site.instruction, *operation)) return false;
        operation->completed = now_in(step.block);
        operation->results.clear();
        return true;
      });
    }
  }

  void on_tensor_access(const Site& site, const Step& step, const machine::TensorAccess& access) override {
    const ir::Instruction& instruction = *site.instruction;
    if (instruction.is(Opcode::kTcgen05Alloc)) return;
    const auto operation = std::make_shared<Operation>(
        Operation{{&site, step.block.index, access.thread}, now_in(step.block), std::nullopt});
    if (operation->is_on_core()) {
      operation->completed = order_.issue(step.block, access.thread, Queue::kTensorCore, false, nullptr);
    } else if (!instruction.is(Opcode::kTcgen05Dealloc)) {
      ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
        if (is_written) operation->results.insert(value.reg);
      });
      auto& pending = blocks_[&step.block].pending[access.thread / kWarpSize];
      // A loop that never waits must not make the list grow. The older access stays incomplete.
      if (pending.size() == kMostPending) pending.erase(pending.begin());
      pending.push_back(operation);
    }
    for (const TensorTile& tile : access.reads) {
      if (std::ranges::find(access.writes, tile) == access.writes.end()) check(step.block, {operation, tile, false});
    }
    for (const TensorTile& tile : access.writes) check(step.block, {operation, tile, true});
  }

 private:
  static constexpr size_t kMostPending = 4096;

  struct BlockState {
    std::vector<TileAccess> accesses;  ///< To its tensor memory, which a later one could still race with.
    std::array<std::vector<std::shared_ptr<Operation>>, kMaxWarps> pending;  ///< Its warps' loads and stores.
  };

  Epoch now_in(const Block& block) {
    const BlockClocks& clocks = order_.clocks_of(block);
    return {clocks.agent(), clocks.now()};
  }

  /// A `mov` waits for nothing, since ptxas gives both names one register.
  static bool completes(const ir::Instruction& next, Operation& operation) {
    if (operation.instruction().has(Effect::kStore)) return next.is(Opcode::kTcgen05WaitSt);
    bool uses_result = false;
    ir::for_each_value(next, [&](const ir::Value& value, bool is_written) {
      uses_result |= !is_written && value.reg != nullptr && operation.results.contains(value.reg);
    });
    if (!uses_result || !next.is(Opcode::kMov)) return uses_result || next.is(Opcode::kTcgen05WaitLd);
    for (const ir::Value& copy : next.operands.front().values) operation.results.insert(copy.reg);
    return false;
  }

  /// The lanes of a warp load, store and wait together, so any of them will do on either side.
  bool follows(const Block& block, const Operation& later, const Operation& earlier, Epoch epoch) {
    const auto lanes_of = [](const Operation& each) {
      return each.is_on_core() ? lane_bit(each.actor.thread) : kAllLanes;
    };
    const BlockClocks& clocks = order_.clocks_of(block);
    for (const uint32_t lane : SetBits(lanes_of(later))) {
      const uint32_t thread = later.actor.thread / kWarpSize * kWarpSize + lane;
      if (clocks.incomplete(thread, epoch.agent, earlier.actor.thread / kWarpSize, lanes_of(earlier), epoch.time) !=
          lanes_of(earlier))
        return true;
    }
    return false;
  }

  bool is_ordered(const Block& block, const Operation& later, const Operation& earlier) {
    if (later.is_on_core() && earlier.is_on_core() && follows(block, later, earlier, earlier.issued)) return true;
    return earlier.completed && follows(block, later, earlier, *earlier.completed);
  }

  void check(Block& block, const TileAccess& access) {
    const Operation& later = *access.operation;
    const bool frees = later.instruction().is(Opcode::kTcgen05Dealloc);
    std::vector<TileAccess>& accesses = blocks_[access.tile.block].accesses;
    std::erase_if(accesses, [&](const TileAccess& other) {
      if (other.operation == access.operation || !other.tile.overlaps(access.tile)) return false;
      const Operation& earlier = *other.operation;
      const bool is_after = is_ordered(block, later, earlier);
      if (!is_after && (access.writes || other.writes)) report(block, access, other);
      const bool repeats = earlier.actor.site == later.actor.site && earlier.issued.agent == later.issued.agent &&
                           earlier.actor.thread == later.actor.thread;
      return frees || ((is_after || repeats) && (access.writes || !other.writes) && access.tile.covers(other.tile));
    });
    if (!frees) accesses.push_back(access);
  }

  static std::string hint_for(const Operation& earlier) {
    if (!earlier.completed) {
      return fmt::format(
          "the earlier one is done only after tcgen05.wait::{}, and other warps need a barrier after that",
          earlier.instruction().has(Effect::kStore) ? "st" : "ld");
    }
    return earlier.is_on_core() ? "the earlier one is done only after tcgen05.commit and a wait at its mbarrier"
                                : "no barrier orders this after the earlier one's tcgen05.wait";
  }

  void report(Block& block, const TileAccess& later, const TileAccess& earlier) {
    const Actor& actor = later.operation->actor;
    const Actor& other = earlier.operation->actor;
    reports_.add(Kind::kRace, *actor.site, other.site, [&] {
      const TensorTile common{later.tile.block, std::max(later.tile.lane, earlier.tile.lane), 1,
                              std::max(later.tile.column, earlier.tile.column), 1};
      const Dim3 size = block.config.threads;
      return Report{.message = fmt::format("{} after {}, at {}", later.role(), earlier.role(),
                                           observe::describe(block, actor.thread, common.bytes(0))),
                    .sides = {actor.side(size, later.role()), other.side(size, "earlier " + earlier.role())},
                    .hint = hint_for(*earlier.operation)};
    });
  }

  HappensBefore& order_;
  Reports& reports_;
  std::map<const Block*, BlockState> blocks_;
};

}  // namespace

Check tensor_race_check(HappensBefore& order, Reports& reports) {
  return std::make_unique<TensorRaces>(order, reports);
}

}  // namespace ptxrun::sanitize
