// Scalar floating-point code, in which clang leaves some products for the driver to fuse.
#include "device.cuh"

struct Complex {
  float re, im;
};
DEVICE Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }

// 256 points in 128 threads, by Stockham's method.
KERNEL void fourier_transform(Complex* signal) {
  SHARED Complex points[2][256];
  const int thread = thread_index();
  for (int i = thread; i < 256; i += 128) points[0][i] = signal[block_index() * 256 + i];
  for (int pass = 0; pass < 8; ++pass) {
    __syncthreads();
    const int span = 1 << pass, phase = thread % span;
    const float angle = -3.14159265f * phase / span;
    const Complex even = points[pass % 2][thread];
    const Complex odd =
        points[pass % 2][thread + 128] * Complex{__nvvm_cos_approx_f(angle), __nvvm_sin_approx_f(angle)};
    Complex* out = &points[1 - pass % 2][2 * thread - phase];
    out[0] = {even.re + odd.re, even.im + odd.im};
    out[span] = {even.re - odd.re, even.im - odd.im};
  }
  __syncthreads();
  for (int i = thread; i < 256; i += 128) signal[block_index() * 256 + i] = points[0][i];
}

struct alignas(16) Body {
  float x, y, z, mass;
};

KERNEL void gravity(const Body* bodies, Body* moved, int count, float step) {
  const Body own = bodies[block_index() * 64 + thread_index()];
  float x = 0, y = 0, z = 0;
  for (int i = 0; i < count; ++i) {
    const float dx = bodies[i].x - own.x, dy = bodies[i].y - own.y, dz = bodies[i].z - own.z;
    const float nearness = __nvvm_rsqrt_approx_f(dx * dx + dy * dy + dz * dz + 0.01f);
    const float pull = __builtin_fabsf(bodies[i].mass) * nearness * nearness * nearness;
    x += dx * pull, y += dy * pull, z += dz * pull;
  }
  const float half_square = step * step / 2;
  moved[block_index() * 64 + thread_index()] = {own.x + x * half_square, own.y + y * half_square,
                                                own.z + z * half_square, own.mass};
}

// The system is chaotic, so one wrong rounding shows in the leading digits.
KERNEL void lorenz(double* states, double step, int steps) {
  double* state = states + 3 * thread_index();
  double x = state[0], y = state[1], z = state[2];
  for (int i = 0; i < steps; ++i) {
    const double mid_x = x + step / 2 * (10 * y - 10 * x), mid_y = y + step / 2 * (x * 28 - x * z - y),
                 mid_z = z + step / 2 * (x * y - z * 8 / 3);
    x += step * (10 * mid_y - 10 * mid_x);
    y += step * (mid_x * 28 - mid_x * mid_z - mid_y);
    z += step * (mid_x * mid_y - mid_z * 8 / 3);
  }
  state[0] = x, state[1] = y, state[2] = z;
}
