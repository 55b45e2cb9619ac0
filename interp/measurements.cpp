#include "interp/measurements.h"

#include "interp/observe/meter.h"

namespace ptxrun {

observe::Profile Measurements::profile() const {
  observe::Profile all;
  for (const observe::Tally& tally : tallies) all.kernels.push_back(profile_of(tally));
  std::ranges::sort(all.kernels, [](const observe::KernelProfile& a, const observe::KernelProfile& b) {
    return std::tie(b.totals.warp_instructions, a.symbol) < std::tie(a.totals.warp_instructions, b.symbol);
  });
  return all;
}

Outcome run_measured(const Launch& launch, InterpreterOptions options, bool takes_profile, Measurements& measurements,
                     std::span<Buffer> own) {
  observe::Meter meter(takes_profile);
  meter.join(options.observers);
  options.counters_for = [&](const machine::Kernel& kernel) {
    meter.prepare(kernel);
    return meter.counters();
  };
  const std::shared_ptr<const ir::Program> program = measurements.programs.emplace_back(program_for(launch));
  Outcome outcome = Interpreter(std::move(options)).run(launch, program, own);
  if (!meter.parts().empty())
    meter.move_into(measurements.tallies.emplace_back(meter.make_tally()),
                    {launch.grid, launch.block, launch.shared_bytes});
  return outcome;
}

}  // namespace ptxrun
