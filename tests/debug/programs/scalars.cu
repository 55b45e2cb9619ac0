#include "prelude.h"

typedef unsigned long long Count;

extern "C" __global__ void test(int* data, int n) {
  int tid = threadIdx.x;
  int gid = blockIdx.x * blockDim.x + tid;
  bool odd = tid & 1;
  char letter = 'a' + n;
  signed char below = -tid;
  unsigned char byte = 200 + n;
  short small = -300 * tid;
  unsigned wrapped = n - tid;
  long long wide = -(1LL << 40) * tid;
  Count count = ~0ULL - gid;
  float third = data[gid] / 3.0f;
  double seventh = gid / 7.0;
  const int fixed = -12;
  n -= 2;
  // print tid; gid; letter; below; byte; small; wrapped; wide; count; third; seventh; fixed; n
  // print tid + n; wrapped > n; -tid / 2; letter + 1; third * tid; (int)third; (unsigned char)below; sizeof(count)
  // print /x small; /d letter; /c gid; threadIdx.x; blockDim; (Count)tid << 33
  data[gid] = odd + letter + below + byte + small + wrapped + wide + count + third + seventh + fixed + n;
}
