// What programs call when they are built with --default-stream per-thread.
#include <cuda_runtime_api.h>

#include "dropin/per_thread.h"

#define PTXRUN_PTDS(name) PTXRUN_PER_THREAD_TWIN(name##_ptds, name)
#define PTXRUN_PTSZ(name) PTXRUN_PER_THREAD_TWIN(name##_ptsz, name)
#include "generated/runtime_twins.inc"
