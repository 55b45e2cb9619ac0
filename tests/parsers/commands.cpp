// Lines typed at the debugger's prompt, and their completion, on a kernel with a call, a loop and a barrier.
#include <sstream>

#include "debug/console.h"
#include "tests/common/kernels.h"
#include "tests/parsers/target.h"

void ptxrun::testing::try_input(std::string_view input) {
  static const Launch kLaunch = launch_of(
      kernel_with(".shared .u32 s[4];\n mov.u32 r0, 0;\n again: call (r0), next, (r0);\n setp.lt.u32 p, r0, t;\n"
                  "@p bra again;\n st.shared.u32 [s], r0;\n bar.sync 0;\n st.global.u32 [out], r0;",
                  ".func (.reg .u32 b) next(.reg .u32 a) { add.u32 b, a, 1; ret; }"),
      4);
  static const debug::Target kTarget = debug::target_for(kLaunch, {.max_steps = 1000});
  // Other files are not ours to read, and a breakpoint's actions may rightly never end.
  if (contains(input, "so") || contains(input, "com")) return;
  debug::Session session(kTarget, false, [](std::string_view /*printed*/) {});
  std::ostringstream out;
  debug::Console console(session, out);
  for (const std::string_view line : split(input, '\n')) {
    console.complete(line);
    try {
      console.enter(line);
    } catch (const BadInput& error) {
      out << error.what();
    } catch (const CannotRunHere& error) {
      throw std::logic_error(error.what());  // A fork has died.
    }
  }
}
