#pragma once

#include <functional>
#include <map>

#include "debug/scene.h"

namespace ptxrun::debug {

/// Follows one watchpoint's cells from the machine's events.
class Watcher {
 public:
  /// Something that a thread did to them.
  struct Deed {
    ThreadId thread;
    Frame frame;
    Tick tick = 0;
  };
  struct Change {
    Deed deed;
    std::string part;  ///< Which element, if the watchpoint has several.
    std::string old_value;
    std::string new_value;
    bool is_read = false;
  };
  using Admits = std::function<bool(ThreadId)>;

  Watcher(Scene& scene, const Breakpoint& watchpoint);

  /// Takes the values as they are now.
  void refresh();
  void before(const machine::Step& step);
  void after(const machine::Step& step);
  void on_access(const machine::Step& step, const machine::WarpAccess& access);
  void on_copy(const machine::Step& step, const machine::AsyncCopy& copy);
  /// The first change since the last tick by a thread that is admitted. `rereads_registers` is for a tick at which
  /// registers may have been written with no `after` event.
  std::optional<Change> take_change(bool rereads_registers, const Admits& admits);

 private:
  struct Touch {
    Deed deed;
    uint64_t offset;
    uint64_t size;
    bool is_read = false;
  };
  struct Watched : TypedCell {
    Bytes old = {};      ///< Empty while the cell does not exist.
    Bytes latest = {};   ///< Of a register.
    Deed last_run = {};  ///< By a register's thread.
    std::vector<Touch> touches = {};
    std::map<uint64_t, Touch> in_flight = {};  ///< Copies that will land late, by offset.
  };

  /// False if `bytes` lie outside `memory`, which is the cell's.
  bool touch(Watched& watched, std::span<const std::byte> memory, const machine::Step& step, uint32_t thread,
             std::span<const std::byte> bytes, bool is_read) const;
  static void keep_last_writes(std::vector<Touch>& touches);
  /// Of the element at `offset` in the touch.
  std::optional<Change> describe(const Watched& watched, std::span<const std::byte> now, const Touch& touch,
                                 uint64_t offset, const Admits& admits);
  std::optional<std::string> compute();

  Scene& scene_;
  const Breakpoint& watchpoint_;
  std::vector<Watched> watched_;
  Deed last_run_;
  std::optional<Expression> expression_;
  std::optional<std::string> computed_;
};

}  // namespace ptxrun::debug
