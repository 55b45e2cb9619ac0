#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>

namespace ptxrun::machine {

constexpr uint32_t kWarpSize = 32;
constexpr uint32_t kMaxWarps = 32;

/// One bit for each thread of a warp.
using Lanes = uint32_t;
constexpr Lanes kAllLanes = ~Lanes{0};

constexpr uint32_t lowest(uint32_t mask) { return static_cast<uint32_t>(std::countr_zero(mask)); }
constexpr uint32_t count(uint32_t mask) { return static_cast<uint32_t>(std::popcount(mask)); }

/// The positions of a mask's set bits, for a range `for`.
class SetBits {
 public:
  explicit constexpr SetBits(uint32_t mask) : mask_(mask) {}
  constexpr SetBits begin() const { return *this; }
  static constexpr SetBits end() { return SetBits(0); }
  constexpr uint32_t operator*() const { return lowest(mask_); }
  constexpr void operator++() { mask_ &= mask_ - 1; }
  constexpr bool operator==(const SetBits&) const = default;

 private:
  uint32_t mask_;
};

/// A set of the threads of one block, as a mask of lanes for each warp.
class ThreadSet {
 public:
  static constexpr ThreadSet first(uint32_t threads) {
    ThreadSet set;
    for (uint32_t warp = 0; warp * kWarpSize < threads; ++warp) {
      const uint32_t left = threads - warp * kWarpSize;
      set.assign(warp, left >= kWarpSize ? kAllLanes : (Lanes{1} << left) - 1);
    }
    return set;
  }
  static ThreadSet of(uint32_t warp, Lanes lanes) {
    ThreadSet set;
    set.assign(warp, lanes);
    return set;
  }
  static ThreadSet only(uint32_t thread) { return of(thread / kWarpSize, Lanes{1} << thread % kWarpSize); }

  bool operator==(const ThreadSet&) const = default;
  bool empty() const { return warps_ == 0; }
  bool is_one() const { return std::has_single_bit(warps_) && std::has_single_bit(lanes_[lowest(warps_)]); }
  /// The warps that have a thread in the set.
  SetBits warps() const { return SetBits(warps_); }
  uint32_t warp_count() const { return count(warps_); }
  Lanes operator[](uint32_t warp) const { return lanes_[warp]; }
  bool has(uint32_t thread) const { return (lanes_[thread / kWarpSize] >> thread % kWarpSize & 1) != 0; }
  uint32_t first_thread() const { return lowest(warps_) * kWarpSize + lowest(lanes_[lowest(warps_)]); }
  uint32_t size() const {
    uint32_t total = 0;
    for (const uint32_t warp : warps()) total += count(lanes_[warp]);
    return total;
  }

  constexpr void assign(uint32_t warp, Lanes lanes) {
    lanes_[warp] = lanes;
    warps_ = (warps_ & ~(1U << warp)) | (lanes != 0 ? 1U << warp : 0);
  }
  void add(uint32_t thread) { assign(thread / kWarpSize, lanes_[thread / kWarpSize] | Lanes{1} << thread % kWarpSize); }
  void add(const ThreadSet& other) {
    for (const uint32_t warp : other.warps()) lanes_[warp] |= other[warp];
    warps_ |= other.warps_;
  }
  void remove(const ThreadSet& other) {
    for (const uint32_t warp : other.warps()) assign(warp, lanes_[warp] & ~other[warp]);
  }

  ThreadSet common_with(const ThreadSet& other) const {
    ThreadSet common;
    for (const uint32_t warp : warps()) common.assign(warp, lanes_[warp] & other[warp]);
    return common;
  }

  /// Calls `visit` with each thread's number in the block, in order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const uint32_t warp : warps()) {
      for (const uint32_t lane : SetBits(lanes_[warp])) visit(warp * kWarpSize + lane);
    }
  }

 private:
  uint32_t warps_ = 0;
  std::array<Lanes, kMaxWarps> lanes_{};
};

/// "0-3,8,16-31", or "none".
std::string to_string(const ThreadSet& threads);
inline std::string format_lanes(Lanes lanes) { return to_string(ThreadSet::of(0, lanes)); }

}  // namespace ptxrun::machine
