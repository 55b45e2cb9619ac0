#pragma once

#include <string>
#include <string_view>

namespace ptxrun::capture {

/// A kernel's name with no namespace, template arguments or parameters. It is short, and safe in a file's name.
std::string short_name_of(std::string_view kernel);

}  // namespace ptxrun::capture
