#pragma once

#include <map>

#include "interp/launch/arguments.h"

namespace ptxrun {

/// A buffer's name and a distance from its start, written `NAME`, `NAME+BYTES` or `NAME-BYTES`.
std::pair<std::string_view, int64_t> split_offset(std::string_view text);

/// Reads arguments into one launch. Its functions throw BadInput.
class ArgumentParser {
 public:
  ArgumentParser(Launch& launch, ArgumentContext context);

  /// Adds one argument or binding.
  void add_argument(std::string_view text);
  /// Adds `NAME=TYPE[COUNT][:CONTENTS]`, which no argument need point to.
  Buffer& add_buffer(std::string_view text);
  /// The value of a member of a structure. A new buffer in it is called `name`, unless it says otherwise.
  Argument value_of(std::string_view text, std::string name);
  size_t buffer_named(std::string_view name) const;

 private:
  struct Member {
    Argument value;
    size_t alignment = 1;
  };

  Member parse(std::string_view text, std::string name, size_t depth);
  Member pointer(std::string_view target);
  Member structure(std::string_view text, const std::string& name, size_t depth);
  Member object(std::string_view text, const std::string& name, bool is_named, size_t depth);
  Member handle(const TextureArgument& texture, std::optional<std::string_view> variable, size_t depth);
  size_t buffer_of(std::string_view text, const std::string& name, size_t depth);
  Member buffer(std::string name, isa::Type type, std::string_view bracketed, std::string_view contents);
  Bytes generated_values(isa::Type type, uint64_t count, std::string_view pattern) const;

  Launch& launch_;
  ArgumentContext context_;
  std::map<std::string, size_t, std::less<>> numbers_;  ///< An index of the buffers, which can be very many.
};

}  // namespace ptxrun
