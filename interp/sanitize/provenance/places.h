// Where a kernel's objects lie while one block runs.
#pragma once

#include "interp/sanitize/actor.h"
#include "interp/sanitize/provenance/objects.h"

namespace ptxrun::sanitize::provenance {

/// It is huge if `at` lies before `start`.
inline uint64_t distance_from(const std::byte* start, const std::byte* at) {
  return std::bit_cast<uintptr_t>(at) - std::bit_cast<uintptr_t>(start);
}

/// Some bytes, as seen from the start of an object.
struct Place {
  Origin origin = kNoObject;
  uint64_t object_size = 0;
  int64_t offset = 0;

  bool holds(uint64_t size) const { return offset >= 0 && static_cast<uint64_t>(offset) + size <= object_size; }
};

class Places {
 public:
  Places(const Objects& objects, Block& block);

  /// A quick test, which may miss: it knows only the block's own shared memory, and a function's innermost call.
  bool surely_holds(Origin origin, const WarpAccess& access, Lanes lanes) const;
  /// Where `at` is in the nearest copy of the object. Nothing if it is in another kind of memory, or no copy is live.
  /// A frame's object has a copy for each call in progress, which count only `in_any_call`.
  std::optional<Place> place_in(Origin origin, uint32_t thread, const std::byte* at, bool in_any_call = true) const;
  /// The innermost object that holds the byte.
  std::optional<Place> place_of(uint32_t thread, const std::byte* at) const;

  // These two come before and after a thread runs an `alloca`.
  void begin_alloca(Origin origin, uint32_t thread, uint64_t size);
  void end_alloca(uint32_t thread) { allocas_[thread].back().address = stack_pointer(thread); }

 private:
  struct Alloca {
    Origin origin;
    uint32_t address;
    uint64_t size;
  };

  uint64_t size_of(const Object& object) const {
    return object.home == Object::Home::kDynamicShared ? block_.config.dynamic_shared_bytes : object.size;
  }
  /// The memory of an object that is not local, with the address that it has in the object's state space.
  machine::Region region_of(const Object& object, Block& owner) const;
  uint32_t stack_pointer(uint32_t thread) const;
  std::optional<Place> place_on_stack(Origin origin, uint32_t thread, uint32_t address, bool in_any_call) const;

  const Objects& objects_;
  Block& block_;
  machine::Region constants_;
  machine::Region parameters_;
  std::vector<std::vector<Alloca>> allocas_;  ///< By thread, from the top of the stack down.
};

}  // namespace ptxrun::sanitize::provenance
