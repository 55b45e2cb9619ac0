// What a launch or a copy did to global memory, for finding races with other work.
#pragma once

#include "interp/sanitize/footprints/byte_set.h"
#include "interp/sanitize/report.h"

namespace ptxrun::sanitize {

/// How far a strong access or a fence reaches beyond its own launch.
enum class Reach : uint8_t { kNone, kDevice, kSystem };

/// A way to access memory.
struct Use {
  enum class Type : uint8_t {
    kPlain,
    kRepeat,   ///< A plain store to one place of the value that it holds, as when a second kernel sets an error flag.
    kFlag,     ///< A strong load, store or exchange.
    kUpdate,   ///< Any other atomic.
    kMessage,  ///< A copy or a memset of a few bytes, with which the host sets or polls a kernel's flag.
    kWait,     ///< A stream waits for a value.
    kHost,     ///< An instruction of the host, which may be strong for all that is known.
    kAllocate,
    kFree,
  };

  Type type = Type::kPlain;
  bool writes = false;
  bool observes = false;  ///< It is strong, and what it reads can steer later work.
  Reach scope = Reach::kNone;
  Reach release = Reach::kNone;  ///< Of a strong write: how far it publishes what its own launch has done.

  auto operator<=>(const Use&) const = default;
};

/// The bytes of one allocation that were used in one way.
struct Footprint {
  uint64_t allocation;  ///< Its address.
  Use use;
  ByteSet bytes;
  std::shared_ptr<const Report::Side> instruction = {};  ///< Null unless a single instruction accessed them all.
};

}  // namespace ptxrun::sanitize
