#include "crosscheck/agent/graphs.h"

#include <fmt/format.h>

namespace ptxrun::agent {
namespace {

constexpr const char* kChangedUnseen = "its graph was changed in a way that ptxrun does not follow";

}  // namespace

/// Runs the graph in stages as it is made, and restores the executable graph once the program has launched it.
class Graphs::StagedLaunch final : public Attendant {
 public:
  using Numbers = std::map<size_t, uint64_t>;

  /// `chosen` has the number from Ledger::take() for some of the shadow's nodes.
  StagedLaunch(CUgraphExec executable, std::shared_ptr<Shadow> shadow, CUstream stream, const Numbers& chosen)
      : executable_(executable), shadow_(std::move(shadow)) {
    std::vector<Stage> stages;
    try {
      stages = prepare(stream, chosen);
    } catch (const Unchecked& why) {
      for (const auto& each : chosen) the<Ledger>().skip(*shadow_->nodes[each.first].kernel, why);
    }
    for (const Stage& stage : stages) {
      std::unique_ptr<Attendant> attendant;
      if (stage.kernel != nullptr) {
        attendant = std::make_unique<Observation>(stage.request, *stage.kernel, stage.number, solitude_);
      } else {
        attendant = std::make_unique<TimedLaunch>(work(), stream);
      }
      attendant->finish(cuGraphLaunch(stage.executable.get(), stream) == CUDA_SUCCESS);
    }
    timed_.emplace(work(), stream);
  }

  void finish(bool has_succeeded) override {
    timed_->finish(has_succeeded);
    if (!is_idle_) return;
    try {
      agent::update(executable_, shadow_->graph.get());
    } catch (const Unchecked& why) {
      // After a fault no launch works any more. Otherwise the program would go on with a graph that does nothing.
      if (!has_succeeded || cuCtxSynchronize() != CUDA_SUCCESS) return;
      fmt::print(stderr, "ptxrun: cannot restore a graph: {}\n", why.reason);
      std::abort();
    }
  }

 private:
  struct Stage {
    OwnedExecutable executable;
    Kernel* kernel = nullptr;  ///< Null unless the stage is one kernel that is checked.
    uint64_t number = 0;
    LaunchRequest request = {};
  };

  Watchdog::Work work() const { return {.context = shadow_->context, .graph = shadow_->kernels}; }

  /// Nothing has run, and the executable graph is as it was, if this throws.
  std::vector<Stage> prepare(CUstream stream, const Numbers& chosen) {
    solitude_.require_quiet();
    const InContext current(shadow_->context);
    const OwnedGraph twin = idle_twin_of(shadow_->graph.get());
    std::vector<Stage> stages;
    const std::span<const Node> nodes = shadow_->nodes;
    for (size_t first = 0, end = 0; first < nodes.size(); first = end) {
      // A disabled node or a child graph is left out, and so are the edges through it.
      const auto joins = [&](size_t i) {
        return !chosen.contains(i) && !chosen.contains(first) && nodes[i].place == nodes[i - 1].place + 1 &&
               nodes[i].graph == nodes[first].graph;
      };
      for (end = first + 1; end < nodes.size() && joins(end);) ++end;
      Stage& stage = stages.emplace_back(Stage{stage_of(nodes.subspan(first, end - first))});
      if (!chosen.contains(first)) continue;
      stage.kernel = nodes[first].kernel;
      stage.number = chosen.at(first);
      stage.request = request_of(nodes[first].handle, stream);
    }
    // This changes nothing, and shows that the way back is open.
    agent::update(executable_, shadow_->graph.get());
    agent::update(executable_, twin.get());
    is_idle_ = true;
    return stages;
  }

  Solitude solitude_;
  CUgraphExec executable_;
  std::shared_ptr<Shadow> shadow_;
  bool is_idle_ = false;
  std::optional<TimedLaunch> timed_;
};

void Graphs::Shadow::read_nodes(CUgraph source) {
  nodes = nodes_in_order(source);
  std::erase_if(nodes, [&](const Node& node) { return disabled.contains(node.handle); });
  std::vector<Kernel*> found;
  for (const Node& node : nodes) {
    if (node.kernel != nullptr) found.push_back(node.kernel);
  }
  kernels = std::make_shared<const std::vector<Kernel*>>(std::move(found));
}

void Graphs::Shadow::copy(CUgraph source) {
  copies.clear();
  kernels = nullptr;
  try {
    graph = clone_of(source);
  } catch (const Unchecked& why) {
    graph = nullptr;
    why_unchecked = why.reason;
    read_nodes(source);
  }
}

std::shared_ptr<Graphs::Shadow> Graphs::shadow_of(CUgraphExec executable) {
  const std::scoped_lock lock(mutex_);
  const auto found = shadows_.find(executable);
  if (found == shadows_.end()) throw Unchecked{kChangedUnseen};
  return found->second;
}

void Graphs::instantiate(CUgraphExec executable, CUgraph graph) {
  auto shadow = std::make_shared<Shadow>(Shadow{PTXRUN_ASK(cuCtxGetCurrent)});
  shadow->copy(graph);
  if (shadow->graph != nullptr) {
    for (const CUgraphNode node : handles_in(graph))
      shadow->copies[node] = PTXRUN_ASK(cuGraphNodeFindInClone, node, shadow->graph.get());
  }
  const std::scoped_lock lock(mutex_);
  shadows_[executable] = std::move(shadow);
}

/// The driver pairs the new graph's nodes with the first one's by rules of its own, so `copies` stays empty.
void Graphs::update(CUgraphExec executable, CUgraph graph) {
  const std::shared_ptr<Shadow> shadow = shadow_of(executable);
  if (!shadow->disabled.empty()) shadow->why_unchecked = kChangedUnseen;
  shadow->copy(graph);
}

void Graphs::change(CUgraphExec executable, CUgraphNode node, const std::function<CUresult(CUgraphNode)>& change) {
  const std::shared_ptr<Shadow> shadow = shadow_of(executable);
  if (!shadow->why_unchecked.empty()) return;
  const auto copy = shadow->copies.find(node);
  if (copy == shadow->copies.end() || change(copy->second) != CUDA_SUCCESS) shadow->why_unchecked = kChangedUnseen;
  shadow->kernels = nullptr;
}

void Graphs::enable(CUgraphExec executable, CUgraphNode node, bool is_enabled) {
  change(executable, node, [&](CUgraphNode copy) {
    std::set<CUgraphNode>& disabled = shadow_of(executable)->disabled;
    disabled.erase(copy);
    if (!is_enabled) disabled.insert(copy);
    return CUDA_SUCCESS;
  });
}

void Graphs::destroy(CUgraphExec executable) {
  const std::scoped_lock lock(mutex_);
  shadows_.erase(executable);
}

void Graphs::forget(CUcontext context) {
  const std::scoped_lock lock(mutex_);
  forget_idle_parts(context);
  std::erase_if(shadows_, [&](const auto& entry) {
    // The driver frees them with the context.
    if (entry.second->context == context) std::ignore = entry.second->graph.release();
    return entry.second->context == context;
  });
}

std::unique_ptr<Attendant> Graphs::attend_launch(CUgraphExec executable, CUstream stream) {
  if (is_being_captured(stream)) return nullptr;
  const std::shared_ptr<Shadow> shadow = shadow_of(executable);
  if (shadow->kernels == nullptr) shadow->read_nodes(shadow->graph.get());
  StagedLaunch::Numbers chosen;
  for (size_t i = 0; i < shadow->nodes.size(); ++i) {
    Kernel* const kernel = shadow->nodes[i].kernel;
    const std::optional<uint64_t> number = kernel != nullptr ? the<Ledger>().take(*kernel) : std::nullopt;
    if (number && shadow->why_unchecked.empty()) chosen[i] = *number;
    if (number && !shadow->why_unchecked.empty()) the<Ledger>().skip(*kernel, {shadow->why_unchecked});
  }
  if (!chosen.empty()) return std::make_unique<StagedLaunch>(executable, shadow, stream, chosen);
  return std::make_unique<TimedLaunch>(Watchdog::Work{.context = shadow->context, .graph = shadow->kernels}, stream);
}

}  // namespace ptxrun::agent
