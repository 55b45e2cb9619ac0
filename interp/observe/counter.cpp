#include "interp/observe/counter.h"

#include <algorithm>
#include <map>

#include "interp/machine/block.h"
#include "interp/observe/requests.h"
#include "support/text.h"

namespace ptxrun::observe {
namespace {

using machine::Site;
using machine::Step;

/// The register that says where `brx.idx` or an indirect call goes.
const ir::Register* chooser_of(const ir::Instruction& instruction) {
  if (instruction.is(Opcode::kBrxIdx)) return instruction.operands.front().values.front().reg;
  if (!instruction.is_call()) return nullptr;
  return std::ranges::find_if_not(instruction.operands, &ir::Operand::is_destination)->values.front().reg;
}

bool is_branch(const ir::Instruction& instruction) {
  const bool leaves = instruction.is_call() || instruction.is(Opcode::kRet, Opcode::kExit);
  return instruction.is(Opcode::kBra, Opcode::kBrxIdx) || chooser_of(instruction) != nullptr ||
         (leaves && instruction.guard);
}

/// The others that touch memory do so in ways that the manual leaves open, or through units of their own.
bool makes_requests(const ir::Instruction& instruction) {
  using enum Opcode;
  return instruction.is(kLd, kLdu, kSt, kAtom, kRed, kLdmatrix, kStmatrix, kCpAsync);
}

/// Whether the lanes that pass the guard go to different places.
bool scatters(const Site& site, const Step& step, uint32_t warp) {
  const ir::Instruction& instruction = *site.instruction;
  const ir::Register* const chooser = chooser_of(instruction);
  if (chooser == nullptr) return false;
  const machine::Slot slot = step.block.config.kernel.slot_of(*chooser, *site.code);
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
  if (instruction.is(Opcode::kAtom, Opcode::kRed)) return Sharing::kNone;
  return instruction.is(Opcode::kLd) ? Sharing::kPairs : Sharing::kWords;
}

std::vector<Touch> in_space(std::vector<Touch> touches, isa::Space space) {
  std::erase_if(touches, [&](const Touch& touch) { return touch.space != space; });
  return touches;
}

class LineSums {
 public:
  Statistics::Line& add(std::string_view file, uint32_t number, const Counts& counts) {
    Statistics::Line& line = lines_[{std::string(file), number}];
    line.file = file;
    line.line = number;
    line.counts += counts;
    return line;
  }
  std::vector<Statistics::Line> in_order() const {
    std::vector<Statistics::Line> lines;
    lines.reserve(lines_.size());
    for (const auto& [place, line] : lines_) lines.push_back(line);
    return lines;
  }

 private:
  std::map<std::pair<std::string, uint32_t>, Statistics::Line> lines_;
};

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

  Counts totals;
  LineSums ptx;
  LineSums source;
  for (const Site* site : sites) {
    const Counts& counts = tallies_[site->number].counts;
    const Fault::Frame frame = machine::frame_at(*site->code->function, site->instruction);
    totals += counts;
    std::string& instructions = ptx.add(frame.file, frame.line, counts).instructions;
    instructions += (instructions.empty() ? "" : " ") + frame.instruction;
    if (!frame.source.empty())
      source.add(frame.source.substr(0, frame.source.rfind(':')), site->instruction->source_line.line, counts);
  }
  statistics_ = {totals, ptx.in_order(), source.in_order()};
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
    // A copy's touches part where its source ends and zeros follow.
    const uint32_t width = instruction.is(Opcode::kCpAsync)
                               ? static_cast<uint32_t>(instruction.operand("size")->values.front().bits)
                               : shared.front().size;
    const Cost wavefronts = wavefronts_of(shared, width, sharing_in(instruction));
    ++counts.shared_requests;
    counts.wavefronts += wavefronts.actual;
    counts.bank_conflicts += wavefronts.actual - wavefronts.ideal;
  }
  request_.clear();
}

}  // namespace ptxrun::observe
