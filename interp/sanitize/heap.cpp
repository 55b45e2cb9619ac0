// Finds uses after free, and leaks, of blocks from malloc. It remembers at most 2^20 freed blocks.
#include <fmt/format.h>

#include "interp/sanitize/actor.h"
#include "interp/sanitize/checks.h"

namespace ptxrun::sanitize {
namespace {

class Heap final : public machine::Observer {
 public:
  Heap(Reports& reports, bool ends_program) : reports_(reports), ends_program_(ends_program) {}

  void on_launch(Grid& /*grid*/) override {
    if (!ends_program_) return;
    live_.clear();
    freed_.clear();
  }

  void on_malloc(const Step& step, uint32_t thread, uint64_t address) override {
    live_[address] = {step.block.config.memory.region_near(address).size, Event::in(step.block, thread), {}};
  }

  void on_free(const Step& step, uint32_t thread, uint64_t address) override {
    if (auto block = live_.extract(address)) {
      block.mapped().free = Event::in(step.block, thread);
      freed_.insert(std::move(block));
      if (freed_.size() > kMostRemembered) freed_.erase(freed_.begin());
    } else if (const auto again = freed_.find(address); again != freed_.end()) {
      report(Event::in(step.block, thread), "second free", again->second,
             fmt::format("a block of {} bytes is freed twice", again->second.size));
    }
  }

  // Addresses are used again only after the whole space has been, so any access to a freed block faults.
  void on_fault(Grid& grid, const Fault& fault) override {
    const Block* const block = block_of(fault, grid);
    if (block == nullptr || fault.kind != FaultKind::kOutOfBounds || block->here().op().site == nullptr) return;
    const auto thread = static_cast<uint32_t>(grid.config.threads.index_of(fault.thread));
    for (const ir::Operand& operand : block->here().op().instruction->operands) {
      if (operand.form->kind != isa::OperandForm::Kind::kAddress || !operand.present()) continue;
      const auto address = static_cast<uint64_t>(value_of(operand.values.front(), *block, thread));
      const auto after = freed_.upper_bound(address);
      if (after == freed_.begin()) continue;
      const auto& [start, freed] = *std::prev(after);
      if (address - start >= freed.size) continue;
      report(
          Event::in(*block, thread), "access", freed,
          fmt::format("access at offset {} of a block of {} bytes that has been freed", address - start, freed.size));
    }
  }

  void on_finish(Grid& /*grid*/) override {
    if (!ends_program_) return;
    std::map<const Site*, std::pair<uint64_t, uint64_t>> totals;
    for (const auto& [address, block] : live_) {
      auto& [count, bytes] = totals[block.malloc.actor.site];
      ++count;
      bytes += block.size;
    }
    for (const auto& entry : live_) {
      const Event& malloc = entry.second.malloc;
      reports_.add(Kind::kLeak, *malloc.actor.site, nullptr, [&] {
        const auto [count, bytes] = totals[malloc.actor.site];
        return Report{.message = count == 1
                                     ? fmt::format("1 block of {} bytes is never freed", bytes)
                                     : fmt::format("{} blocks, of {} bytes in all, are never freed", count, bytes),
                      .sides = {malloc.side("malloc")}};
      });
    }
  }

 private:
  static constexpr size_t kMostRemembered = 1 << 20;

  /// A malloc, a free or an access. It may be from an earlier launch, with another block size.
  struct Event {
    Actor actor;
    Dim3 block_size;

    static Event in(const Block& block, uint32_t thread) { return {Actor::in(block, thread), block.config.threads}; }
    Report::Side side(std::string role) const { return actor.side(block_size, std::move(role)); }
  };
  struct Allocation {
    uint64_t size = 0;
    Event malloc;
    Event free;
  };

  void report(const Event& use, std::string role, const Allocation& block, std::string message) {
    reports_.add(Kind::kUseAfterFree, *use.actor.site, block.free.actor.site, [&] {
      return Report{.message = std::move(message),
                    .sides = {use.side(std::move(role)), block.free.side("free"), block.malloc.side("malloc")}};
    });
  }

  Reports& reports_;
  bool ends_program_;
  std::map<uint64_t, Allocation> live_;  ///< By address, which is also the order of allocation.
  std::map<uint64_t, Allocation> freed_;
};

}  // namespace

Check heap_check(Reports& reports, bool ends_program) { return std::make_unique<Heap>(reports, ends_program); }

}  // namespace ptxrun::sanitize
