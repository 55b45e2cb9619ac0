// Creating generators, and their settings.
#include "dropin/curand/generator.h"

namespace ptxrun::curand {
namespace {

void queue(curandGenerator_st& generator, Sequence::Change change) {
  if (!generator.is_on_device() || is_quasi(generator.type)) return;
  Sequence::find(generator.position.sequence)->add(std::move(change));
  ++generator.position.changes;
  generator.needs_seeding = true;
}

/// To set the seed or the ordering that a generator already has does not restart it.
void set(curandGenerator_st& generator, Sequence::Change change, bool restarts) {
  check(change.make(generator.host));
  if (restarts) queue(generator, std::move(change));
}

/// Two orderings depend on the model of GPU, and host generators lack them. They promise no particular sequence.
curandOrdering_t ordering_on_host(curandRngType_t type, curandOrdering_t ordering) {
  const curandOrdering_t fastest =
      type == CURAND_RNG_PSEUDO_MT19937 ? CURAND_ORDERING_PSEUDO_BEST : CURAND_ORDERING_PSEUDO_DYNAMIC;
  return ordering == fastest ? CURAND_ORDERING_PSEUDO_DEFAULT : ordering;
}

curandStatus_t status_of_seeding_in_capture(const curandGenerator_st& generator) {
  if (generator.type == CURAND_RNG_PSEUDO_MTGP32) return CURAND_STATUS_INTERNAL_ERROR;
  const bool allocates = generator.context == nullptr && generator.type != CURAND_RNG_PSEUDO_MT19937;
  return allocates ? CURAND_STATUS_ALLOCATION_FAILED : CURAND_STATUS_LAUNCH_FAILURE;
}

}  // namespace

void forbid_seeding_in_capture(const char* name, const curandGenerator_st& generator) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  cuStreamIsCapturing(generator.stream, &capture);
  if (capture == CU_STREAM_CAPTURE_STATUS_NONE) return;
  std::fprintf(stderr,
               "ptxrun: %s would seed its generator, which cannot be captured. Call curandGenerateSeeds after the last "
               "setting and before the capture.\n",
               name);
  // This invalidates the capture.
  cuStreamSynchronize(generator.stream);
  throw Failure{status_of_seeding_in_capture(generator)};
}

}  // namespace ptxrun::curand

using namespace ptxrun::curand;

curandStatus_t curandCreateGeneratorHost(curandGenerator_t* generator, curandRngType_t type) {
  return status_of([&] {
    require(generator != nullptr, CURAND_STATUS_NOT_INITIALIZED);
    *generator = new curandGenerator_st(type);
  });
}

curandStatus_t curandCreateGenerator(curandGenerator_t* generator, curandRngType_t type) {
  return status_of([&] {
    require(generator != nullptr, CURAND_STATUS_NOT_INITIALIZED);
    if (type == CURAND_RNG_TEST) not_implemented("CURAND_RNG_TEST on the device");
    auto made =
        std::make_unique<curandGenerator_st>(type == CURAND_RNG_PSEUDO_DEFAULT ? CURAND_RNG_PSEUDO_XORWOW : type);
    require(ptxrun::dropin::enter_a_context() == CUDA_SUCCESS, CURAND_STATUS_INITIALIZATION_FAILED);
    made->position.sequence = Sequence::create(made->type);
    *generator = made.release();
  });
}

curandStatus_t curandDestroyGenerator(curandGenerator_t handle) {
  return status_of([&] {
    const std::unique_ptr<curandGenerator_st> generator(&generator_of(handle));
    // On a GPU too, freeing the state waits for the kernels. A context that has failed or ended has none left.
    if (generator->context != nullptr) cuCtxSynchronize_v2(generator->context);
    Sequence::destroy(generator->position.sequence);
  });
}

curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream) {
  return status_of([&] { generator_of(generator).stream = stream; });
}

curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed) {
  const auto make = [seed](curandGenerator_t host) { return nvidias().curandSetPseudoRandomGeneratorSeed(host, seed); };
  return status_of([&] {
    curandGenerator_st& checked = generator_of(generator);
    set(checked, {make}, seed != checked.seed);
    checked.seed = seed;
  });
}

curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset) {
  const auto make = [offset](curandGenerator_t host) { return nvidias().curandSetGeneratorOffset(host, offset); };
  return status_of([&] {
    set(generator_of(generator), {make}, /*restarts=*/true);
    generator->position.offset = offset;
  });
}

curandStatus_t curandSetGeneratorOrdering(curandGenerator_t generator, curandOrdering_t ordering) {
  return status_of([&] {
    if (generator_of(generator).is_on_device()) ordering = ordering_on_host(generator->type, ordering);
    const auto make = [=](curandGenerator_t host) { return nvidias().curandSetGeneratorOrdering(host, ordering); };
    set(*generator, {make, ordering}, ordering != generator->ordering);
    generator->ordering = ordering;
  });
}

curandStatus_t curandSetQuasiRandomGeneratorDimensions(curandGenerator_t generator, unsigned dimensions) {
  return status_of([&] {
    const curandGenerator_t host = generator_of(generator).host;
    check(nvidias().curandSetQuasiRandomGeneratorDimensions(host, dimensions));
    generator->position.dimensions = dimensions;
  });
}

curandStatus_t curandGenerateSeeds(curandGenerator_t generator) {
  return status_of([&] {
    if (!generator_of(generator).is_on_device()) return check(nvidias().curandGenerateSeeds(generator->host));
    queue(*generator, {nvidias().curandGenerateSeeds});
    launch("curandGenerateSeeds", *generator, [](auto& /*device*/, const auto& draw) { draw(0, nullptr); });
  });
}
