// Finds uses after free, and leaks, of blocks from malloc. It remembers at most 2^20 freed blocks.
#include "interp/sanitize/heap.h"

#include <fmt/format.h>

#include "interp/machine/thread_fault.h"
#include "interp/sanitize/actor.h"
#include "interp/sanitize/checks.h"
#include "interp/sanitize/sanitizer.h"

namespace ptxrun::sanitize {
namespace {

class Heap final : public machine::Observer {
 public:
  Heap(Reports& reports, const Options& options)
      : reports_(reports), options_(options), blocks_(options.heap != nullptr ? *options.heap : own_blocks_) {}

  machine::Interest interest_in(const Site& /*site*/) override { return {}; }

  void on_launch(Grid& /*grid*/) override {
    places_.clear();
    if (options_.ends_program) blocks_ = {};
  }

  void on_malloc(const Step& step, uint32_t thread, uint64_t address) override {
    blocks_.live[address] = {step.block.config.memory.region_near(address).size, event_in(step.block, thread)};
  }

  void on_free(const Step& step, uint32_t thread, uint64_t address) override {
    auto& freed = blocks_.freed;
    if (auto block = blocks_.live.extract(address)) {
      block.mapped().free = event_in(step.block, thread);
      freed.insert(std::move(block));
      if (freed.size() > kMostRemembered) freed.erase(freed.begin());
    } else if (const auto again = freed.find(address); again != freed.end()) {
      report(step.block, thread, "second free", again->second,
             fmt::format("a block of {} bytes is freed twice", again->second.size));
    }
  }

  bool forgives(const Step& step, const machine::ThreadFault& fault) override {
    return options_.keeps_going && fault.global_address && step.block.here().op().site != nullptr &&
           report_if_freed(step.block, fault.thread, *fault.global_address);
  }

  // Addresses are used again only after the whole space has been, so any access to a freed block faults.
  void on_fault(Grid& grid, const Fault& fault) override {
    const Block* const block = block_of(fault, grid);
    if (block == nullptr || fault.kind != FaultKind::kOutOfBounds || block->here().op().site == nullptr) return;
    const auto thread = static_cast<uint32_t>(grid.config.threads.index_of(fault.thread));
    for (const ir::Operand& operand : block->here().op().instruction->operands) {
      if (operand.form->kind != isa::OperandForm::Kind::kAddress || !operand.present()) continue;
      report_if_freed(*block, thread, static_cast<uint64_t>(value_of(operand.values.front(), *block, thread)));
    }
  }

  void on_finish(Grid& /*grid*/) override {
    if (!options_.ends_program) return;
    Leaks leaks;
    for (const auto& [address, block] : blocks_.live) leaks.add(block);
    for (const Report& leak : leaks.reports()) reports_.add(leak);
  }

 private:
  static constexpr size_t kMostRemembered = 1 << 20;

  HeapBlocks::Event event_in(const Block& block, uint32_t thread) {
    const Actor actor = Actor::in(block, thread);
    std::shared_ptr<const Report::Side>& place = places_[actor.site];
    if (place == nullptr) place = std::make_shared<Report::Side>(actor.side(block.config.threads, ""));
    return {place, block.index, block.config.threads.position_of(thread)};
  }

  bool report_if_freed(const Block& block, uint32_t thread, uint64_t address) {
    const auto after = blocks_.freed.upper_bound(address);
    if (after == blocks_.freed.begin()) return false;
    const auto& [start, freed] = *std::prev(after);
    if (address - start >= freed.size) return false;
    report(block, thread, "access", freed,
           fmt::format("access at offset {} of a block of {} bytes that has been freed", address - start, freed.size));
    return true;
  }

  void report(const Block& block, uint32_t thread, std::string role, const HeapBlocks::Allocation& freed,
              std::string message) {
    const Actor user = Actor::in(block, thread);
    reports_.add(Kind::kUseAfterFree, *user.site, nullptr, [&] {
      return Report{.message = std::move(message),
                    .sides = {user.side(block.config.threads, std::move(role)), freed.free.side("free"),
                              freed.malloc.side("malloc")}};
    });
  }

  Reports& reports_;
  Options options_;
  HeapBlocks own_blocks_;
  HeapBlocks& blocks_;
  std::map<const Site*, std::shared_ptr<const Report::Side>> places_;
};

}  // namespace

Report::Side HeapBlocks::Event::side(std::string role) const {
  Report::Side own = *place;
  own.role = std::move(role);
  own.block = block;
  own.thread = thread;
  return own;
}

size_t Leaks::index_for(Report::Side allocation, std::string_view noun) {
  Report report{.kind = Kind::kLeak, .message = "", .sides = {std::move(allocation)}, .count = 0};
  const auto [entry, is_new] = by_identity_.try_emplace(identity_of(report), totals_.size());
  if (is_new) totals_.push_back({std::move(report), noun});
  return entry->second;
}

void Leaks::add(Report::Side allocation, std::string_view noun, uint64_t bytes) {
  const size_t index = index_for(std::move(allocation), noun);
  ++totals_[index].report.count;
  totals_[index].bytes += bytes;
}

void Leaks::add(const HeapBlocks::Allocation& block) {
  const auto [entry, is_new] = by_malloc_.try_emplace(block.malloc.place.get());
  if (is_new) entry->second = index_for(block.malloc.side("malloc"), "block");
  ++totals_[entry->second].report.count;
  totals_[entry->second].bytes += block.size;
}

std::vector<Report> Leaks::reports() const {
  std::vector<Report> all;
  for (const auto& [report, noun, bytes] : totals_) {
    all.push_back(report);
    all.back().message = report.count == 1
                             ? fmt::format("1 {} of {} bytes is never freed", noun, bytes)
                             : fmt::format("{} {}s, of {} bytes in all, are never freed", report.count, noun, bytes);
  }
  return all;
}

Check heap_check(Reports& reports, const Options& options) { return std::make_unique<Heap>(reports, options); }

}  // namespace ptxrun::sanitize
