#pragma once

#include "dropin/driver/order/history.h"

namespace ptxrun::dropin {

/// The innermost of these frames that is in neither this library nor one of the system's, as memcpy and printf are.
/// `python` is from CallSite::of_python() at the same moment.
CallSite site_in_program(const std::vector<void*>& frames, const CallSite& python);

/// Both records have the byte at this offset of their allocation.
void report_stream_race(const AccessRecord& later, const AccessRecord& earlier, uint64_t offset);
/// The host has accessed or freed the memory that `where` describes.
void report_host_race(const CallSite& site, const sanitize::Use& use, const AccessRecord& earlier,
                      const std::string& where);

}  // namespace ptxrun::dropin
