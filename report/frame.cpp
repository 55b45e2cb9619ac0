#include "report/frame.h"

asm(".pushsection .rodata\n"
    "ptxrun_page_frame_begin:\n"
    ".incbin \"" PTXRUN_PAGE_FRAME
    "\"\n"
    "ptxrun_page_frame_end:\n"
    ".popsection");

extern "C" {
[[gnu::visibility("hidden")]] extern const char ptxrun_page_frame_begin[];
[[gnu::visibility("hidden")]] extern const char ptxrun_page_frame_end[];
}

namespace ptxrun::report {

std::string_view page_frame() { return {ptxrun_page_frame_begin, ptxrun_page_frame_end}; }

}  // namespace ptxrun::report
