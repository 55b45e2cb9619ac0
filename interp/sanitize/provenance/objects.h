// The pieces of memory that an address must stay inside.
#pragma once

#include "interp/dwarf/debug_info.h"
#include "interp/machine/code.h"

namespace ptxrun::sanitize::provenance {

/// What a value was computed from: one of these two, or an Object's address.
using Origin = uint16_t;
constexpr Origin kNoObject = 0;
/// Addresses went into it in a way that gives it no one origin, as in the distance between two arrays.
constexpr Origin kMixed = 1;
constexpr bool is_object(Origin origin) { return origin > kMixed; }

/// A variable that others may adjoin. One in global memory is not, since it is an allocation of its own.
struct Object {
  enum class Home : uint8_t {
    kShared,
    kDynamicShared,  ///< All its names are one object, whose size the launch gives.
    kConstant,
    kParameter,  ///< Of the kernel.
    kStackTop,   ///< A .local variable of module scope.
    kFrame,      ///< One for each call of `code` in progress.
    kAlloca,     ///< One for each time that a thread has run the instruction.
  };

  Home home = Home::kShared;
  uint64_t address = 0;  ///< In its state space, or in its frame.
  uint64_t size = 0;
  const ir::Variable* variable = nullptr;
  const machine::Code* code = nullptr;
  /// For a part of a depot: its offset there, and any name that debug information gives it.
  std::optional<uint64_t> depot_offset = {};
  std::string source_name = {};
  bool has_exact_size = true;

  bool is_shared() const { return home <= Home::kDynamicShared; }
  bool is_local() const { return home >= Home::kStackTop; }
  bool is_whole_depot() const;
  /// Such as "shared variable 'tile'".
  std::string name() const;
};

/// All those of one kernel.
class Objects {
 public:
  explicit Objects(const machine::Kernel& kernel);

  const Object& operator[](Origin origin) const { return objects_[origin]; }
  /// The origins of objects are those from kMixed up to this, without either.
  size_t end() const { return objects_.size(); }

  /// kNoObject if it is none.
  Origin of(const ir::Variable& variable) const;
  /// The part of a depot whose address an instruction takes, or what an `alloca` returns; otherwise kNoObject.
  Origin made_by(const machine::Site& site) const;

 private:
  Origin add(Object object);
  void add_variable(Object::Home home, const ir::Variable& variable, uint64_t address,
                    const machine::Code* code = nullptr);
  void add_frame(const machine::Code& code);

  const machine::Kernel& kernel_;
  std::vector<Object> objects_;
  Origin dynamic_shared_ = kNoObject;
  std::unordered_map<const ir::Variable*, Origin> variables_;
  std::map<std::pair<const machine::Code*, uint64_t>, Origin> depot_parts_;
  std::unordered_map<const ir::Instruction*, Origin> allocas_;
  /// While one kernel holds these, the others of its module need not read them again.
  std::map<const ir::Module*, std::shared_ptr<const dwarf::DebugInfo>> debug_infos_;
};

}  // namespace ptxrun::sanitize::provenance
