#pragma once

// Code that needs a cloud's SDK is in a shared library of its own, which is loaded at its first use. The SDKs
// would otherwise take half of every start. A module calls back into the program for all else.

#include <string>

namespace tablehaul {

// The address of `symbol` in the module, which stays loaded.
const void* find_in_module(const std::string& module, const char* symbol);

// `table` names an extern "C" struct of the module's functions.
template <class Table>
const Table& module_table(const std::string& module, const char* table) {
  return *static_cast<const Table*>(find_in_module(module, table));
}

}  // namespace tablehaul
