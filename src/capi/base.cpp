// The C interface: the version, errors and devices.

#include <algorithm>
#include <array>
#include <utility>

#include "capi/handles.hpp"

static_assert(static_cast<int>(zj::ErrorCode::read_only) == ZJ_ERROR_READ_ONLY);
static_assert(zj::kCpu == ZJ_DEVICE_CPU);

struct zj_buffer {
  int device;
  std::size_t size;
  zj::Allocation memory;
};

zj_status zj::report(zj_error* error) noexcept {
  const Error caught = current_error();
  if (error != nullptr) {
    // A long message loses its middle: the store comes first, and the cause last.
    const std::string_view message = caught.what();
    constexpr std::size_t kHalf = (sizeof(error->message) / 2) - 4;
    const std::string kept = message.size() < sizeof(error->message)
                                 ? std::string(message)
                                 : std::string(message.substr(0, kHalf)) + " ... " +
                                       std::string(message.substr(message.size() - kHalf));
    *std::ranges::copy(kept, error->message).out = '\0';
  }
  return static_cast<zj_status>(caught.code());
}

const char* zj_version() { return ZARRJET_VERSION; }

const char* zj_status_name(int32_t status) {
  constexpr std::array kNames{"ZJ_OK",
                              "ZJ_ERROR_INVALID_ARGUMENT",
                              "ZJ_ERROR_INDEX",
                              "ZJ_ERROR_NOT_FOUND",
                              "ZJ_ERROR_METADATA",
                              "ZJ_ERROR_UNSUPPORTED",
                              "ZJ_ERROR_CORRUPT_CHUNK",
                              "ZJ_ERROR_STORE",
                              "ZJ_ERROR_DEVICE",
                              "ZJ_ERROR_OUT_OF_MEMORY",
                              "ZJ_ERROR_CANCELLED",
                              "ZJ_ERROR_INTERNAL",
                              "ZJ_ERROR_EXISTS",
                              "ZJ_ERROR_READ_ONLY"};
  return status >= 0 && std::cmp_less(status, kNames.size()) ? kNames.at(status) : "unknown";
}

zj_status zj_current_device(int32_t* device, zj_error* error) {
  return zj::guarded(error, [&] { zj::required(device, "device") = zj::current_gpu(); });
}

zj_status zj_buffer_create(int32_t device, size_t size, zj_buffer** buffer, zj_error* error) {
  return zj::produce(buffer, "buffer", error, [&] {
    return new zj_buffer{device, size, zj::allocate_on_gpu(device, size)};
  });
}

void* zj_buffer_data(const zj_buffer* buffer) {
  return buffer != nullptr ? buffer->memory.get() : nullptr;
}

zj_status zj_buffer_copy_to_host(const zj_buffer* buffer, void* host, zj_error* error) {
  return zj::guarded(error, [&] {
    const auto& [device, size, memory] = zj::required(buffer, "buffer");
    if (size > 0) zj::copy_from_gpu(device, {memory.get(), size}, host);
  });
}

void zj_buffer_free(zj_buffer* buffer) { delete buffer; }
