// The memory of reads and writes, and those that are in flight.
#pragma once

#include <zarrjet/request.h>
#include <zarrjet/base.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <utility>

namespace zarrjet {

/// Memory with a view's shape and data type.
struct Destination {
  void* data = nullptr;
  /// `kCpu`, or the context's GPU.
  std::int32_t device = kCpu;
  /// In bytes, one per dimension; empty for C order.
  std::span<const std::int64_t> strides{};
  /// A cudaStream_t. Nothing is written until the work already queued on it has finished.
  void* stream = nullptr;
};

/// Memory that holds the values of a write.
struct Source {
  const void* data = nullptr;
  /// `kCpu`, or the context's GPU.
  std::int32_t device = kCpu;
  /// In bytes, one per dimension, where 0 broadcasts; empty for C order.
  std::span<const std::int64_t> strides{};
  /// A cudaStream_t. Nothing is read until the work already queued on it has finished.
  void* stream = nullptr;
  /// The elements' type, which converts as in `zj_source`. A size of 0 stands for the array's.
  zj_kind kind = ZJ_KIND_BOOL;
  std::size_t size = 0;
};

/// A read or write in flight. Destroying it cancels a read or lets a write finish, and waits until
/// the caller's memory is left alone and its completions have returned.
class Request {
 public:
  using Completion = std::function<void(std::exception_ptr)>;

  /// Takes ownership.
  explicit Request(zj_request* handle) : handle_(handle) {}

  /// Whether the request has ended, waiting up to `timeout` for that.
  [[nodiscard]] bool wait_for(std::chrono::duration<double> timeout) const {
    return zj_request_wait(handle_.get(), std::max(timeout.count(), 0.0)) != 0;
  }

  [[nodiscard]] bool done() const { return wait_for({}); }

  /// Waits for the end, and throws if the request failed.
  void result() const { detail::call(zj_request_result, handle_.get()); }

  /// Asks the request to stop, without waiting. Returns whether it will end as cancelled.
  bool cancel() { return zj_request_cancel(handle_.get()) != 0; }

  /// Calls `function` once the request has ended, as zj_request_on_end does, with null or the
  /// `Error`. An exception that leaves it ends the program.
  void on_end(Completion function) {
    auto owned = std::make_unique<Completion>(std::move(function));
    detail::require(static_cast<bool>(*owned), "the completion is empty");
    detail::call(zj_request_on_end, handle_.get(), &complete, owned.get());
    std::ignore = owned.release();
  }

 private:
  static void complete(void* user, zj_status status, const char* message) noexcept {
    const std::unique_ptr<Completion> function(static_cast<Completion*>(user));
    (*function)(status == ZJ_OK ? nullptr : std::make_exception_ptr(Error(status, message)));
  }

  detail::Handle<zj_request, zj_request_free> handle_;
};

}  // namespace zarrjet
