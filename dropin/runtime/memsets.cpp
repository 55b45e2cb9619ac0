// The cudaMemset calls.
#include "dropin/runtime/call.h"
#include "dropin/runtime/queue.h"

using namespace ptxrun::runtime;

namespace {

void set_row(Queue queue, void* to, int value, size_t size) {
  if (size != 0) submit(queue, cuMemsetD8, cuMemsetD8_v2_ptds, cuMemsetD8Async, to, value, size);
}

void set_rectangle(Queue queue, void* to, size_t pitch, int value, size_t width, size_t height) {
  if (width != 0 && height != 0)
    submit(queue, cuMemsetD2D8, cuMemsetD2D8_v2_ptds, cuMemsetD2D8Async, to, pitch, value, width, height);
}

void set_box(Queue queue, const cudaPitchedPtr& to, int value, const cudaExtent& box) {
  if (box.width == 0 || box.height == 0) return;
  require(box.depth <= 1 || box.height <= to.ysize);
  for (size_t z = 0; z < box.depth; ++z)
    set_rectangle(queue, static_cast<char*>(to.ptr) + z * to.ysize * to.pitch, to.pitch, value, box.width, box.height);
}

}  // namespace

cudaError_t cudaMemset(void* to, int value, size_t size) {
  return call([&] { set_row(kSynchronous, to, value, size); });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  return call([&] { set_row(stream, to, value, size); });
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return call([&] { set_rectangle(kSynchronous, to, pitch, value, width, height); });
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  return call([&] { set_rectangle(stream, to, pitch, value, width, height); });
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent box) {
  return call([&] { set_box(kSynchronous, to, value, box); });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent box, cudaStream_t stream) {
  return call([&] { set_box(stream, to, value, box); });
}
