#pragma once

#include <string_view>
#include <vector>

namespace ptxrun::syntax {

/// Where a file's functions are and how they refer to each other, found without parsing. It means something only for
/// valid PTX. A register or label with a function's name counts as that function.
struct Outline {
  /// A definition or a prototype.
  struct Function {
    std::string_view name;
    std::string_view text;
    bool is_kernel = false;
    bool has_static_variables = false;
    bool has_several_results = false;
    std::vector<std::string_view> calls;
    std::vector<std::string_view> takes_addresses;
  };

  explicit Outline(std::string_view text);

  std::vector<Function> functions;
  std::vector<std::string_view> named_outside;  ///< The functions in initializers and aliases.
  std::vector<std::string_view> sections;       ///< What stands between the braces of each `.section`.
  bool has_ranges_outside = false;              ///< Whether it has the like of `.global .u32 v<4>`.
};

/// Whether a declaration outside functions can begin with this token, and a function's head cannot go on with it.
bool starts_module_item(std::string_view token);

/// Whether some parameter is a `.ptr` into `space`, which is like ".const".
bool has_pointer_into(std::string_view text, std::string_view space);

}  // namespace ptxrun::syntax
