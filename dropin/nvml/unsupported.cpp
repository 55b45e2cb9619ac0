// Every call in nvml.h, as a weak definition that remains where no other file has one. A GPU also answers so for what
// it lacks, and monitors poll for such things, so nothing is printed.
#include "dropin/nvml/unsupported.h"

#define PTXRUN_CALL(name) \
  extern "C" [[gnu::weak]] int name() { return ptxrun::nvml::unsupported(); }
#include "generated/nvml_calls.inc"
