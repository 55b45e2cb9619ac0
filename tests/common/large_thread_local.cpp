// A library with as much thread-local storage as TSan's or jemalloc's, of the kind that is reserved at start.
#include <array>

extern "C" [[gnu::visibility("default")]] char* large_thread_local() {
  [[gnu::tls_model("initial-exec")]] thread_local std::array<char, 3000> bytes;
  return bytes.data();
}
