#pragma once

#include <span>
#include <string_view>

#include "support/bytes.h"

namespace ptxrun::machine {

struct Step;

/// The driver and the program around a launch.
class Host {
 public:
  virtual ~Host() = default;
  /// The kernel keeps polling and no block finishes: it may be waiting for the program, or for another stream.
  virtual void let_others_run() = 0;
  /// A thread calls a function of the device runtime. An argument of more than 16 bytes comes as its generic address.
  virtual uint64_t call(std::string_view name, const Step& step, uint32_t thread,
                        std::span<const Uint128> arguments) = 0;
};

}  // namespace ptxrun::machine
