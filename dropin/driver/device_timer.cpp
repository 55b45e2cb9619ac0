#include "dropin/driver/device_timer.h"

#include <algorithm>

#include "dropin/driver/handles.h"

namespace ptxrun::dropin {
namespace {

template <class TimePoint>
uint64_t nanoseconds_of(TimePoint point) {
  return static_cast<uint64_t>(std::chrono::nanoseconds(point.time_since_epoch()).count());
}

struct TimerState {
  /// From the host's steady clock. It grows when a launch runs ahead, so that the host's later pauses still show.
  uint64_t offset = nanoseconds_of(std::chrono::system_clock::now()) - nanoseconds_of(std::chrono::steady_clock::now());
  uint64_t latest = 0;
};

}  // namespace

DeviceTimer::DeviceTimer()
    : start_(std::chrono::steady_clock::now()), origin_(nanoseconds_of(start_) + the<TimerState>().offset) {}

uint64_t DeviceTimer::read(uint64_t time) {
  TimerState& state = the<TimerState>();
  state.latest = std::max(state.latest, origin_ + time);
  origin_ = state.latest - time;
  state.offset = std::max(state.offset, state.latest - nanoseconds_of(std::chrono::steady_clock::now()));
  return state.latest;
}

}  // namespace ptxrun::dropin
