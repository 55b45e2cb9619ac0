// Watchpoints. After each tick, `old` holds what a watched cell holds, so every change is seen once. A change is
// attributed to the access that made it, or to the last instruction that ran if it had no event. A cell that has just
// come into existence has not changed.
#pragma once

#include <functional>
#include <map>

#include "debug/inferior.h"

namespace ptxrun::debug {

/// Follows one watchpoint's cells from the machine's events.
class Watcher {
 public:
  /// One thread's execution of an instruction.
  struct Execution {
    ThreadId thread;
    Frame frame;
    Tick tick = 0;
  };
  struct Change {
    Execution execution;
    std::string part;  ///< Which element, if the watchpoint has several.
    std::string old_value;
    std::string new_value;
    bool is_read = false;
  };
  using Admits = std::function<bool(ThreadId)>;

  Watcher(Inferior& inferior, const Breakpoint& watchpoint);

  /// Takes the values as they are now.
  void refresh();
  void before(const machine::Step& step);
  void after(const machine::Step& step);
  void on_access(const machine::Step& step, const machine::WarpAccess& access);
  void on_copy(const machine::Step& step, const machine::AsyncCopy& copy);
  void on_tensor_access(const ir::Instruction& instruction, const machine::Step& step,
                        const machine::TensorAccess& access);
  /// The first change since the last tick by a thread that is admitted. `rereads_registers` is for a tick at which
  /// registers may have been written with no `after` event.
  std::optional<Change> take_change(bool rereads_registers, const Admits& admits);

 private:
  struct Access {
    Execution execution;
    uint64_t offset;
    uint64_t size;
    bool is_read = false;
  };
  struct Watched : TypedCell {
    Bytes old = {};           ///< Empty while the cell does not exist.
    Bytes latest = {};        ///< A register's value when its thread last ran.
    Execution last_run = {};  ///< What a register's thread last ran.
    std::vector<Access> accesses = {};
    std::map<uint64_t, Access> in_flight = {};  ///< Writes that will land late, by offset.
  };

  /// False if `bytes` lie outside `memory`, which is the cell's.
  bool note_access(Watched& watched, std::span<const std::byte> memory, const machine::Step& step, uint32_t thread,
                   std::span<const std::byte> bytes, bool is_read) const;
  /// Like note_access(), for a write that may land later.
  void note_issued_write(Watched& watched, std::span<const std::byte> memory, const machine::Step& step,
                         uint32_t thread, std::span<const std::byte> bytes) const;
  static void keep_last_writes(std::vector<Access>& accesses);
  /// Describes the change to the element at `offset` in the access.
  std::optional<Change> describe(const Watched& watched, std::span<const std::byte> now, const Access& access,
                                 uint64_t offset, const Admits& admits);
  /// Evaluates the expression again. `is_read` is nothing unless that is because of an access.
  std::optional<Change> computed_change(const Execution& execution, std::optional<bool> is_read, const Admits& admits);
  std::optional<std::string> compute();
  void recompute();
  bool follows_steps() const { return watchpoint_.computed_in && watchpoint_.computed_in->follows_steps; }

  Inferior& inferior_;
  const Breakpoint& watchpoint_;
  std::vector<Watched> watched_;
  Execution last_run_;
  std::optional<Expression> expression_;
  std::optional<std::string> computed_;
  std::optional<Execution> last_step_;  ///< Of the thread whose steps are followed.
  bool has_stepped_ = false;
};

}  // namespace ptxrun::debug
