#include "dropin/driver/api.h"

#include "dropin/driver/checks/findings.h"
#include "grammar/diagnostics.h"
#include "support/errors.h"

namespace ptxrun::dropin {

void refuse(CUresult result, std::string_view why) {
  complain(why);
  throw ApiError{result};
}

CUresult result_of_exception() noexcept {
  try {
    throw;
  } catch (const ApiError& error) {
    return error.result;
  } catch (const OutOfDeviceMemory&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (const std::bad_alloc&) {
    report_unchecked("the sanitizer ran out of memory or of address space");
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (const InvalidPtx& error) {
    complain(error.what());
    if (error.is_beyond_ptxrun()) report_unchecked(error.what());
    return CUDA_ERROR_INVALID_PTX;
  } catch (const BadInput& error) {
    complain(error.what());
    return CUDA_ERROR_INVALID_VALUE;
  } catch (const CannotRunHere& error) {
    complain(error.what());
    report_unchecked(error.what());
    return CUDA_ERROR_NOT_SUPPORTED;
  } catch (const std::exception& error) {
    complain(error.what());
    report_unchecked(error.what());
    return CUDA_ERROR_UNKNOWN;
  }
}

}  // namespace ptxrun::dropin
