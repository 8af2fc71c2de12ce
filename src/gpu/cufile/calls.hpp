// How this folder calls cuFile.
#pragma once

#include <string_view>

#include "gpu/cufile/abi.hpp"
#include "gpu/cufile/errors.hpp"

namespace zj::cufile {

/// Loads the library and initialises CUDA, which must come first. Throws `device` otherwise.
const abi::Calls& calls();
/// 1000 times the major version, plus 10 times the minor one.
int version_number();

inline void check(abi::Status status, std::string_view action) {
  if (status.code != 0) throw make_error(action, status.code, status.cuda);
}

[[noreturn]] void fail_too_old(std::string_view feature, std::string_view since);

/// A call that older libraries lack.
template <class Call>
Call needed(Call call, std::string_view feature, std::string_view since) {
  if (call == nullptr) fail_too_old(feature, since);
  return call;
}

}  // namespace zj::cufile
