#include "base/shared_library.hpp"

#include <dlfcn.h>

namespace zj {

SharedLibrary::SharedLibrary(const std::string& name, int flags)
    : handle_(::dlopen(name.c_str(), flags)) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps this message per thread
  if (const char* message = handle_ == nullptr ? ::dlerror() : nullptr) problem_ = message;
}

SharedLibrary::SharedLibrary(const std::string& name)
    : SharedLibrary(name, RTLD_NOW | RTLD_LOCAL) {}

bool SharedLibrary::is_loaded(const std::string& name) {
  return static_cast<bool>(SharedLibrary(name, RTLD_NOW | RTLD_NOLOAD));
}

void* SharedLibrary::find(const char* symbol) const { return ::dlsym(handle_, symbol); }

}  // namespace zj
