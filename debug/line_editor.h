#pragma once

#include <memory>
#include <optional>
#include <string>

namespace ptxrun::debug {

class Console;

/// Reads lines with history and completion. It loads libedit at run time, so that ptxrun starts without that library.
class LineEditor {
 public:
  /// Standard input must be a terminal. Throws CannotRunHere if there is no libedit.
  explicit LineEditor(const Console& console);
  ~LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  /// Nothing at the end of input. Ctrl-C drops the line, and asks again.
  std::optional<std::string> read(const std::string& prompt);

 private:
  struct Library;
  std::unique_ptr<Library> library_;
};

}  // namespace ptxrun::debug
