
// In the values below, the pointer 0xb000030000000010 stands for 0x10 bytes into buffer 3.
std::vector<CUdeviceptr> buffers;

// Turns the pointers at these offsets into addresses on this device.
Values resolve(Values values, const std::vector<size_t>& offsets) {
  for (size_t offset : offsets) {
    uint64_t pointer;
    std::memcpy(&pointer, &values.bytes[offset], sizeof pointer);
    pointer -= 0xbull << 60;
    const uint64_t buffer = (pointer + (1ull << 39)) >> 40;
    put(values.bytes, offset, buffers[buffer] + pointer - (buffer << 40));
  }
  return values;
}

// A variable that the driver has dropped gets other memory.
CUdeviceptr place(size_t size, CUmodule module = nullptr, const char* variable = nullptr) {
  CUdeviceptr address;
  if (variable == nullptr || cuModuleGetGlobal(&address, nullptr, module, variable) != CUDA_SUCCESS)
    address = upload(Bytes(size));
  buffers.push_back(address);
  return address;
}

void fill(CUdeviceptr address, const Values& values) {
  CHECK(cuMemcpyHtoD(address, values.bytes.data(), values.bytes.size()));
}

template <class T>
void put(CUdeviceptr buffer, size_t offset, const T& value) {
  CHECK(cuMemcpyHtoD(buffer + offset, &value, sizeof value));
}
