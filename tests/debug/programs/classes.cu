#include "prelude.h"

struct Named {
  int id;
};
struct Weighted {
  float weight;
};
class Particle : public Named, public Weighted {
 public:
  __device__ Particle(int number, float speed) : speed_(speed) {
    id = number;
    weight = 0.5f * number;
  }
  __device__ float momentum(const float& scale) const {
    float product = weight * speed_;
    // print *this => {<Named> = {id = 37}, <Weighted> = {weight = 18.5}, speed_ = 5}
    // print id => 37; weight => 18.5; speed_ => 5; this->speed_ => 5; scale + 1; product
    // up
    // print particle; tid; base->weight; *base
    return product * scale;
  }

 private:
  float speed_;
};

extern "C" __global__ void test(int* data, int n) {
  int tid = threadIdx.x;
  Particle particle(tid, n);
  Weighted* base = &particle;
  data[tid] = particle.momentum(3) + base->weight;
}
