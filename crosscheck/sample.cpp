#include "crosscheck/sample.h"

#include <algorithm>
#include <set>

#include "interp/kernel_arguments.h"
#include "interp/loaded_program.h"
#include "interp/machine/observer.h"
#include "support/stable_hash.h"

namespace ptxrun::crosscheck {
namespace {

// Work is counted in plain warp instructions, and not in seconds, so that the same blocks are chosen on each run.
constexpr uint64_t kWorkOfWholeGrid = uint64_t{1} << 25;
constexpr uint64_t kWorkOfSample = uint64_t{1} << 22;
constexpr uint64_t kLeastSample = 3;

uint64_t work_of(const ir::Instruction& instruction) {
  constexpr uint64_t kWarpProductOrFetch = 100;
  constexpr uint64_t kTileProduct = 2000;
  if (instruction.has(Effect::kAsync) && instruction.has(Effect::kWgmmaQueue, Effect::kTensorQueue))
    return kTileProduct;
  return instruction.has(Effect::kMma) || instruction.mnemonic->family() == Family::kTexture ? kWarpProductOrFetch : 1;
}

class WorkCounter final : public machine::Observer {
 public:
  void before(const machine::Site& site, const machine::Step& step) override {
    work += step.threads.warp_count() * work_of(*site.instruction);
  }

  uint64_t work = 1;
};

std::vector<uint64_t> spread_over(uint64_t clusters, uint64_t count) {
  std::set<uint64_t> chosen = {0, clusters - 1};
  for (StableRandom random(clusters); chosen.size() < count;) chosen.insert(random.next() % clusters);
  return {chosen.begin(), chosen.end()};
}

/// The number of clusters, or zero if they are not independent.
uint64_t independent_clusters(const Launch& launch, const std::shared_ptr<const ir::Program>& program,
                              ops::Options options) {
  if (launch.gpu != nullptr) options.profile = launch.gpu->with_compiler_of(options.profile);
  machine::GlobalMemory memory(options.profile.limits);
  const ir::Function& kernel = find_kernel(*program, launch.kernel);
  LoadedProgram loaded(program, memory, options);
  const machine::Kernel& code = loaded.lowered(kernel);
  if (code.sees_block_order || code.cancels_clusters || launch.cooperative) return 0;
  std::vector<Bytes> arguments(launch.arguments.size());
  std::ranges::transform(launch.arguments, arguments.begin(), &Argument::bytes);
  const KernelCall call{.grid = launch.grid, .block = launch.block, .arguments = arguments, .cluster = launch.cluster};
  const LaunchShape shape = check_launch(kernel, call, options.profile.limits);
  return shape.grid.volume() / shape.cluster.value_or(Dim3()).volume();
}

}  // namespace

std::vector<uint64_t> choose_sample(const Launch& launch, const std::shared_ptr<const ir::Program>& program,
                                    InterpreterOptions options) {
  const uint64_t clusters = independent_clusters(launch, program, options.lowering);
  if (clusters <= 2 * kLeastSample) return {};
  WorkCounter counter;
  options.observers = {&counter};
  options.sample = {clusters / 2};
  // A fault will show again, and sooner in this cluster than in the whole grid.
  if (!Interpreter(options).run(launch, program).finished()) return options.sample;
  const uint64_t each = counter.work;
  if (clusters <= kWorkOfWholeGrid / each) return {};
  return spread_over(clusters, std::max(kWorkOfSample / each, kLeastSample));
}

}  // namespace ptxrun::crosscheck
