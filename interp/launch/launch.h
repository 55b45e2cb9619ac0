// The one interface of the interpreter and the GPU: a launch in, an outcome out.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "interp/isa/profile.h"
#include "interp/isa/tensor_map.h"
#include "interp/isa/type.h"
#include "interp/texture/texture.h"
#include "support/bytes.h"
#include "support/dim3.h"
#include "support/fault.h"
#include "support/stable_hash.h"
#include "support/text.h"

namespace ptxrun {

struct PtxFile {
  std::string name;
  std::string text;

  /// The text as the parser reads it, with no byte-order mark or trailing NULs.
  std::string_view clean_text() const { return without_file_marks(text); }
};

/// Eight bytes, of an argument or a buffer, that will hold an address in a buffer.
struct Pointer {
  size_t offset = 0;
  size_t buffer = 0;
  int64_t addend = 0;
};

struct TensorMapArgument {
  size_t buffer = 0;
  isa::TensorMap map;       ///< Its address is an offset in the buffer.
  bool by_address = false;  ///< The kernel gets the address of a copy in global memory.

  void add_to(StableHash& hash) const;
};

/// A texture or a surface. An array starts as a copy of the buffer, and a surface's is copied back after the launch.
struct TextureArgument {
  size_t buffer = 0;
  texture::Descriptor descriptor;  ///< Its address is an offset in the buffer.

  bool is_surface() const { return descriptor.kind == texture::Descriptor::Kind::kSurface; }
  void add_to(StableHash& hash) const;
};

/// What a .texref or .surfref stands for.
struct Binding {
  std::string name;
  TextureArgument texture;
};

/// A value that only the device can make.
using DeviceObject = std::variant<TensorMapArgument, TextureArgument>;

/// Bytes, of an argument or a buffer, that will hold such a value.
struct EmbeddedObject {
  size_t offset = 0;
  DeviceObject object;
};

/// How a file arranges a buffer's elements.
struct ArrayShape {
  std::vector<uint64_t> extents;  ///< Outermost first.
  bool is_row = false;            ///< As text, its one axis runs along a line.
};

/// A typed array in global memory that belongs to a launch.
struct Buffer {
  std::string name;
  isa::Type type = isa::Type::kB8;
  Bytes data;
  uint64_t tolerance = 0;  ///< How many ulps a float may differ from the GPU's and still agree.
  bool backs_surface = false;
  bool is_undefined = false;  ///< It holds zeros, which the sanitizer takes for memory that nothing has written.
  std::vector<Pointer> pointers = {};
  std::string variable = {};  ///< The .global or .const variable that it gives a value to, and lives in.
  std::vector<EmbeddedObject> objects = {};
  std::optional<ArrayShape> shape = {};  ///< As in the file that it was read from.
};

/// The value of one kernel parameter.
struct Argument {
  Bytes bytes;
  std::vector<Pointer> pointers;
  std::vector<EmbeddedObject> objects = {};
  std::optional<isa::Type> scalar_type = {};  ///< If it was written as TYPE:VALUE, and must suit its parameter's type.
};

/// Everything needed to run one kernel, with no address of any device in it.
struct Launch {
  std::vector<PtxFile> files = {};
  std::string kernel;
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes = 0;
  std::vector<Argument> arguments = {};
  std::vector<Buffer> buffers = {};
  std::optional<Dim3> cluster = {};
  bool cooperative = false;
  std::vector<Binding> bindings = {};
  std::vector<Buffer> globals = {};  ///< The .global variables to read back, with their initial values.
  bool portable_addresses = false;   ///< The outcome's addresses are those of interp/launch/addresses.h, on any device.
  const isa::Profile* gpu = nullptr;  ///< The GPU that it is for; null leaves that to the interpreter's options.

  /// Each argument, given where the buffers lie and how the device makes an object.
  std::vector<Bytes> argument_bytes(std::span<const uint64_t> addresses,
                                    const std::function<Bytes(const DeviceObject&)>& make) const;
};

/// Returns its index. Throws BadInput.
size_t buffer_named(const Launch& launch, std::string_view name);

/// The first time in a launch that a departure of the modeled compiler changed a value.
struct DepartureNote {
  isa::Departure departure = {};
  isa::CompilerRelease release = {};
  Fault::Frame place = {};
  std::string manual_value = {};
  std::string compiler_value = {};
};

/// What one run of a launch produced.
struct Outcome {
  enum class Status : uint8_t { kFinished, kFaulted, kRejected, kCrashed, kTimedOut };
  enum class Stage : uint8_t { kStarting, kCompiling, kRunning };

  Status status = Status::kFinished;
  std::string message = {};         ///< What went wrong.
  std::optional<Fault> fault = {};  ///< Only the interpreter can say where.
  std::vector<Bytes> buffers = {};  ///< In the launch's order, if it finished.
  std::string printed = {};
  std::string device = {};
  std::map<std::string, Bytes> globals = {};   ///< The launch's globals, less any that were optimized out.
  Stage stage = Stage::kRunning;               ///< How far it got.
  std::string crash_location = {};             ///< "libfoo.so+0x1234", if known.
  std::vector<DepartureNote> departures = {};  ///< Only the interpreter has any.

  bool finished() const { return status == Status::kFinished; }
};

/// The interpreter or a GPU.
class Device {
 public:
  virtual ~Device() = default;
  /// Throws BadInput, InvalidPtx or CannotRunHere where no kernel ran.
  virtual Outcome run(const Launch& launch) = 0;
};

}  // namespace ptxrun
