// What the debugger's processes tell each other. They are forks that share one ir::Program, so pointers into it hold in
// all of them. Pointers into the machine do not.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "debug/inspect/value.h"
#include "support/wire.h"

/// Lets support/wire.h send a structure. It does not compile unless every member is listed.
#define PTXRUN_WIRE_MEMBERS(Type, ...)          \
  auto members_of(wire::Is<Type> auto& whole) { \
    auto& [__VA_ARGS__] = whole;                \
    return std::tie(__VA_ARGS__);               \
  }

namespace ptxrun::debug {

/// The moments at which a launch can stop: before a group of threads runs an instruction, after a block, and at the
/// end.
using Tick = uint64_t;
constexpr Tick kFirstTick = 1;
constexpr Tick kNever = UINT64_MAX;

/// By linear indexes.
struct ThreadId {
  uint64_t block = 0;
  uint32_t thread = 0;

  bool operator==(const ThreadId&) const = default;
};

struct Focus {
  ThreadId thread;
  uint32_t frame = 0;  ///< 0 is the innermost.
};

struct Frame {
  const ir::Function* function = nullptr;
  const ir::Instruction* instruction = nullptr;  ///< Null at the end of a function that has no `ret`.

  bool operator==(const Frame&) const = default;
};

struct Shape {
  const ir::Function* kernel = nullptr;
  Dim3 blocks;
  Dim3 threads;

  /// "block (1,0,0), thread (5,0,0)"
  std::string name_of(ThreadId thread) const;
};

/// Some bytes of a register or of memory, named in a way that holds at any time.
struct Cell {
  isa::Space space = isa::Space::kGlobal;  ///< kRegister, or as in a MemoryPlace that has been located.
  uint64_t address = 0;                    ///< In a register, the first byte.
  uint64_t size = 0;
  ThreadId owner = {};  ///< Of a register or of local memory. Shared memory has only its block.
  const ir::Register* reg = nullptr;
  uint32_t depth = 0;  ///< Of the register's call; 0 for one of module scope.

  bool is_register() const { return reg != nullptr; }
  bool is_in_block() const { return is_register() || space == isa::Space::kShared || space == isa::Space::kLocal; }
  Cell part(uint64_t offset, uint64_t bytes) const { return {space, address + offset, bytes, owner, reg, depth}; }
  /// The bytes that the two have in common, if there are any.
  std::optional<Cell> overlap(const Cell& other) const;
};

struct TypedCell {
  Cell cell;
  ValueType type;
};

/// What `set` did, for replays to do again.
struct Edit {
  Tick tick = 0;
  Cell cell;
  Bytes bytes;
};
PTXRUN_WIRE_MEMBERS(Edit, tick, cell, bytes)

struct Breakpoint {
  enum class Kind : uint8_t { kCode, kWrite, kRead, kAccess };
  /// The threads that it is for.
  struct Filter {
    std::optional<uint64_t> block = {};
    std::optional<uint32_t> warp = {};
    std::optional<uint32_t> lane = {};
    std::optional<uint32_t> thread = {};
  };
  struct Scope {
    ThreadId thread;
    uint32_t depth = 0;
  };

  uint32_t id = 0;
  Kind kind = Kind::kCode;
  std::string text = {};  ///< The location or expression, as it was given.
  std::vector<Frame> places = {};
  std::vector<TypedCell> watched = {};
  std::optional<Scope> computed_in = {};  ///< For an expression that only depends on the watched cells.
  Filter only = {};
  std::string condition = {};
  bool enabled = true;
  bool temporary = false;
  uint64_t ignore = 0;
  uint64_t hits = 0;

  /// "Temporary breakpoint 1", "Watchpoint 2"
  std::string title() const;
};
PTXRUN_WIRE_MEMBERS(Breakpoint, id, kind, text, places, watched, computed_in, only, condition, enabled, temporary,
                    ignore, hits)

enum class Way : uint8_t { kForward, kBackward };
enum class Stride : uint8_t { kInstruction, kPtxLine, kSourceLine };
enum class Calls : uint8_t { kEnter, kPass };

/// Why a run stopped. If several reasons apply at one tick, the later enumerator wins.
enum class StopReason : uint8_t { kStart, kStep, kExit, kBreakpoint, kWatchpoint, kReport, kInterrupt, kFault, kEnd };

/// What the user is told when a run stops.
struct Stop {
  StopReason reason = StopReason::kStep;
  /// Whole lines: the fault, the reports, the old and new values, or the value returned.
  std::string message = {};
  std::vector<uint32_t> breakpoints = {};
  std::string title = {};         ///< That of the first code breakpoint among them.
  bool has_return_value = false;  ///< The message begins with it, and so goes after the location, as in gdb.
};
PTXRUN_WIRE_MEMBERS(Stop, reason, message, breakpoints, title, has_return_value)

/// What a run found.
struct Hit {
  Tick tick = 0;
  ThreadId thread;
  Stop stop;
  /// The instruction behind a fault, a report or a value; several only if a line has the same one twice.
  std::vector<Frame> blamed = {};
  std::optional<Cell> source = {};  ///< Where that value was before.
  Bytes source_value = {};
};
PTXRUN_WIRE_MEMBERS(Hit, tick, thread, stop, blamed, source, source_value)

}  // namespace ptxrun::debug
