// What sections set up before they observe. These print nothing unless they fail.
#pragma once

#include <atomic>
#include <thread>

#include "survey.h"

namespace survey {

extern const char* const kPtx;
extern CUcontext primary;

// Makes the primary context current.
void enter();
std::string ptx_with(const std::string& body);
CUmodule load(const std::string& ptx);
CUfunction function(const char* name, CUmodule module = nullptr);  // From kPtx, by default.

CUdeviceptr zeros(const char* name, size_t size = 1024);
unsigned* pinned_zeros(const char* name, size_t size = 4096);
CUstream new_stream(const char* name, unsigned flags = CU_STREAM_DEFAULT);
CUevent new_event(const char* name, unsigned flags = CU_EVENT_DEFAULT);

inline CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
inline void* pointer(CUdeviceptr at) { return reinterpret_cast<void*>(at); }  // NOLINT(performance-no-int-to-ptr)

// Memory's contents, once all work is done.
std::string words(CUdeviceptr at, size_t count = 1);
std::string bytes(CUdeviceptr at, size_t count);
// 1, 2, 3 and so on, in 64 KiB of pageable memory.
unsigned char* ramp();

// Runs one thread of a kernel that takes an address and a number.
CUresult run(CUfunction kernel, CUdeviceptr at, unsigned number, CUstream stream = nullptr);
void count_call(void* counter);

// The types of a graph's nodes, and its edges.
std::string outline(CUgraph graph);
CUresult launch_once(CUgraph graph);

// Keeps a stream busy until it is released, or for so long, lest a call that waits for it should hang.
class Hold {
 public:
  explicit Hold(CUstream stream, int milliseconds = 2000);
  ~Hold();
  void release();
  bool expired() const { return expired_; }

 private:
  std::atomic<bool> released_ = false;
  std::atomic<bool> expired_ = false;
  std::thread timer_;
};

}  // namespace survey
