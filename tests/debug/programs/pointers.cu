#include "prelude.h"

struct Node {
  int value;
  Node* next;
};

__device__ void advance(const int*& cursor, int (&row)[3]) {
  cursor += row[1];
  // print *cursor; row[2]; cursor[-1]
  row[0] = *cursor;
}

extern "C" __global__ void test(int* data, int n) {
  int tid = threadIdx.x;
  int table[2][3] = {{1, 2, 3}, {tid, n, -n}};
  int zeros[24] = {9};
  const int* cursor = data + tid;
  int& mine = data[tid];
  Node last = {7, nullptr};
  Node first = {tid, &last};
  int* corner = &table[1][2];
  int** handle = &corner;
  advance(cursor, table[1]);
  // print table; table[1]; zeros; *cursor; cursor - data; mine + 1; &mine == data + tid; first.next->value; last
  // print **handle; corner - &table[0][0] => 5; corner == &table[1][2] => true; *(short *)cursor => 42
  // print data[2]@3; *cursor@2
  data[128 + tid] = mine + first.next->value + **handle + zeros[n];
}
