#pragma once

namespace ptxrun {

/// From now on, a fatal signal first writes its location to `descriptor`, as "libfoo.so+0x1234": the innermost
/// frame that is neither in this program nor in the C and C++ runtimes.
void report_crash_locations_to(int descriptor);

}  // namespace ptxrun
