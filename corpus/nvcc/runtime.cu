// What the driver provides to kernels: printf, malloc and assert.
#include <cassert>
#include <cstdio>

extern "C" __global__ void print(const int* in) {
  const int x = in[threadIdx.x];
  const int used = printf("%u: %d %+8.3f %#x %-6s| %c %lld %e %5.2s %hd 100%%\n", threadIdx.x, x, x / 1024.0, x, "ab",
                          'a' + threadIdx.x, x * 100000LL, x * 0.5, "xyz", static_cast<short>(x));
  if (threadIdx.x == 0) printf("%d arguments, %s %g %*d caf\xc3\xa9\n", used, static_cast<const char*>(nullptr), 1e-5, 6, 42);
}

struct Node {
  unsigned value;
  Node* next;
};

extern "C" __global__ void heap_lists(const unsigned* in, unsigned* out) {
  Node* head = nullptr;
  for (unsigned i = 0; i <= in[threadIdx.x] % 5; ++i) head = new Node{in[threadIdx.x] >> i, head};
  unsigned sum = malloc(size_t{1} << 30) == nullptr;
  while (head != nullptr) {
    Node* next = head->next;
    sum = sum * 7 + head->value;
    delete head;
    head = next;
  }
  out[threadIdx.x] = sum;
}

extern "C" __global__ void failing_assert(int limit) { assert(static_cast<int>(threadIdx.x) < limit); }
