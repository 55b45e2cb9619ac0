#pragma once

#include <deque>

#include "interp/machine/global_memory.h"
#include "interp/machine/observer.h"
#include "interp/sanitize/footprints/footprint.h"

namespace ptxrun::sanitize {

struct SiteUses;

/// Records the footprints of one launch. Textures and surfaces leave none.
class FootprintRecorder final : public machine::Observer {
 public:
  /// What the launch has done since it started, or since it last let other work run.
  struct Stretch {
    std::vector<Footprint> footprints;
    std::vector<uint64_t> freed;  ///< Blocks of the heap, whose addresses may be given out again.
    bool has_acquired = false;    ///< By now the launch has run a fence or an acquire.
  };

  /// `on_stretch` is called whenever the launch yields, and when it finishes.
  explicit FootprintRecorder(std::function<void(Stretch)> on_stretch) : on_stretch_(std::move(on_stretch)) {}

  void on_launch(machine::Grid& grid) override;
  machine::Interest interest_in(const machine::Site& site) override;
  void before(const machine::Site& site, const machine::Step& step) override;
  void on_access(const machine::Site& site, const machine::Step& step, const machine::WarpAccess& access) override;
  void on_copy(const machine::Site& site, const machine::Step& step, const machine::AsyncCopy& copy) override;
  void on_free(const machine::Step& step, uint32_t thread, uint64_t address) override;
  void on_yield(machine::Grid& /*grid*/) override { end_stretch(); }
  void on_finish(machine::Grid& /*grid*/) override { end_stretch(); }

 private:
  struct Draft {
    const machine::Site* site;  ///< Null where several share it.
    ByteSet::Builder bytes = {};
  };
  /// The allocation that an instruction used last.
  struct Target {
    const std::byte* host = nullptr;
    uint64_t size = 0;
    ByteSet::Builder* bytes = nullptr;  ///< Null where nothing is recorded.
    machine::Direction direction = machine::Direction::kRead;
    uint32_t generation = 0;
    bool repeats = false;

    uint64_t offset_of(const std::byte* at) const {
      return reinterpret_cast<uintptr_t>(at) - reinterpret_cast<uintptr_t>(host);
    }
  };

  const Target& target_of(const machine::Site& site, machine::Block& block, machine::Direction direction,
                          const std::byte* at, bool repeats = false);
  Target find_target(const machine::Site& site, machine::Block& block, machine::Direction direction,
                     const std::byte* at, bool repeats);
  void end_stretch();

  std::function<void(Stretch)> on_stretch_;
  SiteUses* sites_ = nullptr;
  std::map<std::pair<uint64_t, Use>, std::deque<Draft>> drafts_;  ///< By allocation and use.
  std::vector<Target> targets_;                                   ///< By SiteUse::slot.
  uint32_t generation_ = 1;                                       ///< Targets of an earlier one are stale.
  std::vector<uint64_t> freed_;
  Reach fence_ = Reach::kNone;  ///< The widest that any thread has run.
  bool has_acquired_ = false;
};

}  // namespace ptxrun::sanitize
