// A slot names the storage of one value, such as a register or a constant. That storage is an array with one cell for
// each thread of the block, so that lane loops vectorize. A predicate is instead one mask for each warp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "interp/machine/threads.h"
#include "support/bytes.h"

namespace ptxrun::machine {

/// The area of storage that a slot lies in.
enum class Bank : uint8_t {
  kFrame,     ///< A function's registers.
  kModule,    ///< Registers of module scope.
  kConstant,  ///< One warp's worth of cells that every warp reads.
  kUniform,   ///< Like kConstant, for a function's registers that hold one value for the whole block.
};

/// Where a value lives. Values narrower than 32 bits take a 32-bit cell, whose upper bits mean nothing.
struct Slot {
  uint32_t offset = 0;  ///< Bytes into its bank. A bank that has cells for each warp scales it by the number of warps.
  uint16_t warp_stride = 0;  ///< Bytes from one warp's cells to the next's; 0 if all warps share them.
  uint8_t cell_size = 0;     ///< 4, 8 or 16; 0 for a predicate.
  Bank bank = Bank::kFrame;
  bool inverted = false;  ///< A predicate that is read negated.

  bool is_predicate() const { return cell_size == 0; }
  bool is_uniform() const { return warp_stride == 0; }
  static constexpr uint32_t warp_bytes(uint32_t cell_size) {
    return cell_size == 0 ? uint32_t{sizeof(Lanes)} : cell_size * kWarpSize;
  }
};

template <class Cell>
using WarpCells = std::array<Cell, kWarpSize>;

/// Storage for registers, aligned for vector loads.
struct alignas(64) CacheLine {
  std::array<std::byte, 64> bytes;
};

/// Each lane's bit. Testing against a table vectorizes on hosts that cannot shift each element by its own count.
template <class Cell>
constexpr WarpCells<Cell> kLaneBitsIn = [] {
  WarpCells<Cell> bits{};
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) bits[lane] = Lanes{1} << lane;
  return bits;
}();

/// All ones if `lane` is among `lanes`, and otherwise zero.
template <class Cell>
Cell all_if(Lanes lanes, uint32_t lane) {
  return -static_cast<Cell>((lanes & kLaneBitsIn<Cell>[lane]) != 0);
}

/// The cells of one slot, by warp.
template <class Cell>
struct Column {
  std::byte* first;
  size_t stride;

  Cell* operator[](uint32_t warp) const { return reinterpret_cast<Cell*>(first + warp * stride); }
  void set(uint32_t warp, Lanes lanes, const WarpCells<Cell>& values) const {
    Cell* const stored = (*this)[warp];
    if (lanes == kAllLanes) [[likely]] {
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) stored[lane] = values[lane];
      return;
    }
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      const Cell chosen = all_if<Cell>(lanes, lane);
      stored[lane] = (values[lane] & chosen) | (stored[lane] & ~chosen);
    }
  }
};

/// A view of the four banks that one Activation sees. It turns a Slot into cells, and owns nothing.
class Registers {
 public:
  Registers() = default;
  Registers(CacheLine* frame, CacheLine* module, const CacheLine* constants, CacheLine* uniform, uint32_t warps)
      : banks_{frame, module, const_cast<CacheLine*>(constants), uniform}, scales_{warps, warps, 1, 1} {}

  template <class Cell>
  Column<Cell> column(const Slot& slot) const {
    const auto bank = static_cast<size_t>(slot.bank);
    return {reinterpret_cast<std::byte*>(banks_[bank]) + size_t{slot.offset} * scales_[bank], slot.warp_stride};
  }
  template <class Cell, size_t Count>
  std::array<Column<Cell>, Count> columns(const Slot* slots) const {
    std::array<Column<Cell>, Count> all;
    for (size_t i = 0; i < Count; ++i) all[i] = column<Cell>(slots[i]);
    return all;
  }
  template <class Cell>
  Cell* cells(const Slot& slot, uint32_t warp) const {
    return column<Cell>(slot)[warp];
  }

  Lanes mask(const Slot& slot, uint32_t warp) const {
    return *cells<Lanes>(slot, warp) ^ (slot.inverted ? kAllLanes : 0);
  }
  /// Those of `threads` whose predicate is true.
  ThreadSet holding(const Slot& slot, const ThreadSet& threads) const {
    ThreadSet chosen;
    for (const uint32_t warp : threads.warps()) chosen.assign(warp, threads[warp] & mask(slot, warp));
    return chosen;
  }
  void set_mask(const Slot& slot, uint32_t warp, Lanes lanes, Lanes value) const {
    Lanes& stored = *cells<Lanes>(slot, warp);
    stored = (stored & ~lanes) | (value & lanes);
  }

  template <class Cell>
  void set_cells(const Slot& slot, uint32_t warp, Lanes lanes, const WarpCells<Cell>& values) const {
    column<Cell>(slot).set(warp, lanes, values);
  }

  /// One thread's value, whatever the cell.
  Uint128 read(const Slot& slot, uint32_t thread) const {
    const uint32_t warp = thread / kWarpSize;
    const uint32_t lane = thread % kWarpSize;
    switch (slot.cell_size) {
      case 4: return cells<uint32_t>(slot, warp)[lane];
      case 8: return cells<uint64_t>(slot, warp)[lane];
      case 16: return cells<Uint128>(slot, warp)[lane];
      default: return mask(slot, warp) >> lane & 1;
    }
  }
  uint32_t read32(const Slot& slot, uint32_t thread) const { return static_cast<uint32_t>(read(slot, thread)); }
  uint64_t read64(const Slot& slot, uint32_t thread) const { return static_cast<uint64_t>(read(slot, thread)); }

  void write(const Slot& slot, uint32_t thread, Uint128 value) const {
    const uint32_t warp = thread / kWarpSize;
    const uint32_t lane = thread % kWarpSize;
    switch (slot.cell_size) {
      case 4: cells<uint32_t>(slot, warp)[lane] = static_cast<uint32_t>(value); break;
      case 8: cells<uint64_t>(slot, warp)[lane] = static_cast<uint64_t>(value); break;
      case 16: cells<Uint128>(slot, warp)[lane] = value; break;
      default: set_mask(slot, warp, Lanes{1} << lane, value != 0 ? kAllLanes : 0);
    }
  }

  /// Gives all of `threads` one value.
  void fill(const Slot& slot, const ThreadSet& threads, Uint128 value) const {
    switch (slot.cell_size) {
      case 4: return fill_cells(slot, threads, static_cast<uint32_t>(value));
      case 8: return fill_cells(slot, threads, static_cast<uint64_t>(value));
      case 16: return fill_cells(slot, threads, value);
      default:
        for (const uint32_t warp : threads.warps()) set_mask(slot, warp, threads[warp], value != 0 ? kAllLanes : 0);
    }
  }

  static constexpr const WarpCells<Lanes>& kLaneBits = kLaneBitsIn<Lanes>;

 private:
  template <class Cell>
  void fill_cells(const Slot& slot, const ThreadSet& threads, Cell value) const {
    WarpCells<Cell> values;
    values.fill(value);
    const Column<Cell> to = column<Cell>(slot);
    if (slot.is_uniform()) return to.set(0, kAllLanes, values);
    for (const uint32_t warp : threads.warps()) to.set(warp, threads[warp], values);
  }

  std::array<CacheLine*, 4> banks_{};
  std::array<uint32_t, 4> scales_{};
};

}  // namespace ptxrun::machine
