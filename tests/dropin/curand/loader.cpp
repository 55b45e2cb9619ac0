// Loads cuRAND by the name or path in its argument, as Python does, and asks for the version.
#include <dlfcn.h>

#include <cstdio>

int main(int /*count*/, char** arguments) {
  void* const library = dlopen(arguments[1], RTLD_NOW);
  if (library == nullptr) return 1;
  int version = 0;
  std::fprintf(stderr, "status %d\n", reinterpret_cast<int (*)(int*)>(dlsym(library, "curandGetVersion"))(&version));
}
