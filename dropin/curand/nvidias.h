// The program's own copy of NVIDIA's cuRAND. Only its host generators and its tables are used, which need no driver.
#pragma once

#include <curand.h>

namespace ptxrun::curand {

class Nvidias {
  void* const library_;
  void* symbol(const char* name) const;

 public:
  Nvidias();

#define PTXRUN_FUNCTION(name) decltype(::name)* const name = reinterpret_cast<decltype(::name)*>(symbol(#name))
  PTXRUN_FUNCTION(curandCreateGeneratorHost);
  PTXRUN_FUNCTION(curandDestroyGenerator);
  PTXRUN_FUNCTION(curandGenerate);
  PTXRUN_FUNCTION(curandGenerateLogNormal);
  PTXRUN_FUNCTION(curandGenerateLogNormalDouble);
  PTXRUN_FUNCTION(curandGenerateLongLong);
  PTXRUN_FUNCTION(curandGenerateNormal);
  PTXRUN_FUNCTION(curandGenerateNormalDouble);
  PTXRUN_FUNCTION(curandGeneratePoisson);
  PTXRUN_FUNCTION(curandGenerateSeeds);
  PTXRUN_FUNCTION(curandGenerateUniform);
  PTXRUN_FUNCTION(curandGenerateUniformDouble);
  PTXRUN_FUNCTION(curandGetDirectionVectors32);
  PTXRUN_FUNCTION(curandGetDirectionVectors64);
  PTXRUN_FUNCTION(curandGetProperty);
  PTXRUN_FUNCTION(curandGetScrambleConstants32);
  PTXRUN_FUNCTION(curandGetScrambleConstants64);
  PTXRUN_FUNCTION(curandGetVersion);
  PTXRUN_FUNCTION(curandSetGeneratorOffset);
  PTXRUN_FUNCTION(curandSetGeneratorOrdering);
  PTXRUN_FUNCTION(curandSetPseudoRandomGeneratorSeed);
  PTXRUN_FUNCTION(curandSetQuasiRandomGeneratorDimensions);
#undef PTXRUN_FUNCTION
};

/// Loads it on the first call. If it is missing, says so and throws a Failure.
const Nvidias& nvidias();

/// Owns one of NVIDIA's host generators.
class HostGenerator {
 public:
  explicit HostGenerator(curandRngType_t type);
  HostGenerator(const HostGenerator&) = delete;
  HostGenerator& operator=(const HostGenerator&) = delete;
  ~HostGenerator() { library_.curandDestroyGenerator(handle_); }

  operator curandGenerator_t() const { return handle_; }

 private:
  const Nvidias& library_ = nvidias();
  curandGenerator_t handle_ = nullptr;
};

}  // namespace ptxrun::curand
