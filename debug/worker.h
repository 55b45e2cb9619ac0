// The debugger's side of a process that runs the kernel.
#pragma once

#include <chrono>
#include <memory>

#include "debug/scene.h"
#include "debug/target.h"
#include "support/child_process.h"

namespace ptxrun::debug {

/// What a run looks for. It has the machine's events, of which `before` comes after the tick: the instruction does run.
class Goal : public machine::Observer {
 public:
  /// Called on coming to each tick.
  virtual void look() {}
  /// A replay has just repeated a `set`.
  virtual void on_edit() {}

  /// The latest that was offered.
  std::optional<Hit> found;
  /// A search backward runs forward, and takes only what lies before this.
  Tick limit = kNever;

  bool is_backward() const { return limit != kNever; }
};

/// One stretch of a run. It ends early at the launch's end, and, unless it is part of a search backward, on a hit.
struct Leg {
  Tick until = kNever;
  Seconds time{};
};

struct Progress {
  Tick tick = 0;
  bool has_ended = false;
  Seconds age{};  ///< How long it took to get here from the start.
  uint64_t printed_before = 0;
  std::string printed = {};
  std::optional<Hit> hit = {};
};
PTXRUN_WIRE_MEMBERS(Progress, tick, has_ended, age, printed_before, printed, hit)

/// Stands still inside an event and serves requests, until one tells it to run on.
class Worker final : public machine::Observer {
 public:
  /// A request is one of these, and then its arguments. The reply is a Status, and then the result or the error.
  using Handler = std::string (*)(Worker&, std::string_view arguments);
  enum class Status : uint8_t { kDone, kBadInput, kCannotRunHere };

  /// Runs the launch to its first tick, and sends that Progress. It and its forks live until their channels close.
  static void serve(const Target& target, bool sanitize, Channel channel);

  void aim(std::unique_ptr<Goal> goal);
  Goal& goal() const { return *goal_; }
  /// Those that it has already made must come first.
  void set_edits(std::vector<Edit> edits);
  /// The reply comes when the leg is over, and is a Progress.
  void run(Leg leg);
  /// Forks. The child has no goal, and sends its Progress on the channel that follows the request.
  void split();
  Progress take_progress();

  Scene scene;

 private:
  using Clock = std::chrono::steady_clock;

  Worker(const Target& target, Channel channel);

  void on_launch(machine::Grid& grid) override;
  void on_block_start(machine::Block& block) override;
  void on_call(const machine::Step& step, const machine::Activation& callee, const machine::CallSite& places) override;
  void on_exit(machine::Block& block, const machine::ThreadSet& threads) override;
  void before(const machine::Site& site, const machine::Step& step) override;
  void on_block_end(machine::Block& block) override;
  void on_finish(machine::Grid& grid) override;
  void on_fault(machine::Grid& grid, const Fault& fault) override;

  void arrive(const machine::Site* site);
  bool is_out_of_time();
  void repeat_edits();
  void pause();
  void reply(const std::function<std::string()>& work);
  [[noreturn]] void leave() const;

  Channel channel_;
  bool is_first_ = true;
  std::unique_ptr<Goal> goal_ = std::make_unique<Goal>();
  std::vector<Edit> edits_;
  size_t edits_made_ = 0;
  std::optional<Leg> leg_ = Leg{kFirstTick};
  Clock::time_point leg_start_ = Clock::now();
  uint32_t ticks_unclocked_ = 0;
  Progress progress_;
};

}  // namespace ptxrun::debug
