// What all the launches of one kernel have counted. It is flat memory, so that processes can share it.
#pragma once

#include <functional>
#include <memory>

#include "interp/observe/parts.h"
#include "interp/observe/profile.h"

namespace ptxrun::observe {

/// A Request of a fixed size. One whose cost is zero stands for none.
struct FlatRequest {
  Request::Space space = Request::Space::kGlobal;
  Request::Kind kind = Request::Kind::kRead;
  Dim3 block = {};
  uint32_t warp = 0;
  uint32_t cost = 0;
  uint32_t ideal_cost = 0;
  uint32_t lanes_per_group = 0;
  uint32_t access_count = 0;
  std::array<Request::Access, machine::kWarpSize> accesses = {};

  /// Whether a request of these costs should take its place.
  bool yields_to(uint32_t other_cost, uint32_t other_ideal) const {
    return other_cost != 0 && (cost == 0 || other_cost + ideal_cost > cost + other_ideal);
  }
};
/// By Request::Space.
using WorstRequests = std::array<FlatRequest, 2>;

class Tally {
 public:
  /// Returns memory of this size, which is all zeros unless a Tally with the same parts has used it.
  using Allocate = std::function<std::shared_ptr<std::byte>(size_t size)>;
  static std::shared_ptr<std::byte> private_memory(size_t size);

  /// Without a profile it has only launches and counters.
  Tally(std::vector<Part> parts, bool has_profile, const Allocate& allocate = private_memory);

  const std::vector<Part>& parts() const { return parts_; }

  void add_launch(const KernelProfile::Shape& shape);
  uint64_t launches() const { return header_->launches; }
  std::vector<KernelProfile::Shape> shapes() const;

  /// As machine/counters.h lays them out.
  std::span<uint64_t> counters() const { return counters_; }
  /// Calls `visit(function, counters)` for each function.
  void for_each_function(const std::function<void(const ir::Function&, std::span<const uint64_t>)>& visit) const;

  // The instructions of all the parts are numbered in one sequence.
  Counts& counts_of(size_t instruction) const { return counts_[instruction]; }
  /// Null for one that cannot make requests.
  WorstRequests* requests_of(size_t instruction) const;

 private:
  struct Header {
    uint64_t launches;
    std::array<KernelProfile::Shape, 16> shapes;
  };

  std::vector<Part> parts_;
  std::vector<size_t> requesters_;  ///< The instructions that can make requests.
  std::shared_ptr<std::byte> memory_;
  Header* header_ = nullptr;
  std::span<uint64_t> counters_;
  std::span<Counts> counts_;
  std::span<WorstRequests> requests_;
};

/// The tally must have a profile.
KernelProfile profile_of(const Tally& tally);

}  // namespace ptxrun::observe
