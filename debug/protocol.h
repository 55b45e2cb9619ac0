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

/// Counts the points at which a launch can stop: before a group of threads runs an instruction, after a block, and at
/// the end.
using Tick = uint64_t;
constexpr Tick kFirstTick = 1;
constexpr Tick kNever = UINT64_MAX;

/// A thread of the grid, by the linear indexes of its block and of itself in that block.
struct ThreadId {
  uint64_t block = 0;
  uint32_t thread = 0;

  bool operator==(const ThreadId&) const = default;
};

/// The thread and the frame that commands apply to.
struct Focus {
  ThreadId thread;
  uint32_t frame = 0;    ///< Counts only calls that were not inlined. 0 is the innermost.
  uint32_t inlined = 0;  ///< As in a Frame.
};

/// An instruction in its function: a frame of a backtrace, or the location of a breakpoint.
struct Frame {
  const ir::Function* function = nullptr;
  const ir::Instruction* instruction = nullptr;  ///< Null at the end of a function that has no `ret`.
  /// How many of the inlined calls that hold the instruction this is outside of. With 0, it is in the innermost.
  uint32_t inlined = 0;

  bool operator==(const Frame&) const = default;
};

/// The kernel and the dimensions of a launch.
struct Shape {
  const ir::Function* kernel = nullptr;
  Dim3 blocks;
  Dim3 threads;

  /// "block (1,0,0), thread (5,0,0)"
  std::string name_of(ThreadId thread) const;
};

/// Some bytes of a register or of memory. Unlike an Lvalue, it means the same at every tick and in every process.
struct Cell {
  Space space = Space::kGlobal;  ///< kRegister, or as in a MemoryRange that has been located.
  uint64_t address = 0;          ///< In a register, the first byte.
  uint64_t size = 0;
  ThreadId owner = {};  ///< The thread of a register or of local memory, or just the block of shared or tensor memory.
  const ir::Register* reg = nullptr;
  uint32_t depth = 0;  ///< The depth of the register's call, or 0 at module scope.

  bool is_register() const { return reg != nullptr; }
  bool is_in_thread() const { return is_register() || space == Space::kLocal; }
  bool is_in_block() const { return is_in_thread() || space == Space::kShared || space == Space::kTensor; }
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

/// A breakpoint on code, or a watchpoint.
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
    Frame frame = {};  ///< Where its names were looked up.
    bool follows_steps =
        false;  ///< It has variables of the source, which move, so each step of the thread may change it.
  };

  uint32_t id = 0;
  Kind kind = Kind::kCode;
  std::string text = {};              ///< The location or expression, as it was given.
  std::string threads = {};           ///< The same for the threads that it is for.
  std::vector<Frame> locations = {};  ///< None if it is pending, because they are in some other launch.
  std::vector<TypedCell> watched = {};
  std::optional<Scope> computed_in = {};  ///< Where to evaluate `text`, if it is computed from those cells.
  Filter only = {};
  std::string condition = {};
  bool enabled = true;
  bool temporary = false;
  uint64_t ignore = 0;
  uint64_t hits = 0;

  /// "Temporary breakpoint 1", "Watchpoint 2"
  std::string title() const;
};
PTXRUN_WIRE_MEMBERS(Breakpoint, id, kind, text, threads, locations, watched, computed_in, only, condition, enabled,
                    temporary, ignore, hits)

enum class Direction : uint8_t { kForward, kBackward };
enum class Granularity : uint8_t { kInstruction, kPtxLine, kSourceLine };
enum class Calls : uint8_t { kStepInto, kStepOver };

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

/// A tick at which a Monitor would stop, and why.
struct Hit {
  Tick tick = 0;
  ThreadId thread;
  Stop stop;
  /// The instruction that caused a fault, a report or a value. There are several only if a line repeats it.
  std::vector<Frame> culprits = {};
  std::optional<Cell> source = {};  ///< Where that value was moved from.
  Bytes source_value = {};
  /// The frame that the stop is in, as Frame::inlined counts. With none, it is the user's innermost.
  std::optional<uint32_t> inlined = {};
};
PTXRUN_WIRE_MEMBERS(Hit, tick, thread, stop, culprits, source, source_value, inlined)

}  // namespace ptxrun::debug
