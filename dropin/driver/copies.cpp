// The cuMemcpy calls. Each becomes a copy of a box in three dimensions.
#include "dropin/driver/arrays.h"
#include "dropin/driver/batches.h"
#include "dropin/driver/checks/unwritten.h"
#include "dropin/driver/graphs/capture.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/order/accesses.h"
#include "dropin/driver/settings.h"
#include "dropin/driver/work.h"
#include "dropin/memcpy_operand.h"
#include "support/errors.h"

namespace ptxrun::dropin {
namespace {

using End = MemcpyOperand;

bool is_on_device(const End& end) {
  return end.type == CU_MEMORYTYPE_ARRAY || machine::is_device_address(end.address());
}
bool is_pageable(const End& end) { return !is_on_device(end) && allocation_at(end.address()) == nullptr; }
/// Managed memory is neither the host's nor the device's.
bool is_on_host(const End& end) {
  return is_pageable(end) || (!is_on_device(end) && allocation_at(end.address())->is_host_memory());
}

End on_host(const void* pointer) { return {.host = pointer}; }
End in_device(CUdeviceptr address) { return {.type = CU_MEMORYTYPE_DEVICE, .device = address}; }
End anywhere(CUdeviceptr address) { return {.type = CU_MEMORYTYPE_UNIFIED, .device = address}; }
End in_array(CUarray array, size_t offset) { return {.type = CU_MEMORYTYPE_ARRAY, .array = array, .origin = {offset}}; }

// For the API's structures in three dimensions, which name their members alike.
End source_of(const auto& copy) {
  return {copy.srcMemoryType, copy.srcHost,  copy.srcDevice, copy.srcArray, {copy.srcXInBytes, copy.srcY, copy.srcZ},
          copy.srcPitch,      copy.srcHeight};
}
End destination_of(const auto& copy) {
  return {copy.dstMemoryType, copy.dstHost,  copy.dstDevice, copy.dstArray, {copy.dstXInBytes, copy.dstY, copy.dstZ},
          copy.dstPitch,      copy.dstHeight};
}
Box box_of(const auto& copy) { return {copy.WidthInBytes, copy.Height, copy.Depth}; }

Copy copy_between(const End& to, const End& from, const Box& box) { return {memcpy_between(to, from, box)}; }

bool is_empty(const Box& box) { return std::ranges::count(box, 0U) > 0; }

/// Where a box lies, once all of it is known to be in bounds.
class Rows {
 public:
  Rows(End end, const Box& box) {
    require(end.type >= CU_MEMORYTYPE_HOST && end.type <= CU_MEMORYTYPE_UNIFIED);
    if (end.type == CU_MEMORYTYPE_ARRAY) enter_array(end, box);
    if (end.pitch == 0) end.pitch = end.origin[0] + box[0];
    if (end.height == 0) end.height = end.origin[1] + box[1];
    if (Uint128{end.origin[0]} + box[0] > end.pitch) throw BadInput("a copy is wider than its pitch");
    if (Uint128{end.origin[1]} + box[1] > end.height) throw BadInput("a copy is higher than its planes");
    const auto offset = [&](const Box& at) { return (Uint128{at[2]} * end.height + at[1]) * end.pitch + at[0]; };
    const Uint128 first = offset(end.origin);
    const Uint128 last = first + offset({box[0], box[1] - 1, box[2] - 1});
    require(last <= INT64_MAX);
    const auto size = static_cast<size_t>(last);
    first_ = (end.type == CU_MEMORYTYPE_DEVICE ? device_bytes : any_bytes)(end.address(), size) + first;
    address_ = end.address() + static_cast<uint64_t>(first);
    size_ = static_cast<size_t>(last - first);
    pitch_ = end.pitch;
    height_ = end.height;
  }

  std::byte* at(size_t y, size_t z) const { return first_ + offset_of(y, z); }
  uint64_t address_of(size_t y, size_t z) const { return address_ + offset_of(y, z); }
  /// From the first byte to the last.
  size_t size() const { return size_; }
  bool is_in_heap() const {
    const auto allocation = device_memory().holding(first_);
    return allocation && allocation->kind == machine::GlobalMemory::Kind::kHeap;
  }

 private:
  static void enter_array(End& end, const Box& box) {
    const CUarray_st& array = object_of(end.array, CUDA_ERROR_INVALID_VALUE);
    const Box whole = {array.image.row_bytes(0), array.image.extent(0)[1], array.image.extent(0)[2]};
    for (size_t axis = 0; axis < box.size(); ++axis) {
      if (Uint128{end.origin[axis]} + box[axis] > whole[axis]) throw BadInput("a copy reaches outside its array");
    }
    end.device = array.address;
    end.pitch = whole[0];
    end.height = whole[1];
  }
  size_t offset_of(size_t y, size_t z) const { return (z * height_ + y) * pitch_; }

  std::byte* first_ = nullptr;
  uint64_t address_ = 0;
  size_t size_ = 0;
  size_t pitch_ = 0;
  size_t height_ = 0;
};

Copy with_source_staged(const Copy& copy) {
  const Box box = box_of(copy.shape);
  const auto staged = std::make_shared<Bytes>(box[0] * box[1] * box[2]);
  const End packed{.host = staged->data(), .pitch = box[0], .height = box[1]};
  perform(copy_between(packed, source_of(copy.shape), box));
  return {memcpy_between(destination_of(copy.shape), packed, box), staged};
}

/// What a call does about a copy before it returns.
enum class Timing : uint8_t { kQueued, kStaged, kFinished };

Timing timing_without_stream(const End& to, const End& from, const CUctx_st& context) {
  const auto may_be_late = [&](const End& end) {
    return is_on_device(end) && !has_synchronous_operations(end.address(), context);
  };
  return may_be_late(to) && may_be_late(from) ? Timing::kQueued : Timing::kFinished;
}

/// The program may touch pageable memory as soon as the call returns.
Timing timing_in_stream(const End& to, const End& from) {
  if (is_pageable(to) || (is_on_host(to) && is_on_host(from))) return Timing::kFinished;
  return is_pageable(from) ? Timing::kStaged : Timing::kQueued;
}

/// The manual says when the source is read. Whether the call waits for that is as measured on a GPU.
Timing timing_in_batch(const End& to, const End& from, CUmemcpySrcAccessOrder order) {
  switch (order) {
    case CU_MEMCPY_SRC_ACCESS_ORDER_STREAM:
      return is_pageable(from) && is_on_device(to) ? Timing::kFinished : Timing::kQueued;
    case CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL:
      return is_pageable(from) || (is_on_host(from) && is_pageable(to)) ? Timing::kStaged : Timing::kFinished;
    case CU_MEMCPY_SRC_ACCESS_ORDER_ANY: return Timing::kQueued;
    default: throw BadInput("each copy of a batch needs a valid srcAccessOrder");
  }
}

struct TimedCopy {
  Copy copy;
  Timing timing;
};

/// If one of them is refused, none is done.
void start_all(CUstream_st& stream, const std::vector<TimedCopy>& copies) {
  for (const TimedCopy& each : copies) check(each.copy);
  bool waits = false;
  for (const auto& [copy, timing] : copies) {
    enqueue(stream, timing == Timing::kStaged && !is_ready(stream) ? with_source_staged(copy) : copy);
    waits |= timing == Timing::kFinished;
  }
  if (waits) synchronize(stream);
}

/// The context that holds the memory, if that is a device's. It may not be alive.
CUcontext holder_of(const End& end) {
  if (end.type == CU_MEMORYTYPE_ARRAY) return object_of(end.array, CUDA_ERROR_INVALID_VALUE).context;
  const Allocation* const allocation = is_on_device(end) ? allocation_at(end.address()) : nullptr;
  if (allocation == nullptr) return nullptr;
  return allocation->context != nullptr ? allocation->context : &primary_context_of(allocation->device);
}

/// A copy between two devices that takes no stream has a place in the default streams of both.
std::vector<std::shared_ptr<CUstream_st>> other_streams_of(const End& to, const End& from, const CUstream_st& own) {
  const std::array holders = {holder_of(to), holder_of(from)};
  if (holders[0] == nullptr || holders[1] == nullptr || holders[0]->device == holders[1]->device) return {};
  std::vector<std::shared_ptr<CUstream_st>> streams;
  for (CUcontext holder : holders) {
    if (holder->is_alive && holder != own.context) streams.push_back(holder->legacy_stream->shared_from_this());
  }
  return streams;
}

/// Makes the later work of one stream follow all that new work in the other would follow.
void order_after(CUstream_st& later, CUstream_st& earlier) {
  if (is_ready(earlier) && !is_sanitizing()) return;
  submit_nonblocking(earlier, [] {});
  submit(later, [&earlier, marker = StreamMarker(earlier)] {
    wait_for({marker});
    follow(earlier);
  });
}

/// A call's stream, or nothing for a synchronous call.
using Order = std::optional<CUstream>;

void start(const Copy& copy, Order order) {
  CUstream_st& stream = stream_of(order.value_or(nullptr));
  if (is_empty(box_of(copy.shape))) return;
  if (!order) forbid_in_capture(stream);
  if (is_capturing(stream)) return capture(stream, copy);
  const End to = destination_of(copy.shape);
  const End from = source_of(copy.shape);
  if (order) return start_all(stream, {{copy, timing_in_stream(to, from)}});
  const auto others = other_streams_of(to, from, stream);
  for (const auto& other : others) order_after(stream, *other);
  start_all(stream, {{copy, timing_without_stream(to, from, *stream.context)}});
  for (const auto& other : others) order_after(*other, stream);
}

TimedCopy batched(const End& to, const End& from, const Box& box, CUmemcpySrcAccessOrder order, unsigned flags) {
  if (is_empty(box)) throw BadInput("a batch cannot have an empty copy");
  require(flags <= CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE);
  TimedCopy timed = {copy_between(to, from, box), timing_in_batch(to, from, order)};
  check(timed.copy);
  return timed;
}

void start_batch(CUstream_st& stream, const std::vector<TimedCopy>& copies) {
  // Unlike other such calls, it leaves the capture valid.
  if (is_capturing(stream)) refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a batch of copies cannot be captured");
  start_all(stream, copies);
}

CUresult copy_row(const End& to, const End& from, size_t size, Order order = {}) {
  return after_init([&] { start(copy_between(to, from, {size, 1, 1}), order); });
}

CUresult copy_plane(const CUDA_MEMCPY2D* copy, Order order = {}) {
  return after_init([&] {
    const Box to = {required(copy).dstXInBytes, copy->dstY, 0};
    const Box from = {copy->srcXInBytes, copy->srcY, 0};
    start(copy_between({copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstArray, to, copy->dstPitch},
                       {copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcArray, from, copy->srcPitch},
                       {copy->WidthInBytes, copy->Height, 1}),
          order);
  });
}

CUresult copy_box(const auto* copy, Order order = {}) {
  return after_init([&] {
    require(copy != nullptr);
    start(copy_between(destination_of(*copy), source_of(*copy), box_of(*copy)), order);
  });
}

/// A batch counts in an array's elements, or in bytes where it has no array.
End end_of(const CUmemcpy3DOperand& operand, const CUextent3D& extent, size_t element) {
  if (operand.type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
    const auto& [array, at] = operand.op.array;
    return {.type = CU_MEMORYTYPE_ARRAY, .array = array, .origin = {at.x * element, at.y, at.z}};
  }
  require(operand.type == CU_MEMCPY_OPERAND_TYPE_POINTER);
  const auto& [address, row_length, height, hint] = operand.op.ptr;
  return {.type = CU_MEMORYTYPE_UNIFIED,
          .device = address,
          .pitch = (row_length != 0 ? row_length : extent.width) * element,
          .height = height != 0 ? height : extent.height};
}

}  // namespace

void check(const Copy& copy) {
  if (is_empty(box_of(copy.shape))) return;
  const Rows to(destination_of(copy.shape), box_of(copy.shape));
  const Rows from(source_of(copy.shape), box_of(copy.shape));
  require_writable(to.address_of(0, 0), to.size());
  if (!copy.is_from_kernel && (to.is_in_heap() || from.is_in_heap()))
    throw BadInput("the host cannot copy to or from memory that a kernel got from malloc, new or cudaMalloc");
}

void perform(const Copy& copy) {
  const Box box = box_of(copy.shape);
  if (is_empty(box)) return;
  const Rows to(destination_of(copy.shape), box);
  const Rows from(source_of(copy.shape), box);
  Accesses accesses;
  const size_t size = box[0] * box[1] * box[2];
  for (size_t z = 0; z < box[2]; ++z) {
    for (size_t y = 0; y < box[1]; ++y) {
      accesses.note(from.address_of(y, z), box[0], use_by_transfer(size, false));
      accesses.note(to.address_of(y, z), box[0], use_by_transfer(size, true));
      std::memmove(to.at(y, z), from.at(y, z), box[0]);
      carry_unwritten(to.address_of(y, z), from.address_of(y, z), box[0]);
    }
  }
  accesses.finish();
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return copy_row(anywhere(to), anywhere(from), size);
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return copy_row(anywhere(to), anywhere(from), size, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return copy_row(in_device(to), on_host(from), size);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return copy_row(in_device(to), on_host(from), size, stream);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) { return copy_row(on_host(to), in_device(from), size); }
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return copy_row(on_host(to), in_device(from), size, stream);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return copy_row(in_device(to), in_device(from), size);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return copy_row(in_device(to), in_device(from), size, stream);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t size) {
  return copy_row(in_device(to), in_device(from), size);
}
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t size, CUstream stream) {
  return copy_row(in_device(to), in_device(from), size, stream);
}

CUresult cuMemcpyHtoA(CUarray to, size_t offset, const void* from, size_t size) {
  return copy_row(in_array(to, offset), on_host(from), size);
}
CUresult cuMemcpyHtoAAsync(CUarray to, size_t offset, const void* from, size_t size, CUstream stream) {
  return copy_row(in_array(to, offset), on_host(from), size, stream);
}

CUresult cuMemcpyAtoH(void* to, CUarray from, size_t offset, size_t size) {
  return copy_row(on_host(to), in_array(from, offset), size);
}
CUresult cuMemcpyAtoHAsync(void* to, CUarray from, size_t offset, size_t size, CUstream stream) {
  return copy_row(on_host(to), in_array(from, offset), size, stream);
}

CUresult cuMemcpyDtoA(CUarray to, size_t offset, CUdeviceptr from, size_t size) {
  return copy_row(in_array(to, offset), in_device(from), size);
}

CUresult cuMemcpyAtoD(CUdeviceptr to, CUarray from, size_t offset, size_t size) {
  return copy_row(in_device(to), in_array(from, offset), size);
}

CUresult cuMemcpyAtoA(CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size) {
  return copy_row(in_array(to, to_offset), in_array(from, from_offset), size);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) { return copy_plane(copy); }
CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* copy) { return copy_plane(copy); }
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) { return copy_plane(copy, stream); }

CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) { return copy_box(copy); }
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) { return copy_box(copy, stream); }
CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* copy) { return copy_box(copy); }
CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* copy, CUstream stream) { return copy_box(copy, stream); }

CUresult ptxrun::dropin::copy_batch(const CUdeviceptr* to, const CUdeviceptr* from, const size_t* sizes, size_t count,
                                    const CUmemcpyAttributes* attributes, const size_t* firsts, size_t attribute_count,
                                    size_t* culprit, CUstream stream) {
  return after_init([&] {
    require(!stream_of(stream).is_legacy());
    offer(culprit, SIZE_MAX);
    require(attribute_count > 0 && attribute_count <= count);
    require(to != nullptr && from != nullptr && sizes != nullptr && attributes != nullptr && required(firsts) == 0);
    std::vector<TimedCopy> batch;
    for (size_t group = 0; group < attribute_count; ++group) {
      const size_t end = group + 1 < attribute_count ? firsts[group + 1] : count;
      if (end <= firsts[group] || end > count)
        throw ptxrun::BadInput("a batch's attrsIdxs must rise, and stay below its count");
      for (size_t i = firsts[group]; i < end; ++i) {
        offer(culprit, i);
        batch.push_back(batched(anywhere(to[i]), anywhere(from[i]), {sizes[i], 1, 1}, attributes[group].srcAccessOrder,
                                attributes[group].flags));
      }
      offer(culprit, SIZE_MAX);
    }
    start_batch(stream_of(stream), batch);
  });
}

CUresult ptxrun::dropin::copy_batch(size_t count, const CUDA_MEMCPY3D_BATCH_OP* copies, size_t* culprit,
                                    unsigned long long flags, CUstream stream) {
  return after_init([&] {
    require(!stream_of(stream).is_legacy());
    offer(culprit, SIZE_MAX);
    require(count > 0 && flags == 0);
    std::vector<TimedCopy> batch;
    for (const auto& [from, to, extent, source_order, own_flags] : std::span(&required(copies), count)) {
      offer(culprit, batch.size());
      const CUmemcpy3DOperand& typed = from.type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? from : to;
      const size_t element =
          typed.type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? object_of(typed.op.array.array).image.texel_bytes() : 1;
      batch.push_back(batched(end_of(to, extent, element), end_of(from, extent, element),
                              {extent.width * element, extent.height, extent.depth}, source_order, own_flags));
    }
    offer(culprit, SIZE_MAX);
    start_batch(stream_of(stream), batch);
  });
}

CUresult cuMemcpyBatchAsync(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                            CUmemcpyAttributes* attributes, size_t* firsts, size_t attribute_count, CUstream stream) {
  return copy_batch(to, from, sizes, count, attributes, firsts, attribute_count, nullptr, stream);
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP* copies, unsigned long long flags, CUstream stream) {
  return copy_batch(count, copies, nullptr, flags, stream);
}
