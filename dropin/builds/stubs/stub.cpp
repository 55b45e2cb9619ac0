// A library with the names in a list of calls, for linking only. The driver's list has the symbol last of four columns.
#define PTXRUN_SYMBOL(name, version, is_per_thread, symbol, ...) symbol
#define PTXRUN_CALL(name, ...) \
  extern "C" void PTXRUN_SYMBOL(name, __VA_OPT__(__VA_ARGS__, ) name, name, name, name)() { __builtin_trap(); }
#include PTXRUN_CALLS
