#include "base/error.hpp"

#include <new>
#include <system_error>

namespace zj {

Error Error::at(std::string_view where) const {
  Error placed = *this;
  placed.message_ = std::make_shared<const std::string>(std::string(where) + ": " + what());
  return placed;
}

Error Error::denial(const std::string& message) {
  Error error(ErrorCode::store, message);
  error.denial_ = true;
  return error;
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::out_of_memory, "out of host memory"};
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) {
      return {ErrorCode::internal, error.what()};
    }
    return {ErrorCode::out_of_memory,
            "cannot start a thread: out of host memory, or at the limit on threads"};
  } catch (const std::exception& error) {
    return {ErrorCode::internal, error.what()};
  } catch (...) {
    return {ErrorCode::internal, "unknown exception"};
  }
}

std::string format_text(std::string_view format, formatting::format_args args) {
  return formatting::vformat(format, args);
}

void throw_error(ErrorCode code, std::string_view format, formatting::format_args args) {
  throw Error(code, format_text(format, args));
}

}  // namespace zj
