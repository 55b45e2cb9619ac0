// How origins pass from value to value in a kernel. Both the static analysis and the tags follow these flows.
#pragma once

#include "interp/sanitize/provenance/objects.h"

namespace ptxrun::sanitize::provenance {

/// Something that has an origin: a register, a scalar in a call's parameter, a step within an instruction, or one of
/// the constants below. Each but those belongs to one function.
using Node = uint32_t;
/// The first nodes stand for the Origin of the same number, so kNoObject's is any plain number.
constexpr Node kNumber = kNoObject;

enum class Rule : uint8_t {
  kCopy,
  kRound,     ///< `a` with its lowest bits cleared.
  kLowBits,   ///< Only the lowest bits of `a`, which are a number.
  kAdd,       ///< Also `or` and `xor`, which compilers and swizzles use in its place.
  kSubtract,  ///< The distance between two addresses in one object is a number.
  kScramble,  ///< Any other function of `a` and `b`.
  kSelect,    ///< `a` if the predicate `value` holds, and otherwise `b`.
  kShuffle,   ///< Another lane's `a`, which is the register `value`.
  kLoad,      ///< Eight bytes at `offset` from the address `a`. `b` is Flows::memory.
  kStore,     ///< `b`, which is the operand `value`, goes to `offset` from the address `a`. `to` is Flows::memory.
};

constexpr Origin sum_of(Origin a, Origin b) { return a == kNoObject ? b : b == kNoObject ? a : kMixed; }
constexpr Origin difference_of(Origin a, Origin b) {
  return b == kNoObject ? a : a == b && is_object(a) ? kNoObject : kMixed;
}
constexpr Origin scramble_of(Origin a, Origin b) { return (a | b) == kNoObject ? kNoObject : kMixed; }

struct Flow {
  /// When a run follows it.
  enum class Time : uint8_t { kBefore, kAccess, kAfter, kCall, kReturn };

  Rule rule = Rule::kCopy;
  Node to = kNumber;
  Node a = kNumber;
  Node b = kNumber;
  Time time = Time::kBefore;
  const ir::Value* value = nullptr;
  uint32_t offset = 0;
  const machine::Site* site = nullptr;
  const machine::Code* callee = nullptr;  ///< With kCall, `to` is in it, and with kReturn, `a` is.
};

/// The addresses of one instruction, where it may leave its object by them.
struct Addresses {
  Node accessed = kNumber;
  // These three are for an asynchronous copy.
  Node to = kNumber;
  Node from = kNumber;
  Node mbarrier = kNumber;
};

struct Flows {
  Flows(const machine::Kernel& kernel, const Objects& objects);

  /// The constant for a value that is not followed, such as one from global memory. It counts as a number, but may be
  /// an address.
  Node unknown;
  Node memory;                               ///< All that is stored in local and shared memory.
  std::vector<const machine::Code*> owners;  ///< By node; null for those two and for origins.
  std::vector<Flow> all;                     ///< An instruction's are in the order in which they happen.
  std::vector<Node> stored;                  ///< All that `st` writes to memory.
  std::vector<Addresses> addresses;          ///< By Site::number.
};

}  // namespace ptxrun::sanitize::provenance
