#include "base/module.h"

#include <dlfcn.h>

#include "base/error.h"

namespace tablehaul {

const void* find_in_module(const std::string& module, const char* symbol) {
  // By version, since an upgrade may replace the files while a long job runs.
  void* const library = ::dlopen(("libtablehaul-" + module + ".so." TABLEHAUL_VERSION).c_str(), RTLD_NOW);
  if (const void* const found = library != nullptr ? ::dlsym(library, symbol) : nullptr) return found;
  throw Error(Cause::io, std::string("a part of the program is missing: ") + ::dlerror(),
              "Install it again. bin/tablehaul needs lib/tablehaul/ beside its folder.");
}

}  // namespace tablehaul
