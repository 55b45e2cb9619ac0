// Reproduces a failure of the CUDA driver, with the Driver API alone.
//
//   g++ -std=c++17 -I/usr/local/cuda/include reproduce.cpp -o reproduce -lcuda
//   ./reproduce [LEVEL [FILE...]]
//
// LEVEL is the JIT's optimization level. FILEs, PTX or cubin, take the place of the PTX below.
// Exit status: 1 if the failure shows, 0 if all is well, 2 if the test could not be made.
#include <cuda.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

using Bytes = std::vector<unsigned char>;

char jit_log[8192];
int status_on_error = 2;

void check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  std::fprintf(stderr, "%s: %s gave %s\n%s\n", status_on_error == 1 ? "REPRODUCED" : "cannot test", call, name, jit_log);
  std::exit(status_on_error);
}
#define CHECK(call) check(call, #call)

void on_signal(int number) {
  const char* text = number == SIGALRM ? "REPRODUCED: no answer before the deadline\n" : "REPRODUCED: a crash\n";
  const ssize_t ignored = write(STDERR_FILENO, text, std::strlen(text));
  (void)ignored;
  _exit(1);
}

// From here on, an error, a crash or a hang is the driver's.
void open_device(unsigned deadline) {
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  CUdevice device;
  CUcontext context;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));

  static char spare_stack[1 << 16];
  stack_t stack{};
  stack.ss_sp = spare_stack;
  stack.ss_size = sizeof spare_stack;
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK;
  for (int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGALRM}) sigaction(number, &action, nullptr);
  alarm(deadline);
  status_on_error = 1;
}

int level_from(const char* text) {
  if (text[0] >= '0' && text[0] <= '4' && text[1] == 0) return text[0] - '0';
  std::fprintf(stderr, "usage: reproduce [LEVEL [FILE...]], with a level from 0 to 4\n");
  std::exit(2);
}

std::vector<std::string> read_files(char** first, char** last) {
  std::vector<std::string> contents;
  for (; first != last; ++first) {
    std::ifstream file(*first, std::ios::binary);
    std::ostringstream content;
    if (!(content << file.rdbuf())) {
      std::fprintf(stderr, "cannot read %s\n", *first);
      std::exit(2);
    }
    contents.push_back(content.str());
  }
  return contents;
}

struct JitOptions {
  CUjit_option keys[4] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_OPTIMIZATION_LEVEL,
                          CU_JIT_MAX_REGISTERS};
  void* values[4];
  unsigned count;

  // Level 4 is the default, and is left unsaid.
  JitOptions(uintptr_t level, uintptr_t registers = 0)
      : values{jit_log, (void*)(sizeof jit_log - 1), (void*)level, (void*)registers},
        count(registers != 0 ? 4 : level == 4 ? 2 : 3) {}
};

// Below level 4, a kernel may rightly take too many registers for its block.
bool lacks_registers(CUmodule module, const char* name, int level, int threads) {
  CUfunction kernel;
  int most = 0;
  CHECK(cuModuleGetFunction(&kernel, module, name));
  CHECK(cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel));
  return level < 4 && most < threads;
}

CUmodule load(const std::string& file, JitOptions jit) {
  CUmodule module;
  CHECK(cuModuleLoadDataEx(&module, file.c_str(), jit.count, jit.keys, jit.values));
  return module;
}

// `count` elements of `size` bytes, from hexadecimal numbers. Those left out are zero; "?" may be anything.
struct Values {
  size_t size, count;
  Bytes bytes;
  std::vector<bool> is_open;

  Values(size_t size, size_t count, const char* text) : size(size), count(count), bytes(size * count), is_open(count) {
    std::istringstream words(text);
    std::string word;
    for (size_t i = 0; words >> word; ++i) {
      is_open[i] = word == "?";
      for (size_t digit = 0; digit < word.size() && !is_open[i]; ++digit)
        bytes[i * size + digit / 2] |= std::stoi(word.substr(word.size() - 1 - digit, 1), nullptr, 16) << digit % 2 * 4;
    }
  }
};

CUdeviceptr upload(const Bytes& bytes) {
  CUdeviceptr address;
  CHECK(cuMemAlloc(&address, std::max<size_t>(bytes.size(), 1)));
  CHECK(cuMemcpyHtoD(address, bytes.data(), bytes.size()));
  return address;
}

template <class T>
void put(Bytes& argument, size_t offset, const T& value) {
  std::memcpy(&argument[offset], &value, sizeof value);
}

// Prints the elements that differ, and returns their number.
size_t compare(const char* name, CUdeviceptr address, const Values& expected) {
  Bytes actual(expected.bytes.size());
  CHECK(cuMemcpyDtoH(actual.data(), address, actual.size()));
  size_t wrong = 0;
  for (size_t i = 0; i < expected.count; ++i) {
    const size_t at = i * expected.size;
    if (expected.is_open[i] || std::memcmp(&expected.bytes[at], &actual[at], expected.size) == 0) continue;
    if (++wrong > 16) continue;
    std::printf("%s[%zu]: expected 0x", name, i);
    for (size_t byte = expected.size; byte-- > 0;) std::printf("%02x", expected.bytes[at + byte]);
    std::printf(", actual 0x");
    for (size_t byte = expected.size; byte-- > 0;) std::printf("%02x", actual[at + byte]);
    std::printf("\n");
  }
  return wrong;
}
