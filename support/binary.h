// Reading a file format whose offsets and sizes may lie.
#pragma once

#include "support/bytes.h"
#include "support/errors.h"

namespace ptxrun {

inline std::string_view part_of(std::string_view file, uint64_t offset, uint64_t size) {
  if (offset > file.size() || size > file.size() - offset)
    throw BadInput("the file is cut short, or damaged: it lacks " + std::to_string(size) + " bytes at offset " +
                   std::to_string(offset));
  return file.substr(offset, size);
}

template <class T>
T read_at(std::string_view file, uint64_t offset) {
  return load_as<T>(as_bytes(part_of(file, offset, sizeof(T))).data());
}

inline std::string_view up_to_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

}  // namespace ptxrun
