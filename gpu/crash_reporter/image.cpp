#include "gpu/crash_reporter/image.h"

asm(".pushsection .rodata\n"
    "ptxrun_crash_reporter_begin:\n"
    ".incbin \"" PTXRUN_CRASH_REPORTER
    "\"\n"
    "ptxrun_crash_reporter_end:\n"
    ".popsection");

extern "C" {
[[gnu::visibility("hidden")]] extern const char ptxrun_crash_reporter_begin[];
[[gnu::visibility("hidden")]] extern const char ptxrun_crash_reporter_end[];
}

namespace ptxrun {

std::string_view crash_reporter_image() { return {ptxrun_crash_reporter_begin, ptxrun_crash_reporter_end}; }

}  // namespace ptxrun
