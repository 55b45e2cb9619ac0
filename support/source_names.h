// The names that functions have in C++ source.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxrun {

/// Like demangle(), but also drops the prefix that nvcc gives a static kernel: "void ns::scale<4>(float*)".
std::string demangled(std::string_view symbol);
/// A demangled name less its result and its parameters: "ns::scale<4>".
std::string_view qualified_name_in(std::string_view signature);
/// A symbol as C++ names it, with no result, parameters or template arguments: "ns::scale".
std::string base_name(std::string_view symbol);
/// The same with its template arguments, if they are short.
std::string display_name(std::string_view symbol);
/// The same with its parameters too, if they are short: "ns::scale<4>(float*)".
std::string display_signature(std::string_view symbol);

/// The symbols that `name` stands for: itself if it is among them, and otherwise those whose demangled name it is, with
/// or without namespaces, template arguments and parameters. An empty name stands for all.
std::vector<std::string_view> symbols_named(std::string_view name, std::span<const std::string_view> symbols);
/// The only such symbol. Otherwise throws BadInput, which lists the choices. `kind` is "kernel" or "function".
std::string_view choose_symbol(std::string_view name, std::span<const std::string_view> symbols, std::string_view kind);

}  // namespace ptxrun
