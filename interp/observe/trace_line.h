#pragma once

#include "interp/observe/touches.h"

namespace ptxrun::observe {

struct TracedInstruction {
  /// In a function of the toolkit, its source frames go on to the user's call.
  Fault::Frame frame;
  // The user's own line, as "k.cu:12", and its text. Either may be empty.
  std::string place = {};
  std::string text = {};
};

/// One instruction of one warp.
struct TraceLine {
  enum class State : uint8_t {
    kDone,
    kPending,  ///< Others run before it ends, as at a call or a barrier.
    kResumed,  ///< The results of one that was pending.
    kFaulted,
  };

  struct Register {
    std::string_view name;
    isa::Type type = isa::Type::kB32;
    std::vector<Uint128> values;  ///< One for each of `lanes`.
  };

  const TracedInstruction* instruction = nullptr;
  Dim3 block;
  uint32_t warp = 0;
  machine::Lanes lanes = 0;
  machine::Lanes guarded_off = 0;
  State state = State::kDone;
  std::vector<Register> registers = {};  ///< Those that it wrote, or that it stored.
  std::vector<Touch> touches = {};
  std::vector<TensorTouch> tensor_touches = {};
};

/// Groups the touches that differ only in lane and address. Each group is in lane order.
std::vector<std::vector<Touch>> accesses_of(const TraceLine& line);

std::string_view name_of(TraceLine::State state);
std::string_view name_of(machine::Direction direction);
std::string_view name_of(TensorTouch::Kind kind);
std::string_view space_of(const Touch& touch);
/// The text ends with a newline.
std::string to_string(const TraceLine& line);

}  // namespace ptxrun::observe
