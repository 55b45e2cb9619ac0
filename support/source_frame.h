// Places in the source that the user wrote: CUDA C++ or Python.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxrun {

/// A function and a line of its source. It is one frame of a call stack, whether or not the call was inlined.
struct SourceFrame {
  std::string function = {};  ///< As a symbol, so perhaps mangled. Empty if it is unknown.
  std::string file = {};      ///< For the host's code with no lines, the like of "./main+0x1234".
  uint32_t line = 0;
  uint32_t column = 0;
  bool is_inlined = false;      ///< Into the next frame.
  bool is_approximate = false;  ///< The compiler gave the instruction no line, so this is that of a neighbor.

  /// "/home/me/k.cu:12"
  std::string place() const;
  /// The same for a person, so a file under the current folder has a relative path.
  std::string short_place() const;
  bool operator==(const SourceFrame&) const = default;
};

/// A file under the current folder gets a relative path.
std::string short_path(std::string_view file);

/// Whether a path is that of a header or library of CUDA, the system, Triton or Numba.
bool is_in_toolkit(std::string_view path);
/// The innermost frame outside the toolkit, or else the outermost. Null if there is none.
const SourceFrame* own_frame_among(std::span<const SourceFrame> frames);

/// The lines of a source file, without their endings. Empty if it cannot be read. The result lives for good.
const std::vector<std::string>& source_lines(const std::string& file);
/// One of those without its indentation, and safe for a terminal. Empty if there is none.
std::string source_text(const std::string& file, uint32_t line);

/// "scale(float*) at k.cu:12", which says so if the call is inlined.
std::string describe(const SourceFrame& frame);
/// A whole line with the number and text of the user's own frame, as in "12 | x[i] = 0;". Empty if there is no text.
std::string quote_own_line(std::span<const SourceFrame> frames, std::string_view indent);

/// Whole lines for a stack that is not empty: the user's own frame with its text, the toolkit's function that it calls,
/// and the user's calls that lead to it.
std::string describe_calls(std::span<const SourceFrame> frames, std::string_view indent);

/// Whether messages quote this PTX even where its source lines are known. They do if it is a file of the user's, whose
/// name does not start with '<', or if PTXRUN_SHOW_PTX is on.
bool shows_ptx(std::string_view ptx_file);

}  // namespace ptxrun
