// kernels.cu in OpenCL 1.2, which has neither shuffles nor recursion.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

kernel void saxpy(global const float* in, global float* out, int n) {
  int i = get_global_id(0);
  if (i < n) out[i] = fma(2.5f, in[i], in[n + i]);
}

kernel void matmul(global const float* in, global float* out, int n) {
  local float a[16][16], b[16][16];
  int tx = get_local_id(0), ty = get_local_id(1), row = get_global_id(1), col = get_global_id(0);
  float sum = 0;
  for (int t = 0; t < n; t += 16) {
    a[ty][tx] = in[row * n + t + tx];
    b[ty][tx] = in[n * n + (t + ty) * n + col];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) sum = fma(a[ty][k], b[k][tx], sum);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[row * n + col] = sum;
}

kernel void hash(global const uint* in, global uint* out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  uint a = in[i], b = i, c = 0x9e3779b9u;
  for (int round = 0; round < 256; ++round) {
    a += (b ^ (~c & a)) + round;
    b = rotate(b, 7u) ^ a;
    c = c * 0x01000193u + (b >> 3);
  }
  out[i] = a ^ b ^ c;
}

kernel void mandelbrot(global const uint* in, global uint* out, int n) {
  int px = get_global_id(0), py = get_global_id(1);
  float step = 3.0f / n, cx = fma((float)px, step, -2.0f), cy = fma((float)py, step, -1.5f), x = 0, y = 0;
  uint count = 0;
  for (; count < 256 && fma(x, x, y * y) < 4.0f; ++count) {
    float next = fma(x, x, fma(-y, y, cx));
    y = fma(x + x, y, cy);
    x = next;
  }
  out[py * n + px] = count;
}

kernel void histogram(global const uint* in, global uint* out, int n) {
  local uint bins[256];
  int t = get_local_id(0);
  bins[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_add(&bins[in[i] >> 24], 1u);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&out[t], bins[t]);
}

kernel void bitonic(global const uint* in, global uint* out, int n) {
  local uint keys[256];
  uint t = get_local_id(0);
  keys[t] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint size = 2; size <= 256; size *= 2)
    for (uint gap = size / 2; gap > 0; gap /= 2) {
      uint other = t ^ gap;
      if (other > t && (keys[t] > keys[other]) == ((t & size) == 0)) {
        uint held = keys[t];
        keys[t] = keys[other];
        keys[other] = held;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  out[get_global_id(0)] = keys[t];
}

kernel void gather(global const uint* in, global uint* out, int n) {
  uint at = get_global_id(0), sum = 0;
  for (int hop = 0; hop < 32; ++hop) {
    at = (in[at] + hop) & (n - 1);
    sum += at;
  }
  out[get_global_id(0)] = sum;
}

kernel void nbody(global const float* in, global float* out, int n) {
  int i = get_global_id(0);
  double x = in[2 * i], y = in[2 * i + 1], pull = 0;
  for (int j = 0; j < n; ++j) {
    double dx = in[2 * j] - x, dy = in[2 * j + 1] - y;
    double r2 = fma(dx, dx, fma(dy, dy, 1e-6));
    pull += dx / (r2 * sqrt(r2));
  }
  out[i] = pull;
}
