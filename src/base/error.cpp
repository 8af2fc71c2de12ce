#include "base/error.hpp"

#include <new>

namespace zj {

Error Error::at(std::string_view where) const {
  return {code_, std::string(where) + ": " + what()};
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::out_of_memory, "out of host memory"};
  } catch (const std::exception& error) {
    return {ErrorCode::internal, error.what()};
  } catch (...) {
    return {ErrorCode::internal, "unknown exception"};
  }
}

void throw_error(ErrorCode code, std::string_view format, std::format_args args) {
  throw Error(code, std::vformat(format, args));
}

}  // namespace zj
