#pragma once

#include <bitset>
#include <unordered_map>

#include "interp/launch/launch.h"
#include "interp/machine/global_memory.h"
#include "interp/machine/observer.h"
#include "interp/numerics/float_format.h"

namespace ptxrun::crosscheck {

/// Whether it is an `atom` or `red` that may add floats to global memory.
bool adds_floats_atomically(const ir::Instruction& instruction);

/// What one run of a launch wrote to its buffers. It tells which of a GPU's results that run can vouch for.
class Footprint final : public machine::Observer {
 public:
  /// `addresses` are the run's InterpreterOptions::buffer_addresses. Both arguments must outlive the run.
  Footprint(const Launch& launch, const std::vector<uint64_t>& addresses) : launch_(launch), addresses_(addresses) {}

  /// Whether it stored anything that other blocks cannot have updated since.
  bool has_own_results() const;
  /// For a run of some blocks: gives `actual` the expected bytes, but for those blocks' own results.
  void keep_own_results(const Outcome& expected, Outcome& actual) const;

  bool has_sums() const { return !sums_.empty(); }
  /// For a run of all blocks: gives `actual` the expected value of each atomic sum of floats that another order of its
  /// terms could explain. Returns whether any differed.
  bool excuse_sums(const Outcome& expected, Outcome& actual) const;

  void on_launch(machine::Grid& grid) override;
  void on_access(const machine::Site& site, const machine::Step& step, const machine::WarpAccess& access) override;
  void on_copy(const machine::Site& site, const machine::Step& step, const machine::AsyncCopy& copy) override;

 private:
  static constexpr uint64_t kPageBytes = 4096;

  struct Page {
    std::bitset<kPageBytes> stored;
    std::bitset<kPageBytes> updated;
  };
  struct Sum {
    numerics::Format format;
    uint64_t terms = 0;
    double magnitudes = 0;  ///< The sum of the terms' absolute values.
  };
  struct HostBuffer {
    size_t number = 0;
    size_t size = 0;
  };

  /// As a portable address; nothing if it is in no buffer.
  std::optional<uint64_t> address_of(const std::byte* at) const;
  void mark(uint64_t address, uint64_t size, bool is_update);
  void add_terms(const machine::Site& site, const machine::Step& step, uint32_t thread, uint64_t address,
                 const std::byte* at);

  const Launch& launch_;
  const std::vector<uint64_t>& addresses_;
  std::map<const std::byte*, HostBuffer> buffers_;
  std::unordered_map<uint64_t, Page> pages_;  ///< By portable address, as is the next.
  std::unordered_map<uint64_t, Sum> sums_;
};

}  // namespace ptxrun::crosscheck
