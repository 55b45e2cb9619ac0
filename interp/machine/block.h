#pragma once

#include "interp/machine/barriers.h"
#include "interp/machine/grid.h"
#include "interp/machine/local_memory.h"
#include "interp/machine/thread_fault.h"
#include "interp/machine/warp_meetings.h"

namespace ptxrun::machine {

/// One resident block. Each op is dispatched once for all of the block's threads that stand at it.
class Block {
 public:
  explicit Block(Grid& launch);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// Becomes the block with this linear index.
  void start(uint64_t linear_index);
  /// Runs until every thread has exited, is blocked, or has been put off. Throws Fault.
  void run_round();
  bool finished() const { return alive_.empty(); }

  /// The position of the op being run.
  Position here() const { return here_; }
  /// Ends running threads.
  void exit(ThreadSet threads);
  /// Sets aside `size` bytes of stack below `top`, and returns their address.
  uint32_t push(uint32_t thread, uint32_t top, uint64_t size, uint32_t alignment);

  Grid& grid;
  uint64_t number = 0;
  Dim3 index;
  Bytes shared;  ///< From the kernel's `shared_begin`.
  LocalMemory local;
  CallTree calls;
  Scheduler scheduler;
  Barriers barriers;
  WarpMeetings meetings;

 private:
  void run_group();
  [[noreturn]] void exceed_steps();
  [[noreturn]] void deadlock();
  Fault locate(const ThreadFault& fault) const;

  ThreadSet alive_;
  Position here_;
};

}  // namespace ptxrun::machine
