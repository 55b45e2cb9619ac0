// How work tells the sanitizer which memory it uses, so that races between streams and with the host are found. All of
// it does nothing without the sanitizer.
#pragma once

#include "dropin/driver/order/history.h"
#include "interp/sanitize/footprints/recorder.h"

namespace ptxrun::dropin {

/// The accesses of one operation that is not a kernel. Note each before making it. Pageable memory is ignored.
class Accesses {
 public:
  /// Reports use the name and the place, where given, for those of the API's call.
  explicit Accesses(std::string_view name = {}, std::string_view place = {}) : name_(name), place_(place) {}

  void read(CUdeviceptr address, size_t size) { note(address, size, {}); }
  void write(CUdeviceptr address, size_t size) { note(address, size, {.writes = true}); }
  void note(CUdeviceptr address, size_t size, const sanitize::Use& use) {
    if (timeline_ != nullptr) add(address, size, use);
  }
  /// Reports the races.
  void finish();

 private:
  void add(CUdeviceptr address, size_t size, const sanitize::Use& use);

  Timeline* timeline_ = Timeline::current();
  std::string_view name_;
  std::string_view place_;
  std::map<std::pair<CUdeviceptr, sanitize::Use>, sanitize::ByteSet::Builder> drafts_;
};

/// How a copy or a memset of this many bytes in all uses them.
sanitize::Use use_by_transfer(size_t size, bool writes);

/// The accesses of one launch.
class LaunchAccesses {
 public:
  /// Adds its observer to the others.
  LaunchAccesses(std::string_view kernel, std::vector<machine::Observer*>& observers);
  /// The end of a kernel acts as a fence.
  void finish() const { follow(observed_); }

 private:
  void commit_stretch(sanitize::FootprintRecorder::Stretch stretch);

  Timeline* timeline_ = Timeline::current();
  std::string_view kernel_;
  VectorClock observed_;  ///< What flags have told it. That orders its own accesses only once it has acquired.
  std::optional<sanitize::FootprintRecorder> recorder_;
};

// These take the address of an allocation, and act on the current timeline. A free may also be the host's.
void note_allocation(CUdeviceptr address);
void note_free(CUdeviceptr address);
/// The program may learn the address of a managed variable after a kernel has used it.
void note_exposure(CUdeviceptr variable);
/// It must be called before the memory of any allocation is given back.
void forget_accesses(CUdeviceptr allocation);

}  // namespace ptxrun::dropin
