
// Copies one level of an image between an array and packed memory.
void copy_level(CUarray array, CUdeviceptr memory, size_t row_bytes, size_t rows, size_t planes, bool to_array) {
  Bytes host(row_bytes * rows * planes);
  CUDA_MEMCPY3D copy{};
  copy.WidthInBytes = copy.srcPitch = copy.dstPitch = row_bytes;
  copy.Height = copy.srcHeight = copy.dstHeight = rows;
  copy.Depth = planes;
  copy.srcMemoryType = to_array ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_ARRAY;
  copy.dstMemoryType = to_array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_HOST;
  copy.srcHost = copy.dstHost = host.data();
  copy.srcArray = copy.dstArray = array;
  CHECK(cuMemcpyDtoH(host.data(), memory, host.size()));
  CHECK(cuMemcpy3D(&copy));
  CHECK(cuMemcpyHtoD(memory, host.data(), host.size()));
}

CUarray level_of(const CUDA_RESOURCE_DESC& resource, unsigned level) {
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) return resource.res.array.hArray;
  CUarray array;
  CHECK(cuMipmappedArrayGetLevel(&array, resource.res.mipmap.hMipmappedArray, level));
  return array;
}
