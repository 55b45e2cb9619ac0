#include "prelude.h"

enum Color { kRed, kGreen = 4, kBlue, kNone = -1 };
enum class Mode : unsigned char { kOff, kOn = 200 };
enum Access { kRead = 1, kWrite = 2, kRun = 4 };
struct Setting {
  Color color;
  Mode mode;
};

extern "C" __global__ void test(int* data, int n) {
  int tid = threadIdx.x;
  Color color = tid & 1 ? kBlue : kRed;
  Color missing = Color(n - 6);
  Color strange = Color(n - 2);
  Mode mode = n > 0 ? Mode::kOn : Mode::kOff;
  Access access = Access(n);
  Setting settings[2] = {{color, mode}, {kGreen, Mode::kOff}};
  // print color; missing; strange; mode; access; settings; color == kBlue; color + 1; (int)mode; (Color)4; /d missing
  data[tid] = color + missing + strange + int(mode) + access + settings[tid & 1].color;
}
