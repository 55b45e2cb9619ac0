// No static object of this library is ever destroyed, whether ours, the interpreter's or ANTLR's. A program makes calls
// from its own destructors and exit handlers, and may exit while a kernel runs on another thread.

/// The linker sends here each request to run something at exit, std::atexit's included. on_exit still works.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
