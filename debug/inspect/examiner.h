#pragma once

#include "debug/inspect/format.h"

namespace ptxrun::debug {

/// gdb's `x`. It keeps the last format, and where it left off.
class Examiner {
 public:
  /// Takes "/4xw ADDRESS"; with no address it goes on. Gives whole lines, the last of which says so if memory ends.
  std::string examine(const ThreadView& view, std::string_view arguments);

 private:
  Format last_{'x', Type::kB32};
  std::optional<MemoryRange> next_;
};

}  // namespace ptxrun::debug
