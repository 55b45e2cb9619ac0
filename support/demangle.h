#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string>

namespace ptxrun {

/// Returns a mangled name as C++ source spells it, and any other name unchanged.
inline std::string demangle(const std::string& name) {
  // A short plain name can also be read as a mangled type.
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                     std::free);
  return plain != nullptr ? plain.get() : name;
}

}  // namespace ptxrun
