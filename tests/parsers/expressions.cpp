// What follows the debugger's `print` or `x`, in a kernel that has stopped with something in each state space.
#include "debug/inspect/examiner.h"
#include "debug/inspect/printing.h"
#include "debug/inspect/thread_groups.h"
#include "interp/compile.h"
#include "tests/common/kernels.h"
#include "tests/parsers/target.h"

namespace ptxrun::testing {
namespace {

struct Asker : machine::Observer {
  void before(const machine::Site& site, const machine::Step& step) override {
    if (!site.instruction->is(Opcode::kPmevent)) return;
    const debug::ThreadView view = debug::view_of(symbols, step.block, 1);
    std::string_view rest = command.substr(1);
    if (command.starts_with('x')) {
      debug::Examiner().examine(view, rest);
    } else {
      const debug::Format how = debug::take_print_format(rest);
      debug::show(view, rest, how);
    }
  }

  debug::Symbols symbols;
  std::string_view command;
};

}  // namespace

void try_input(std::string_view input) {
  static const Launch kLaunch =
      launch_of(kernel_with(".reg .v4 .s32 v; .reg .b128 q; .shared .u32 s[4]; .local .u16 l[2];"
                            "st.local.u16 [l], 1; st.shared.u32 [s], t; pmevent 0;",
                            ".const .s16 c[3] = {-1, 2, 3}; .global .b8 g[2] = {104, 0};"),
                32);
  static const std::shared_ptr<const ir::Program> kProgram = compile(kLaunch.files);
  if (input.empty()) return;
  Asker asker;
  asker.symbols = {kProgram.get(), kLaunch.buffers};
  asker.command = input;
  Interpreter({.observers = {&asker}}).run(kLaunch, kProgram);
}

}  // namespace ptxrun::testing
