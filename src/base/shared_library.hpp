#pragma once

#include <string>

namespace zj {

/// A library that is loaded at run time, with its symbols kept from other libraries. It is never
/// unloaded, because its threads and exit handlers may outlive any owner, so what `find` gives
/// stays valid.
class SharedLibrary {
 public:
  /// `name` is a path, or a name for the dynamic linker to search. Check the result.
  explicit SharedLibrary(const std::string& name);
  SharedLibrary(SharedLibrary&&) = default;

  /// Whether the process has it already. Loads nothing.
  [[nodiscard]] static bool is_loaded(const std::string& name);

  explicit operator bool() const { return handle_ != nullptr; }
  /// Why it did not load, in the dynamic linker's words.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// Null if the library lacks the symbol.
  [[nodiscard]] void* find(const char* symbol) const;
  /// Sets `function` to the symbol or to null, and returns whether it is there.
  template <class Function>
  bool bind(Function& function, const char* symbol) const {
    function = reinterpret_cast<Function>(find(symbol));
    return function != nullptr;
  }

 private:
  SharedLibrary(const std::string& name, int flags);

  void* handle_;
  std::string problem_;
};

}  // namespace zj
