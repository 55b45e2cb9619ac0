// The survey's vocabulary. A section makes observations, one to a line, and asserts nothing: a GPU's lines are the
// expected ones. No line may depend on an address, on timing or on the compiled SASS, except in the section `machine`.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <csetjmp>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>

namespace survey {

bool add_section(const char* name, void (*body)());
void observe(const char* expression, const std::string& value, bool with_outputs);

// Where to go on if the call under observation crashes, so that the rest of its section is not lost.
sigjmp_buf& recovery_point();

// Addresses and handles print as the name last given to them, as `null` or as `other`.
void give_name(const char* name, std::uintptr_t address, size_t size = 1);
std::string name_of(std::uintptr_t address);

std::string show(CUresult result);
std::string show(cudaError_t error);
std::string show(const char* text);
std::string show(const std::string& text);
std::string show(bool truth);
std::string show(float number);
template <class T>
std::string show(const T& value) {
  if constexpr (std::is_pointer_v<T>) {
    return name_of(reinterpret_cast<std::uintptr_t>(value));
  } else if constexpr (std::is_array_v<T>) {
    std::string list;
    for (const auto& element : value) list += (list.empty() ? "" : " ") + show(element);
    return list;
  } else {
    return std::to_string(+value);
  }
}

template <class T>
void see(const char* expression, const T& value) {
  bool succeeded = true;
  if constexpr (std::is_same_v<T, CUresult> || std::is_same_v<T, cudaError_t>) succeeded = value == T{};
  observe(expression, show(value), succeeded);
}

// Zeroed room for a call's output, which `print` (if any) shows on the call's line when it succeeds.
void* output(std::string (*print)(const void*));
template <class T>
T* out_as() {
  return static_cast<T*>(output([](const void* value) { return show(*static_cast<const T*>(value)); }));
}
inline void* out_pointer() { return static_cast<void*>(out_as<void*>()); }
inline CUdeviceptr* out_address() { return static_cast<CUdeviceptr*>(out_pointer()); }

// Stand for an output of any type: `out` is printed, and `sink` is not.
inline constexpr struct {
  template <class T>
  operator T*() const {
    return out_as<T>();
  }
} out;
inline constexpr struct {
  template <class T>
  operator T*() const {
    return static_cast<T*>(output(nullptr));
  }
} sink;

// A number as whichever enumeration the call wants, in its range or not.
struct as {
  long long number;
  template <class T>
  operator T() const {
    return static_cast<T>(number);
  }
};

// Marks the lines printed while it lives.
struct Label {
  Label(const char* name, const std::string& value);
  ~Label();
  size_t outer_length;
};

// One structure for SEE to pass, filled in by a function.
template <class T>
T* ref(T&& temporary) {
  return &temporary;
}

constexpr size_t kMiB = size_t{1} << 20;
constexpr size_t kAbsurd = size_t{1} << 60;

}  // namespace survey

#define SECTION(name)                                                     \
  void section_##name();                                                  \
  const bool added_##name = ::survey::add_section(#name, section_##name); \
  void section_##name()

#define SEE_AS(text, ...) \
  (sigsetjmp(recovery_point(), 0) != 0 ? observe(text, "crashed", false) : see(text, (__VA_ARGS__)))
#define SEE(...) SEE_AS(#__VA_ARGS__, __VA_ARGS__)
#define NAME(variable) give_name(#variable, (std::uintptr_t)(variable))

// Declares a handle, observes the call that creates it, and names it.
#define NEW(Type, variable, ...)     \
  Type variable{};                   \
  SEE_AS(#__VA_ARGS__, __VA_ARGS__); \
  NAME(variable)

// Loops that label their lines with the variable's value. NOLINTBEGIN(bugprone-macro-parentheses)
#define LABELLED(variable) if (const Label label_##variable(#variable, show(variable)); true)
#define EACH(variable, ...) \
  for (const auto variable : {__VA_ARGS__}) LABELLED(variable)
#define RANGE(variable, first, last) \
  for (int variable = (first); variable <= (last); ++variable) LABELLED(variable)

// Observes a call with a structure that is changed for that call alone.
#define VARY(structure, change, ...)                    \
  do {                                                  \
    const auto unchanged = structure;                   \
    structure.change;                                   \
    SEE_AS(#__VA_ARGS__ " with " #change, __VA_ARGS__); \
    structure = unchanged;                              \
  } while (false)
// NOLINTEND(bugprone-macro-parentheses)
