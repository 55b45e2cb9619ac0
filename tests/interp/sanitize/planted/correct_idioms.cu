// Locks, reductions and queues as people write them by hand.
#include "kernels.cuh"

// From the section on memory fences in the CUDA programming guide: volatile results, and one fence.
KERNEL(threadfence_reduction) {
  __shared__ bool is_last_block_done;
  volatile int* result = out;
  const int partial_sum = __syncthreads_count(in[gid] % 3);
  if (tid == 0) {
    result[bid] = partial_sum;
    __threadfence();
    is_last_block_done = atomicInc(reinterpret_cast<unsigned*>(state), gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last_block_done || tid >= 32) return;
  const int total = __reduce_add_sync(kAllLanes, tid < gridDim.x ? result[tid] : 0);
  if (tid == 0) {
    result[0] = total;
    *state = 0;
  }
}

// The widespread form with plain results and no second fence. The manual asks for one, but sanitizers must let it pass.
KERNEL(threadfence_reduction_of_plain_sums) {
  __shared__ bool is_last;
  if (tid == 0) unwritten[bid] = in[bid];
  __threadfence();
  if (tid == 0) is_last = atomicInc(reinterpret_cast<unsigned*>(state), gridDim.x) == gridDim.x - 1;
  __syncthreads();
  if (is_last && tid < gridDim.x) atomicAdd(out, unwritten[tid]);
}

// Every thread fences its own plain results, and one takes the ticket.
KERNEL(threadfence_reduction_of_rows) {
  __shared__ bool is_last;
  unwritten[gid] = in[gid];
  __threadfence();
  __syncthreads();
  if (tid == 0) is_last = atomicAdd(state, 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  ROLLED for (int row = 0; row < gridDim.x; ++row) out[tid] += unwritten[row * blockDim.x + tid];
}

// The form that cannot deadlock a warp before Volta.
KERNEL(lock_taken_in_loop) {
  for (bool done = false; !done;) {
    if (atomicCAS(state, 0, 1) != 0) continue;
    __threadfence();
    *out += in[gid];
    __threadfence();
    atomicExch(state, 0);
    done = true;
  }
}

KERNEL(lock_held_by_block) {
  if (tid == 0) {
    while (atomicCAS(state, 0, 1) != 0) __nanosleep(100);
    __threadfence();
  }
  __syncthreads();
  out[(tid + bid) % 64] += in[gid];
  __syncthreads();
  if (tid == 0) {
    __threadfence();
    atomicExch(state, 0);
  }
}

KERNEL(locks_of_buckets) {
  __shared__ int locks[4], sums[4];
  if (tid < 4) locks[tid] = sums[tid] = 0;
  __syncthreads();
  const int bucket = in[tid] % 4;
  volatile int* lock = &locks[bucket];
  while (*lock != 0 || atomicExch_block(&locks[bucket], 1) != 0) {}
  __threadfence_block();
  sums[bucket] += in[tid];
  __threadfence_block();
  *lock = 0;
  __syncthreads();
  if (tid < 4) out[tid] = sums[tid];
}

KERNEL(ticket_lock) {
  volatile int* serving = &state[1];
  const int ticket = atomicAdd(&state[0], 1);
  while (*serving != ticket) {}
  __threadfence();
  *out += in[gid];
  __threadfence();
  *serving = ticket + 1;
}

// As CUTLASS adds up the slices of a split product, each block in its turn.
KERNEL(serial_split_sum) {
  for (int turn = -1; __syncthreads_and(turn != bid);) {
    if (tid == 0) ASM("ld.global.acquire.gpu.b32 %0, [%1];" : "=r"(turn) : "l"(state));
  }
  out[(tid + bid) % 64] += in[gid];
  __syncthreads();
  if (tid == 0) ASM("st.global.release.gpu.b32 [%0], %1;" ::"l"(state), "r"(bid + 1));
}

KERNEL(queue_between_blocks) {
  volatile int *head = &state[0], *tail = &state[1];
  ROLLED for (int item = 0; item < 12; ++item) {
    if (bid == 1) {
      while (item - *head == 4) {}
      __threadfence();
      unwritten[item % 4] = in[item];
      __threadfence();
      *tail = item + 1;
    } else {
      while (*tail == item) {}
      __threadfence();
      out[item] = unwritten[item % 4];
      __threadfence();
      *head = item + 1;
    }
  }
}

// Even blocks produce and odd ones consume, through four slots that count their turns.
KERNEL(queue_of_many) {
  const bool consumes = bid % 2 == 1;
  const int ticket = atomicAdd(&state[consumes], 1);
  const int slot = ticket % 4, turn = ticket / 4 * 2 + consumes;
  volatile int* turns = &state[2];
  while (turns[slot] != turn) {}
  __threadfence();
  if (consumes) out[ticket] = unwritten[slot];
  else unwritten[slot] = in[gid];
  __threadfence();
  turns[slot] = turn + 1;
}

// The second child to arrive goes on to the parent, as when fitting boxes to a tree.
KERNEL(tree_from_the_leaves) {
  int node = gridDim.x * blockDim.x + gid;
  unwritten[node] = in[gid];
  for (node /= 2; node > 0; node /= 2) {
    __threadfence();
    if (atomicAdd(&state[node], 1) == 0) return;
    __threadfence();
    unwritten[node] = unwritten[2 * node] + unwritten[2 * node + 1];
  }
  *out = unwritten[1];
}

KERNEL(hash_table_insertion) {
  const int key = in[gid] % 90 + 1;
  for (int slot = key * 7 % 128;; slot = (slot + 1) % 128) {
    const int found = atomicCAS(&state[slot], 0, key);
    if (found == 0 || found == key) {
      atomicAdd(&out[slot], 1);
      return;
    }
  }
}

// The last thread to finish frees a list whose nodes every thread has pushed.
KERNEL(lock_free_stack) {
  struct Node {
    unsigned long long next;
    int value;
  };
  auto* top = reinterpret_cast<unsigned long long*>(state);
  Node* node = static_cast<Node*>(malloc(sizeof(Node)));
  node->value = in[gid];
  for (unsigned long long seen = 0, expected = 1; seen != expected;) {
    node->next = expected = seen;
    __threadfence();
    seen = atomicCAS(top, expected, reinterpret_cast<unsigned long long>(node));
  }
  __threadfence();
  if (atomicAdd(&state[2], 1) != gridDim.x * blockDim.x - 1) return;
  __threadfence();
  for (node = reinterpret_cast<Node*>(*top); node != nullptr;) {
    Node* next = reinterpret_cast<Node*>(node->next);
    *out += node->value;
    free(node);
    node = next;
  }
}

// Nothing writes the padding, which travels with the rest.
KERNEL(padded_structures) {
  struct alignas(16) Record {
    char tag;
    int key;
    short rank;
  };
  __shared__ Record records[64], moved[64];
  records[tid].tag = static_cast<char>(tid);
  records[tid].key = in[tid];
  records[tid].rank = static_cast<short>(tid * 2);
  __syncthreads();
  *reinterpret_cast<int4*>(&moved[tid]) = *reinterpret_cast<int4*>(&records[63 - tid]);
  __syncthreads();
  const Record record = moved[tid ^ 33];
  out[tid] = record.tag + record.key + record.rank;
}

// The upper lanes add what they get from beyond the warp's sums, and nobody uses theirs.
KERNEL(shuffle_sum_with_spare_lanes) {
  __shared__ int sums[32];
  if (tid % 32 == 0) sums[tid / 32] = in[tid];
  __syncthreads();
  if (tid >= 32) return;
  int sum = sums[tid];
  for (int distance = 2; distance > 0; distance /= 2) sum += __shfl_down_sync(kAllLanes, sum, distance);
  if (tid == 0) *out = sum;
}
