#include "prelude.h"

struct Point {
  float x, y;
};
struct Flags {
  unsigned low : 3;
  int signed_part : 7;
  unsigned long long wide : 40;
  bool last : 1;
};
union Word {
  unsigned u32;
  float f32;
};
struct Shape {
  Point corners[2];
  Flags flags;
  char name[6];
  union {
    int whole;
    short halves[2];
  };
};

extern "C" __global__ void test(int* data, int n) {
  int tid = threadIdx.x;
  Shape shape = {{{1.5f, 2}, {float(tid), -0.25f}}, {5, -n, 1ULL << 39, true}, "box", {0x70003}};
  Word word;
  word.f32 = n;
  Point copy = shape.corners[1];
  // print shape; word; copy; shape.corners[1].x; shape.flags.signed_part; shape.flags.wide + 1; shape.halves; word.u32
  // print shape.name; /x shape.flags; sizeof(Shape); (&copy)->y; *shape.corners; (Word *)&shape.whole != 0
  data[tid] = shape.whole + word.u32 + copy.x + shape.flags.low;
}
