#include "bench/native.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace ptxrun::bench {
namespace {

float real(Word word) { return std::bit_cast<float>(word); }
Word word(float real) { return std::bit_cast<Word>(real); }

[[gnu::noinline]] Word fib(Word k) { return k < 2 ? k : fib(k - 1) + fib(k - 2); }

}  // namespace

void native::saxpy(const Word* in, Word* out, int n) {
  for (int i = 0; i < n; ++i) out[i] = word(fmaf(2.5f, real(in[i]), real(in[n + i])));
}

void native::matmul(const Word* in, Word* out, int n) {
  for (int row = 0; row < n; ++row)
    for (int col = 0; col < n; ++col) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum = fmaf(real(in[row * n + k]), real(in[n * n + k * n + col]), sum);
      out[row * n + col] = word(sum);
    }
}

void native::hash(const Word* in, Word* out, int n) {
  for (int i = 0; i < n; ++i) {
    Word a = in[i], b = i, c = 0x9e3779b9u;
    for (int round = 0; round < 256; ++round) {
      a += (b ^ (~c & a)) + round;
      b = std::rotl(b, 7) ^ a;
      c = c * 0x01000193u + (b >> 3);
    }
    out[i] = a ^ b ^ c;
  }
}

void native::mandelbrot(const Word* /*in*/, Word* out, int n) {
  for (int i = 0; i < n * n; ++i) {
    const int row = i / n;
    float step = 3.0F / static_cast<float>(n), cx = fmaf(static_cast<float>(i % n), step, -2.0f),
          cy = fmaf(static_cast<float>(row), step, -1.5f), x = 0, y = 0;
    Word count = 0;
    for (; count < 256 && fmaf(x, x, y * y) < 4.0f; ++count) {
      float next = fmaf(x, x, fmaf(-y, y, cx));
      y = fmaf(x + x, y, cy);
      x = next;
    }
    out[i] = count;
  }
}

void native::histogram(const Word* in, Word* out, int n) {
  std::fill_n(out, 256, 0);
  for (int i = 0; i < n; ++i) ++out[in[i] >> 24];
}

void native::warp_scan(const Word* in, Word* out, int n) {
  for (int i = 0; i < n; i += 32)
    for (Word lane = 0, sum = 0; lane < 32; ++lane) out[i + lane] = sum += in[i + lane];
}

void native::bitonic(const Word* in, Word* out, int n) {
  std::copy_n(in, n, out);
  for (Word* keys = out; keys < out + n; keys += 256)
    for (Word size = 2; size <= 256; size *= 2)
      for (Word gap = size / 2; gap > 0; gap /= 2)
        for (Word t = 0; t < 256; ++t)
          if ((t ^ gap) > t && (keys[t] > keys[t ^ gap]) == ((t & size) == 0)) std::swap(keys[t], keys[t ^ gap]);
}

void native::gather(const Word* in, Word* out, int n) {
  for (int i = 0; i < n; ++i) {
    Word at = i, sum = 0;
    for (int hop = 0; hop < 32; ++hop) sum += at = (in[at] + hop) & (n - 1);
    out[i] = sum;
  }
}

void native::calls(const Word* in, Word* out, int n) {
  for (int i = 0; i < n; ++i) out[i] = fib(8 + (in[i] & 3));
}

void native::nbody(const Word* in, Word* out, int n) {
  for (int i = 0; i < n; ++i) {
    double x = real(in[2L * i]), y = real(in[2L * i + 1]), pull = 0;
    for (int j = 0; j < n; ++j) {
      double dx = real(in[2L * j]) - x, dy = real(in[2L * j + 1]) - y, r2 = fma(dx, dx, fma(dy, dy, 1e-6));
      pull += dx / (r2 * sqrt(r2));
    }
    out[i] = word(static_cast<float>(pull));
  }
}

void native::softmax(const Word* in, Word* out, int n) {
  for (int row = 0; row < n; ++row, in += n, out += n) {
    float most = -INFINITY, total = 0;
    for (int i = 0; i < n; ++i) most = std::max(most, real(in[i]));
    for (int i = 0; i < n; ++i) total += real(out[i] = word(std::exp(real(in[i]) - most)));
    for (int i = 0; i < n; ++i) out[i] = word(real(out[i]) / total);
  }
}

void native::stencil(const Word* in, Word* out, int n) {
  const auto at = [&](int x, int y) { return real(in[y * n + x]); };
  for (int y = 0; y < n; ++y)
    for (int x = 0; x < n; ++x) {
      const float around = at(std::max(x - 1, 0), y) + at(std::min(x + 1, n - 1), y) + at(x, std::max(y - 1, 0)) +
                           at(x, std::min(y + 1, n - 1));
      out[y * n + x] = word(fmaf(0.125f, around, 0.5f * at(x, y)));
    }
}

void native::scatter(const Word* in, Word* out, int n) {
  std::fill_n(out, 65536, 0);
  for (int i = 0; i < n; ++i) {
    Word& sum = out[static_cast<int>(real(in[i]) * 65536)];
    sum = word(real(sum) + real(in[n + i]));
  }
}

void native::local_arrays(const Word* in, Word* out, int n) {
  for (int i = 0; i < n; ++i) {
    std::array<Word, 16> sorted;
    for (int count = 0; count < 16; ++count) {
      const Word next = in[count * n + i];
      int at = count;
      for (; at > 0 && sorted[at - 1] > next; --at) sorted[at] = sorted[at - 1];
      sorted[at] = next;
    }
    out[i] = sorted[in[i] % 16];
  }
}

void native::busy_thread(const Word* in, Word* out, int n) {
  for (int block = 0; block < 64; ++block) {
    Word state = 0;
    for (int i = 0; i < n; ++i) state = (state ^ state >> 15) * 0x01000193u + in[block * n + i];
    for (int thread = 0; thread < 256; ++thread) out[block * 256 + thread] = state + thread;
  }
}

}  // namespace ptxrun::bench
