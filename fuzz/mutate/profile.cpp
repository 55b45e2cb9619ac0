#include "fuzz/mutate/profile.h"

#include <utility>

#include "gpu/verdict/reruns.h"
#include "interp/machine/block.h"

namespace ptxrun::mutate {
namespace {

/// Sums of hashes, which the order of the threads does not change.
struct Digest {
  uint64_t threads = 0;
  uint64_t results = 0;
};

uint64_t digest_of(const machine::Block& block, uint32_t thread, uint64_t value) {
  const uint64_t place = block.config.blocks.index_of(block.index) * machine::kMaxWarps * machine::kWarpSize + thread;
  return StableRandom(StableRandom(place).next() ^ value).next();
}

/// Fills in the profile during the first run, and compares each later run with that.
class Profiler final : public machine::Observer {
 public:
  void on_launch(machine::Grid& grid) override {
    grid_depth_ = grid.config.blocks.z;
    sites_.clear();
    for (const machine::Site& site : grid.config.kernel.sites) {
      const ir::Function& function = *site.code->function;
      Records& records = functions_[&function];
      records.instructions.resize(function.body.size());
      records.ranges.resize(function.registers.size());
      sites_.push_back(
          {&records.instructions.at(static_cast<size_t>(site.instruction - function.body.data())), &records.ranges});
    }
  }

  void before(const machine::Site& site, const machine::Step& step) override {
    Record& record = *sites_[site.number].record;
    const machine::ThreadSet& present = step.block.scheduler.running().threads;
    present.for_each(
        [&](uint32_t thread) { record.latest.threads += digest_of(step.block, thread, step.threads.has(thread)); });
    if (!is_first_run_) return;
    InstructionProfile& profile = record.profile;
    profile.is_reached = true;
    for (const uint32_t warp : present.warps()) {
      profile.has_whole_warps &= present[warp] == machine::kAllLanes;
      profile.passes_guard |= step.threads[warp] != 0;
      profile.fails_guard |= step.threads[warp] != present[warp];
    }
  }

  void after(const machine::Site& site, const machine::Step& step) override {
    const SiteRecords& records = sites_[site.number];
    ir::for_each_value(*site.instruction, [&](const ir::Value& value, bool is_written) {
      if (!is_written || value.kind != ir::Value::Kind::kRegister) return;
      const machine::Slot slot = step.block.config.kernel.slot_of(*value.reg, *site.code);
      const uint32_t bits = std::min(isa::bits_of(value.reg->type), 64U);
      step.threads.for_each([&](uint32_t thread) {
        const uint64_t result = step.registers.read64(slot, thread) & low_bits(bits);
        records.record->latest.results += digest_of(step.block, thread, result);
        if (is_first_run_ && !value.reg->module_scope) (*records.ranges)[value.reg->index].add(result, bits);
      });
    });
  }

  void on_access(const machine::Site& site, const machine::Step& /*step*/, const machine::WarpAccess& access) override {
    if (!is_first_run_) return;
    InstructionProfile& profile = sites_[site.number].record->profile;
    for (const uint32_t lane : machine::SetBits(access.lanes)) {
      const auto widen = [&, begin = reinterpret_cast<uintptr_t>(access.at[lane])](Footprint& footprint) {
        footprint = {std::min(footprint.begin, begin), std::max(footprint.end, begin + access.size)};
      };
      if (access.direction != machine::Direction::kWrite) widen(profile.loaded);
      if (access.direction != machine::Direction::kRead) widen(profile.stored);
    }
  }

  /// `varied` is what the run that has just ended chose otherwise.
  void end_run(Dependence::Kind varied) {
    for (auto& [function, records] : functions_) {
      for (auto& [profile, first, latest] : records.instructions) {
        if (is_first_run_) first = latest;
        const bool differs = latest.results != first.results;
        profile.threads_vary |= latest.threads != first.threads;
        profile.varies_with_schedule |= differs && varied == Dependence::Kind::kSchedule;
        profile.varies_with_nans |= differs && varied == Dependence::Kind::kNanPayload;
        profile.varies_with_undefined |= differs && varied == Dependence::Kind::kUndefined;
        latest = {};
      }
    }
    is_first_run_ = false;
  }

  void add_to(LaunchProfile& launch) const {
    launch.grid_depth = grid_depth_;
    for (const auto& [function, records] : functions_) {
      FunctionProfile& profile =
          launch.functions[{std::string(function->module->source->name()), std::string(function->name)}];
      for (const Record& record : records.instructions) profile.instructions.push_back(record.profile);
      for (const ir::Register& reg : function->registers) {
        if (!records.ranges[reg.index].is_empty()) profile.registers[reg.name] = records.ranges[reg.index];
      }
    }
  }

 private:
  struct Record {
    InstructionProfile profile;
    Digest first;
    Digest latest;
  };
  struct Records {
    std::vector<Record> instructions;
    std::vector<Range> ranges;
  };
  struct SiteRecords {
    Record* record;
    std::vector<Range>* ranges;
  };

  std::map<const ir::Function*, Records> functions_;
  std::vector<SiteRecords> sites_;
  uint32_t grid_depth_ = 0;
  bool is_first_run_ = true;
};

}  // namespace

LaunchProfile profile_of(const Launch& launch, InterpreterOptions options) {
  const std::shared_ptr<const ir::Program> program = compile(launch.files);
  Profiler profiler;
  options.observers = {&profiler};
  LaunchProfile profile{Interpreter(options).run(launch, program)};
  if (!profile.outcome.finished()) return profile;
  profiler.end_run(Dependence::Kind::kNone);
  Reruns reruns(launch, program, options);
  for (size_t i = 0; i < Reruns::kChoices.size(); ++i) {
    const bool has_finished = reruns.first(i + 1).back().finished();
    profiler.end_run(Reruns::kChoices[i].tests);
    if (!has_finished) break;
  }
  profile.dependence = dependence_of(launch, profile.outcome, reruns);
  profiler.add_to(profile);
  return profile;
}

}  // namespace ptxrun::mutate
