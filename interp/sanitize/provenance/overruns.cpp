// Finds accesses that leave the variable that their address came from. docs/guides/bounds.md gives the rules.
#include <fmt/format.h>

#include "interp/sanitize/checks.h"
#include "interp/sanitize/provenance/places.h"
#include "interp/sanitize/provenance/tags.h"

namespace ptxrun::sanitize {
namespace provenance {
namespace {

/// One thread's part of an access.
struct Touch {
  Direction direction;
  uint32_t thread;
  const std::byte* at;
  uint32_t size;
};

/// Whether an access that lies partly in its object has no use for the rest. Compilers widen loads, and libraries reach
/// a byte through the word or the vector around it.
bool is_only_widened(const Site& site, Grid& grid, const Touch& touch, const Place& place, const Holder& address) {
  const int64_t begin = std::max<int64_t>(-place.offset, 0);
  const int64_t end = std::min<int64_t>(static_cast<int64_t>(place.object_size) - place.offset, touch.size);
  if (begin >= end || touch.direction == Direction::kWrite) return false;
  if (touch.direction == Direction::kAtomic) return true;
  if (!site.instruction->is(Opcode::kLd)) return false;
  if (address.is_rounded || touch.size <= sizeof(uint32_t)) return true;
  const ir::Function& function = *site.code->function;
  const ir::UsedBytes& used = grid.used_bytes.try_emplace(&function, function).first->second;
  const uint64_t inside = low_bits(static_cast<uint32_t>(end - begin)) << begin;
  return (used.of(*site.instruction) & ~inside) == 0 || used.is_compared_by_swap(*site.instruction);
}

class OverrunCheck final : public machine::Observer {
 public:
  explicit OverrunCheck(Reports& reports) : reports_(reports) {}

  void on_launch(Grid& grid) override {
    plan_ = &grid.config.kernel.analysis<Plan>();
    blocks_.clear();
    recent_ = {};
  }
  machine::Interest interest_in(const Site& site) override { return (*plan_)[site].interest; }

  void before(const Site& site, const Step& step) override {
    const SitePlan& plan = (*plan_)[site];
    follow(plan, Flow::Time::kBefore, step);
    if (plan.allocated == kNoObject) return;
    const ir::Value& size = site.instruction->operand("size")->values.front();
    step.threads.for_each([&](uint32_t thread) {
      state_of(step.block)
          .places.begin_alloca(plan.allocated, thread, static_cast<uint64_t>(value_of(size, step.block, thread)));
    });
  }

  void after(const Site& site, const Step& step) override {
    const SitePlan& plan = (*plan_)[site];
    follow(plan, Flow::Time::kAfter, step);
    if (plan.allocated != kNoObject)
      step.threads.for_each([&](uint32_t thread) { state_of(step.block).places.end_alloca(thread); });
  }

  void on_access(const Site& site, const Step& step, const WarpAccess& access) override {
    const SharedRange safe = plan_->safe_range(site);
    const Bytes& shared = step.block.shared;
    if (distance_from(shared.data(), access.shape.begin) < safe.begin ||
        distance_from(shared.data(), access.shape.end) - 1 >= std::min<uint64_t>(safe.end, shared.size()))
      check_and_follow(site, step, access);
  }

  void on_copy(const Site& site, const Step& step, const machine::AsyncCopy& copy) override {
    const SitePlan& plan = (*plan_)[site];
    const auto check_end = [&](const Holder& address, Direction direction, const std::byte* at, uint32_t size) {
      if (!address.may_be_object() || at == nullptr) return;
      const Origin origin =
          !address.is_tagged()
              ? address.origin
              : state_of(step.block).tags.origins(address, copy.thread / kWarpSize)[copy.thread % kWarpSize];
      if (is_object(origin)) check(site, step.block, {direction, copy.thread, at, size}, origin, address);
    };
    check_end(plan.to, Direction::kWrite, copy.to, copy.size);
    check_end(plan.from, Direction::kRead, copy.from, copy.size);
    check_end(plan.mbarrier, Direction::kAtomic, copy.mbarrier, sizeof(uint64_t));
  }

  void on_call(const Step& step, const Activation& callee, const machine::CallSite& /*call*/) override {
    const machine::Position call = step.block.here();
    for (const TagFlow& flow : (*plan_)[*call.op().site].flows) {
      if (flow.time == Flow::Time::kCall && flow.callee == callee.code)
        state_of(step.block).tags.pass(flow, *call.activation, callee, step.threads);
    }
  }

  void on_return(const Step& step, const machine::CallSite& /*call*/) override {
    const Activation& callee = *step.block.here().activation;
    for (const TagFlow& flow : (*plan_)[*step.block.here().caller().op().site].flows) {
      if (flow.time == Flow::Time::kReturn && flow.callee == callee.code)
        state_of(step.block).tags.pass(flow, callee, *callee.caller, step.threads);
    }
  }

  /// Another block may come to have its address.
  void on_block_end(Block& block) override {
    if (blocks_.erase(&block) != 0) recent_ = {};
  }

 private:
  struct BlockState {
    BlockState(const Plan& plan, Block& block) : tags(plan, block), places(plan.objects, block) {}

    Tags tags;
    Places places;
  };

  static Lanes lanes_with(Origin origin, const WarpOrigins& origins) {
    Origin differences = 0;
    for (const Origin each : origins) differences |= each ^ origin;
    if (differences == 0) return kAllLanes;
    Lanes lanes = 0;
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) lanes |= origins[lane] == origin ? lane_bit(lane) : 0;
    return lanes;
  }

  BlockState& state_of(Block& block) {
    if (recent_.first != &block) recent_ = {&block, &blocks_.try_emplace(&block, *plan_, block).first->second};
    return *recent_.second;
  }

  void follow(const SitePlan& plan, Flow::Time time, const Step& step) {
    for (const TagFlow& flow : plan.flows) {
      if (flow.time == time) state_of(step.block).tags.follow(flow, step.threads);
    }
  }

  [[gnu::noinline]] void check_and_follow(const Site& site, const Step& step, const WarpAccess& access) {
    const SitePlan& plan = (*plan_)[site];
    BlockState& state = state_of(step.block);
    if (!plan.accessed.is_tagged()) {
      check(site, step.block, access, access.lanes, plan.accessed.origin);
    } else {
      const WarpOrigins origins = state.tags.origins(plan.accessed, access.warp);
      for (Lanes left = access.lanes; left != 0;) {
        const Origin origin = origins[lowest(left)];
        const Lanes alike = lanes_with(origin, origins) & left;
        check(site, step.block, access, alike, origin);
        left &= ~alike;
      }
    }
    for (const TagFlow& flow : plan.flows) {
      if (flow.time == Flow::Time::kAccess) state.tags.follow(flow, access);
    }
  }

  void check(const Site& site, Block& block, const WarpAccess& access, Lanes lanes, Origin origin) {
    if (!is_object(origin) || state_of(block).places.surely_holds(origin, access, lanes)) return;
    for (const uint32_t lane : SetBits(lanes)) {
      const Touch touch{access.direction, access.warp * kWarpSize + lane, access.at[lane], access.size};
      check(site, block, touch, origin, (*plan_)[site].accessed);
    }
  }

  void check(const Site& site, Block& block, const Touch& touch, Origin origin, const Holder& address) {
    const std::optional<Place> place =
        state_of(block).places.place_in(origin, touch.thread, touch.at, address.is_passed);
    if (!place || place->holds(touch.size) || is_only_widened(site, block.grid, touch, *place, address)) return;
    reports_.add(Kind::kOutOfBounds, site, nullptr, [&] { return report_of(block, touch, *place); });
  }

  Report report_of(Block& block, const Touch& touch, const Place& place) {
    constexpr std::array<std::string_view, 3> kVerbs = {"read", "write", "atomic update"};
    const std::string verb(kVerbs[static_cast<size_t>(touch.direction)]);
    const Object& object = plan_->objects[place.origin];
    std::string message =
        fmt::format("{} of {} byte{} at offset {} of {} ({}{} bytes)", verb, touch.size, touch.size == 1 ? "" : "s",
                    place.offset, object.name(), object.has_exact_size ? "" : "at most ", place.object_size);

    // An access that begins inside hits what follows the object.
    const uint64_t skipped = place.holds(1) ? place.object_size - static_cast<uint64_t>(place.offset) : 0;
    const std::optional<Place> hit = state_of(block).places.place_of(touch.thread, touch.at + skipped);
    // What no part of a depot holds is padding, or a variable that nothing tells of.
    if (hit && !plan_->objects[hit->origin].is_whole_depot())
      message += fmt::format(", which reaches offset {} of {}", hit->offset, plan_->objects[hit->origin].name());
    return {.message = std::move(message),
            .sides = {Actor::in(block, touch.thread).side(block.config.threads, verb)},
            .hint = !object.has_exact_size && !object.variable->module->is_for_debugging
                        ? "with -G, local variables have their names and exact sizes"
                        : ""};
  }

  Reports& reports_;
  const Plan* plan_ = nullptr;
  std::unordered_map<const Block*, BlockState> blocks_;
  std::pair<const Block*, BlockState*> recent_;
};

}  // namespace
}  // namespace provenance

Check overrun_check(Reports& reports) { return std::make_unique<provenance::OverrunCheck>(reports); }

}  // namespace ptxrun::sanitize
