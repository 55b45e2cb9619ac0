// Products through mma.sync.
#include "device.cuh"

// c[32, 16] = a[32, K] times b[K, 16] in bf16, through three stages of cp.async. Each of four warps has 16 by 8.
KERNEL void pipelined_gemm(const u16* a, const u16* b, float* c, int k) {
  struct Stage {
    u16 a[32][24];  // Padded against bank conflicts.
    u16 b[16][24];
  };
  alignas(16) SHARED Stage stages[3];
  const int thread = thread_index(), lane = thread % 32, row = thread / 64 * 16, column = thread / 32 % 2 * 8;
  const auto fetch = [&](int step) {
    Stage& stage = stages[step % 3];
    const int line = thread % 64 / 2, half = thread % 2 * 8;
    const bool is_inside = step * 16 + (thread < 64 ? half : line) < k;
    const u16* from = thread < 64 ? a + line * k + step * 16 + half : b + (step * 16 + line) * 16 + half;
    if (thread < 96) {
      const u32 to = shared_address(thread < 64 ? &stage.a[line][half] : &stage.b[line][half]);
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(is_inside ? from : a),
                   "r"(is_inside ? 16 : 0)
                   : "memory");
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  };

  float d[4] = {};
  fetch(0);
  fetch(1);
  for (int step = 0; step * 16 < k; ++step) {
    asm volatile("cp.async.wait_group 1;" ::: "memory");
    __syncthreads();
    fetch(step + 2);
    u32 left[4], right[2];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(left[0]), "=r"(left[1]), "=r"(left[2]), "=r"(left[3])
                 : "r"(shared_address(&stages[step % 3].a[row + lane % 16][lane / 16 * 8]))
                 : "memory");
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
                 : "=r"(right[0]), "=r"(right[1])
                 : "r"(shared_address(&stages[step % 3].b[lane % 16][column]))
                 : "memory");
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
  for (int i = 0; i < 4; ++i) c[(row + lane / 4 + i / 2 * 8) * 16 + column + lane % 4 * 2 + i % 2] = d[i];
}

// c[16, 8] = a[16, K] times the transpose of b[8, K] for each warp, in e4m3, with a scale for each 32 of K.
KERNEL void block_scaled_gemm(const u32* a, const u32* b, const float* scales, float* c, int steps) {
  const int warp = thread_index() / 32, group = thread_index() % 32 / 4, member = thread_index() % 4, words = steps * 8;
  float total[4] = {};
  for (int step = 0; step < steps; ++step) {
    const u32* left = a + (warp * 16 + group) * words + step * 8 + member;
    const u32* right = b + group * words + step * 8 + member;
    float d[4] = {};
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(left[0]), "r"(left[8 * words]), "r"(left[4]), "r"(left[8 * words + 4]), "r"(right[0]), "r"(right[4]));
    for (int i = 0; i < 4; ++i) total[i] += scales[step] * d[i];
  }
  for (int i = 0; i < 4; ++i) c[(warp * 16 + group + i / 2 * 8) * 8 + member * 2 + i % 2] = total[i];
}
