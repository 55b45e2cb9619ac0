#include "interp/observe/counter.h"

#include <utility>

#include "interp/machine/block.h"
#include "interp/observe/requests.h"

namespace ptxrun::observe {
namespace {

using machine::Site;
using machine::Step;

/// The register that says where `brx.idx` or an indirect call goes, which is its first source operand.
const ir::Register* selector_of(const ir::Instruction& instruction) {
  if (!instruction.has(Effect::kBranch, Effect::kCall)) return nullptr;
  const ir::Operand& target = instruction.operands[instruction.callee_index()];
  return target.values.empty() ? nullptr : target.values.front().reg;
}

bool is_branch(const ir::Instruction& instruction) {
  return instruction.has(Effect::kBranch) || selector_of(instruction) != nullptr ||
         (instruction.guard && instruction.has(Effect::kCall, Effect::kReturn, Effect::kExit));
}

/// Other instructions access memory in ways that the manual leaves open, or through units of their own.
bool makes_requests(const ir::Instruction& instruction) {
  const bool is_small_copy = instruction.has(Effect::kCopyQueue) && !instruction.has(Effect::kMbarrier);
  return is_data_access(instruction) || is_small_copy || instruction.mnemonic->family() == Family::kMatrix;
}

/// Whether the lanes that pass the guard go to different targets.
bool scatters(const Site& site, const Step& step, uint32_t warp) {
  const ir::Instruction& instruction = *site.instruction;
  const ir::Register* const selector = selector_of(instruction);
  if (selector == nullptr) return false;
  const machine::Slot slot = step.block.config.kernel.slot_of(*selector, *site.code);
  const auto target_of = [&](uint32_t lane) -> Uint128 {
    const Uint128 choice = step.registers.read(slot, warp * machine::kWarpSize + lane);
    const std::vector<uint32_t>& labels = instruction.operands.back().labels;
    return choice < labels.size() ? site.code->function->labels[labels[static_cast<size_t>(choice)]].position : choice;
  };
  for (const uint32_t lane : machine::SetBits(step.threads[warp])) {
    if (target_of(lane) != target_of(machine::lowest(step.threads[warp]))) return true;
  }
  return false;
}

Sharing sharing_in(const ir::Instruction& instruction) {
  if (instruction.has(Effect::kAtomic)) return Sharing::kNone;
  return instruction.is(Opcode::kLd) ? Sharing::kPairs : Sharing::kWords;
}

std::vector<Touch> in_space(std::vector<Touch> touches, isa::Space space) {
  std::erase_if(touches, [&](const Touch& touch) { return touch.space != space; });
  return touches;
}

/// `lines` is sorted by file and number.
Statistics::Line& line_in(std::vector<Statistics::Line>& lines, const std::string& file, uint32_t number) {
  const auto key_of = [](const Statistics::Line& line) { return std::tie(line.file, line.line); };
  const auto at = std::ranges::lower_bound(lines, std::tie(file, std::as_const(number)), {}, key_of);
  return at != lines.end() && at->file == file && at->line == number ? *at : *lines.insert(at, {file, number, {}, {}});
}

}  // namespace

void Counter::on_launch(machine::Grid& grid) {
  tallies_.clear();
  for (const Site& site : grid.config.kernel.sites)
    tallies_.push_back({is_branch(*site.instruction), makes_requests(*site.instruction), {}});
}

void Counter::on_finish(machine::Grid& grid) {
  count_request();
  std::vector<const Site*> sites;
  for (const Site& site : grid.config.kernel.sites) {
    if (tallies_[site.number].counts.warp_instructions != 0) sites.push_back(&site);
  }
  std::ranges::sort(sites, {}, [](const Site* site) { return site->instruction->text.data(); });

  statistics_ = {};
  for (const Site* site : sites) {
    const Counts& counts = tallies_[site->number].counts;
    const Fault::Frame frame = machine::frame_at(*site->code->function, site->instruction);
    statistics_.totals += counts;
    Statistics::Line& line = line_in(statistics_.ptx_lines, frame.file, frame.line);
    line.counts += counts;
    line.instructions += (line.instructions.empty() ? "" : " ") + frame.instruction;
    if (frame.source.empty()) continue;
    const std::string file = frame.source.substr(0, frame.source.rfind(':'));
    line_in(statistics_.source_lines, file, site->instruction->source_line.line).counts += counts;
  }
}

void Counter::on_fault(machine::Grid& grid, const Fault& /*fault*/) { on_finish(grid); }

void Counter::before(const Site& site, const Step& step) {
  count_request();
  Tally& tally = tallies_[site.number];
  const machine::ThreadSet& present = step.block.scheduler.running().threads;
  for (const uint32_t warp : present.warps()) {
    const machine::Lanes passing = step.threads[warp];
    ++tally.counts.warp_instructions;
    tally.counts.thread_instructions += machine::count(present[warp]);
    tally.counts.guarded_off += machine::count(present[warp] & ~passing);
    if (!tally.is_branch) continue;
    ++tally.counts.branches;
    if (passing != 0 && (passing != present[warp] || scatters(site, step, warp))) ++tally.counts.divergent_branches;
  }
}

void Counter::on_access(const Site& site, const Step& step, const machine::WarpAccess& access) {
  if (tallies_[site.number].makes_requests) add_touches(request_of(site, access.warp), step.block, access);
}

void Counter::on_copy(const Site& site, const Step& step, const machine::AsyncCopy& copy) {
  if (tallies_[site.number].makes_requests)
    add_touches(request_of(site, copy.thread / machine::kWarpSize), step.block, copy);
}

std::vector<Touch>& Counter::request_of(const Site& site, uint32_t warp) {
  if (requester_ != &site || requesting_warp_ != warp) count_request();
  requester_ = &site;
  requesting_warp_ = warp;
  return request_;
}

void Counter::count_request() {
  if (request_.empty()) return;
  const ir::Instruction& instruction = *requester_->instruction;
  Counts& counts = tallies_[requester_->number].counts;
  if (const std::vector<Touch> global = in_space(request_, isa::Space::kGlobal); !global.empty()) {
    const Cost sectors = sectors_of(global);
    ++counts.global_requests;
    counts.sectors += sectors.actual;
    counts.ideal_sectors += sectors.ideal;
  }
  if (const std::vector<Touch> shared = in_space(request_, isa::Space::kShared); !shared.empty()) {
    // A copy's touches are split where its source ends and zeros follow, so its width is its operand.
    const ir::Operand* const size = instruction.operand("size");
    const auto width = static_cast<uint32_t>(size != nullptr ? size->values.front().bits : shared.front().size);
    const Cost wavefronts = wavefronts_of(shared, width, sharing_in(instruction));
    ++counts.shared_requests;
    counts.wavefronts += wavefronts.actual;
    counts.bank_conflicts += wavefronts.actual - wavefronts.ideal;
  }
  request_.clear();
}

}  // namespace ptxrun::observe
