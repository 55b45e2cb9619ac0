#pragma once

namespace ptxrun::machine {

/// The driver and the program around a launch.
class Host {
 public:
  virtual ~Host() = default;
  /// The kernel keeps polling and no block finishes: it may be waiting for the program, or for another stream.
  virtual void let_others_run() = 0;
};

}  // namespace ptxrun::machine
