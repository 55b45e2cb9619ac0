// Page protection, by which the driver sees the host's accesses. The program cannot tell: a fault is checked and then
// let through. A thread that holds the driver's lock may access guarded memory freely, except in a system call. These
// functions have a lock of their own, which is taken after the driver's.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

namespace ptxrun::dropin {

/// An allocation in the host's memory.
struct WatchedRange {
  uint64_t address;
  uint64_t size;
  bool owns_pages;  ///< Otherwise its first and last pages may hold other data or a stack, and are left alone.
};

struct PageGuard {
  uint64_t begin;
  uint64_t end;
  bool stops_reads;
};

/// Widens it to whole pages, and merges it with the last of the guards where it can.
void add_guard(std::vector<PageGuard>& guards, PageGuard guard);
/// They replace those that the range had, and may overlap.
void set_guards(const WatchedRange& range, std::vector<PageGuard> guards);
void remove_guards(uint64_t allocation);
/// Until the guards are next set.
void lift_guards(uint64_t address, uint64_t size);
/// The allocations in which guards have been lifted since the last call.
std::set<uint64_t> take_lifted_guards();

// For the fault handler and the hooks in libc.

/// The range that has this address, or shares its page.
std::optional<WatchedRange> watched_range_at(uint64_t address);
/// As mprotect takes it.
int protection_at(uint64_t address);
/// How often a protection has changed.
uint64_t protection_changes();
/// Lifts the guards around an address, so that a long access faults seldom.
void lift_guards_near(uint64_t address);
/// Like lift_guards, but the pages that the bytes share with others of their allocation are never guarded again. It is
/// for memory that a system call may be using when they would be.
void exempt_from_guards(uint64_t address, uint64_t size);
/// Opens the page for one instruction. If that has been done too often, it lifts the guard and returns false.
bool open_for_step(uint64_t address, bool can_step);
void close_after_step(uint64_t address);

}  // namespace ptxrun::dropin
