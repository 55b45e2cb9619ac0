// Misuse of malloc and free. The pointers are volatile, so that the compiler keeps the calls.
#include "kernels.cuh"

using Words = volatile int*;

DEVICE Words allocate(int count) { return static_cast<int*>(malloc(count * sizeof(int))); }
DEVICE void release(Words words) { free(const_cast<int*>(words)); }

PLANTED(read_after_free) {
  Words words = allocate(4);
  words[1] = in[tid];
  if (Bug) release(words);
  out[tid] = words[1];
  if (!Bug) release(words);
}

PLANTED(write_after_free) {
  Words words = allocate(4);
  if (Bug) release(words);
  words[2] = in[tid];
  if (!Bug) release(words);
}

// An allocator would hand the same bytes out again.
PLANTED(stale_after_regrowth) {
  Words old = allocate(4);
  old[0] = in[tid];
  const int kept = old[0];
  release(old);
  Words fresh = allocate(4);
  fresh[0] = kept;
  out[tid] = (Bug ? old : fresh)[0];
  release(fresh);
}

PLANTED(next_of_freed_node) {
  struct Node {
    Node* volatile next;
  };
  Node* head = nullptr;
  ROLLED for (int i = 0; i < in[3]; ++i) {
    Node* node = static_cast<Node*>(malloc(sizeof(Node)));
    node->next = head;
    head = node;
  }
  ROLLED for (int i = 0; i < in[3]; ++i) {
    Node* node = head;
    if (Bug) free(node);
    head = node->next;
    if (!Bug) free(node);
  }
}

PLANTED(freed_under_other_warps) {
  __shared__ Words words;
  if (tid == 0) words = allocate(64);
  __syncthreads();
  words[tid] = in[tid];
  out[tid] = words[tid];
  if (!Bug) __syncthreads();
  if (tid == 0) release(words);
}

PLANTED(freed_twice) {
  Words words = allocate(4);
  words[0] = in[tid];
  if (in[tid] == 0) {
    release(words);
    if (!Bug) words = nullptr;
  }
  release(words);
}

PLANTED(freed_by_each_warp) {
  __shared__ Words words;
  if (tid == 0) words = allocate(64);
  __syncthreads();
  words[tid] = in[tid];
  __syncthreads();
  if ((Bug ? tid % 32 : tid) == 0) release(words);
}

PLANTED(advanced_pointer_freed) {
  Words words = allocate(8);
  Words cursor = words;
  ROLLED for (int i = 0; i < in[4]; ++i) *cursor++ = i;
  release(Bug ? cursor : words);
}

PLANTED(one_past_allocation) {
  Words words = allocate(5);
  ROLLED for (int i = 0; i < in[Bug ? 6 : 5]; ++i) words[i] = i;
  release(words);
}

PLANTED(never_freed) {
  Words words = allocate(4);
  words[0] = in[tid];
  out[tid] = words[0];
  if (!Bug) release(words);
}

PLANTED(leak_on_early_return) {
  Words words = allocate(4);
  words[0] = in[tid];
  if (words[0] == 3) {
    if (!Bug) release(words);
    return;
  }
  out[tid] = words[0];
  release(words);
}

PLANTED(pointer_overwritten) {
  Words words = nullptr;
  ROLLED for (int size = 1; size <= in[3]; ++size) {
    if (!Bug) release(words);
    words = allocate(size);
    words[0] = size;
  }
  release(words);
}
