// The calls that need no generator: versions, and the tables of Sobol sequences.
#include "dropin/curand/nvidias.h"
#include "dropin/curand/status.h"

using namespace ptxrun::curand;

curandStatus_t curandGetVersion(int* version) {
  return status_of([&] { check(nvidias().curandGetVersion(version)); });
}

curandStatus_t curandGetProperty(libraryPropertyType type, int* value) {
  return status_of([&] { check(nvidias().curandGetProperty(type, value)); });
}

curandStatus_t curandGetDirectionVectors32(curandDirectionVectors32_t* vectors[], curandDirectionVectorSet_t set) {
  return status_of([&] { check(nvidias().curandGetDirectionVectors32(vectors, set)); });
}

curandStatus_t curandGetDirectionVectors64(curandDirectionVectors64_t* vectors[], curandDirectionVectorSet_t set) {
  return status_of([&] { check(nvidias().curandGetDirectionVectors64(vectors, set)); });
}

curandStatus_t curandGetScrambleConstants32(unsigned** constants) {
  return status_of([&] { check(nvidias().curandGetScrambleConstants32(constants)); });
}

curandStatus_t curandGetScrambleConstants64(unsigned long long** constants) {
  return status_of([&] { check(nvidias().curandGetScrambleConstants64(constants)); });
}
