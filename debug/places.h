// Where an instruction is in the PTX and in the source, and how to say so. None of this needs a running kernel.
#pragma once

#include <filesystem>

#include "debug/protocol.h"
#include "interp/machine/block.h"
#include "support/source_frame.h"

namespace ptxrun::debug {

struct Line {
  std::string_view file;
  uint32_t number = 0;

  bool operator==(const Line&) const = default;
};

Line ptx_line(Frame frame);
/// What Frame::inlined counts in: the lines of the instruction and of the calls that inlined it, innermost first.
std::vector<SourceFrame> source_frames(Frame frame);
/// The frame's line among those. Nothing if its function has no lines.
std::optional<Line> source_line(Frame frame);
/// Whether the frame is in the user's code, and not in the toolkit's or in code with no lines.
bool is_own(Frame frame);
/// The frame, or else the nearest of the user's frames that it is inlined into.
Frame own_frame(Frame frame);
/// The user's innermost frame among all the calls that lead to a position.
Frame own_frame(machine::Position position);

/// The demangled name, with no result type or parameters.
std::string plain_name(const ir::Function& function);
/// The demangled name, with its signature.
std::string full_name(const ir::Function& function);

/// How a session names places in its program.
struct Places {
  /// Steps and bare line numbers go by the source, and each inlined call is a frame.
  bool steps_by_source = false;
  /// The PTX is no file of the user's, so it is not shown while steps go by the source.
  bool hides_ptx = false;
  std::vector<std::string> folders = {};  ///< Where else to look for source files.

  bool shows_source() const { return steps_by_source && hides_ptx; }
  Granularity granularity() const { return steps_by_source ? Granularity::kSourceLine : Granularity::kPtxLine; }

  /// The one frame that stands for a thread's position. With PTX, it is in the innermost call.
  Frame frame_for(machine::Position position) const;
  /// The line that steps go by.
  Line line_of(Frame frame) const;
  /// The frame's source line, if it is to be shown. Beside PTX, a neighbor's line is not.
  std::optional<Line> shown_source(Frame frame) const;
  std::string function_of(Frame frame) const;
  /// "k.cu:5", or with PTX "k.ptx:12 (k.cu:5)". Empty for code that has no source when no PTX is shown.
  std::string lines_of(Frame frame) const;
  /// "scale at k.cu:5"
  std::string function_at(Frame frame) const;
  /// The source line or the instruction. Empty if that cannot be read.
  std::string text_of(Frame frame) const;
  /// "k.cu:5: a = b + c;", or with PTX "k.ptx:12 (k.cu:5): add.u32 a, b, c;"
  std::string quote(Frame frame) const;

  /// Where a file that the module names is now, which need not be where it was compiled.
  std::optional<std::filesystem::path> path_of(std::string_view file, const ir::Module& module) const;
};
PTXRUN_WIRE_MEMBERS(Places, steps_by_source, hides_ptx, folders)

}  // namespace ptxrun::debug
