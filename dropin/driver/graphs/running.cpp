// Running the steps of a graph, when its turn has come.
#include "dropin/driver/graphs/allocations.h"
#include "dropin/driver/graphs/conditions.h"
#include "dropin/driver/graphs/plan.h"

namespace ptxrun::dropin {
namespace {

void run_bodies(const Conditional& conditional, const std::vector<Plan>& bodies, CUctx_st& context) {
  const unsigned& value = conditional.condition->value;
  if (conditional.type != CU_GRAPH_COND_TYPE_WHILE) {
    const size_t chosen = conditional.type == CU_GRAPH_COND_TYPE_IF ? size_t{value == 0} : value;
    if (chosen < bodies.size()) run(bodies[chosen], context);
    return;
  }
  // A loop may be polling what the program or another stream will write.
  constexpr uint64_t kRoundsInATurn = 1024;
  // The kernel that was to end the loop may have faulted.
  const FailureWatch watch(context);
  for (uint64_t round = 1; value != 0 && !watch.has_failed(); ++round) {
    run(bodies.front(), context);
    if (round % kRoundsInATurn == 0) let_others_run();
  }
}

/// The steps after a fault still come to their events, so that nothing waits for ever.
void run_step(const Step& step, CUctx_st& context) try {
  if (!step.is_enabled) return;
  std::visit(
      [&]<class Kind>(const Kind& action) {
        if constexpr (std::is_same_v<Kind, ChildGraph>) {
          run(step.bodies.front(), context);
        } else if constexpr (std::is_same_v<Kind, Conditional>) {
          run_bodies(action, step.bodies, context);
        } else if constexpr (std::is_same_v<Kind, EventWait> || std::is_same_v<Kind, EventRecord>) {
          step.event_task();
        } else if constexpr (std::is_same_v<Kind, Allocate> || std::is_same_v<Kind, Free>) {
          perform(action);
        } else if constexpr (!std::is_same_v<Kind, Empty>) {
          perform(context, action);
        }
      },
      step.action);
} catch (...) {
  fail_work(context, result_of_exception());
}

/// Counts each step's unfinished dependencies, to tell which steps may start.
class ReadySteps {
 public:
  explicit ReadySteps(const std::vector<Step>& steps) : steps_(steps), dependents_(steps.size()) {
    for (size_t i = 0; i < steps.size(); ++i) {
      unmet_.push_back(steps[i].dependencies.size());
      for (const size_t earlier : steps[i].dependencies) dependents_[earlier].push_back(i);
      if (unmet_[i] == 0) ready_[steps[i].node_id] = i;
    }
  }

  bool has_ready() const { return !ready_.empty(); }
  size_t running() const { return running_; }

  size_t start_oldest() {
    ++running_;
    return ready_.extract(ready_.begin()).mapped();
  }
  void finish(size_t step) {
    --running_;
    for (const size_t later : dependents_[step]) {
      if (--unmet_[later] == 0) ready_[steps_[later].node_id] = later;
    }
  }

 private:
  const std::vector<Step>& steps_;
  std::vector<std::vector<size_t>> dependents_;
  std::vector<size_t> unmet_;
  std::map<uint64_t, size_t> ready_;
  size_t running_ = 0;
};

/// For the sanitizer, each step has a timeline that follows only the graph's start and the step's dependencies.
class StepTimelines {
 public:
  explicit StepTimelines(const std::vector<Step>& steps) : steps_(steps) {
    static uint64_t launches = 0;
    if (outer_ == nullptr) return;
    Timeline start = *outer_;
    if (start.venue.graph_launch == 0) start.venue.graph_launch = ++launches;
    timelines_.assign(steps.size(), start);
  }

  /// Null without the sanitizer.
  Timeline* start(size_t step) {
    if (outer_ == nullptr) return nullptr;
    Timeline& own = timelines_[step];
    own.venue.node = steps_[step].number;
    for (const size_t earlier : steps_[step].dependencies) {
      own.clock.join(timelines_[earlier].clock);
      own.chain = timelines_[earlier].chain;
    }
    return &own;
  }
  void finish() {
    for (const Timeline& each : timelines_) outer_->clock.join(each.clock);
  }

 private:
  const std::vector<Step>& steps_;
  Timeline* outer_ = Timeline::current();
  std::vector<Timeline> timelines_;
};

}  // namespace

void run(const Plan& plan, CUctx_st& context) {
  ReadySteps steps(plan.steps);
  StepTimelines timelines(plan.steps);
  while (steps.has_ready()) {
    const Task task = [&, step = steps.start_oldest()] {
      const Timeline::Scope scope(timelines.start(step));
      run_step(plan.steps[step], context);
      steps.finish(step);
    };
    if (steps.running() == 1 && !steps.has_ready()) {
      task();
    } else {
      // In a stream of its own, it holds up the other branches only until it has to wait.
      const auto branch = std::make_shared<CUstream_st>();
      branch->context = &context;
      branch->flags = CU_STREAM_NON_BLOCKING;
      submit_unordered(*branch, task);
    }
    wait_until([&] { return steps.has_ready() || steps.running() == 0; });
  }
  timelines.finish();
}

}  // namespace ptxrun::dropin
