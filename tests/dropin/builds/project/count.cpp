// Succeeds if the runtime finds one device.
extern "C" int cudaGetDeviceCount(int* count);

int main() {
  int count = 0;
  return cudaGetDeviceCount(&count) == 0 && count == 1 ? 0 : 1;
}
