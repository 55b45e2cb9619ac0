#include <cstdint>

#include "support/errors.h"
#include "tests/parsers/target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  ptxrun::testing::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const ptxrun::BadInput&) {
  return 0;
} catch (const ptxrun::CannotRunHere&) {
  return 0;
}
