// Turns an access that is out of bounds or misaligned from a fault into a report, for --keep-going.
#include "interp/machine/thread_fault.h"
#include "interp/sanitize/actor.h"
#include "interp/sanitize/checks.h"

namespace ptxrun::sanitize {
namespace {

class BadAccesses final : public machine::Observer {
 public:
  explicit BadAccesses(Reports& reports) : reports_(reports) {}

  machine::Interest interest_in(const Site& /*site*/) override { return {}; }
  void on_block_end(Block& /*block*/) override { since_progress_ = 0; }
  void on_launch(Grid& /*grid*/) override { since_progress_ = 0; }

  bool forgives(const Step& step, const machine::ThreadFault& fault) override {
    const Actor actor = Actor::in(step.block, fault.thread);
    if (actor.site == nullptr || ++since_progress_ > kMostWithoutProgress) return false;
    reports_.add(
        fault.kind == FaultKind::kMisaligned ? Kind::kMisaligned : Kind::kOutOfBounds, *actor.site, nullptr,
        [&] { return Report{.message = fault.message, .sides = {actor.side(step.block.config.threads, "access")}}; });
    return true;
  }

 private:
  /// A loop that searches beyond its array would never end.
  static constexpr uint64_t kMostWithoutProgress = 1 << 22;

  Reports& reports_;
  uint64_t since_progress_ = 0;  ///< The bad accesses since a block last finished.
};

}  // namespace

Check bad_access_check(Reports& reports) { return std::make_unique<BadAccesses>(reports); }

}  // namespace ptxrun::sanitize
