// Gives a report the calls by which its offending thread really came, which its site alone cannot tell.
#include "interp/sanitize/actor.h"
#include "interp/sanitize/checks.h"

namespace ptxrun::sanitize {
namespace {

class CallStacks final : public machine::Observer {
 public:
  explicit CallStacks(Reports& reports) {
    reports.complete = [this](Report::Side& side) { add_callers(side); };
  }

  machine::Interest interest_in(const Site& /*site*/) override { return {}; }
  void on_launch(Grid& /*grid*/) override { running_.clear(); }
  void on_block_start(Block& block) override { running_.push_back(&block); }
  void on_block_end(Block& block) override { std::erase(running_, &block); }

 private:
  void add_callers(Report::Side& side) const {
    constexpr size_t kMostFrames = 32;
    const auto block = std::ranges::find(running_, side.block, &Block::index);
    if (side.actor != Report::Side::Actor::kThread || block == running_.end()) return;
    const machine::Position here = (*block)->here();
    // A report may be made after its thread has moved on.
    if (here.activation == nullptr || here.activation->threads == 0 || machine::frame_at(here).line != side.frame.line)
      return;
    side.callers.clear();
    side.possible_callers.clear();
    for (machine::Position at = here.caller(); at.activation != nullptr && side.callers.size() < kMostFrames;
         at = at.caller())
      std::ranges::move(machine::frame_at(at).source_frames, std::back_inserter(side.callers));
  }

  std::vector<const Block*> running_;
};

}  // namespace

Check call_stacks(Reports& reports) { return std::make_unique<CallStacks>(reports); }

}  // namespace ptxrun::sanitize
