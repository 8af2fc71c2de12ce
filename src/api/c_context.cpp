// The C interface: version, errors, devices and contexts.
#include <algorithm>
#include <memory>
#include <string_view>

#include "api/c_context.hpp"
#include "api/handles.hpp"

static_assert(static_cast<int>(zj::ErrorCode::read_only) == ZJ_ERROR_READ_ONLY);
static_assert(static_cast<int>(zj::Kind::bytes) == ZJ_KIND_BYTES);
static_assert(static_cast<int>(zj::Decoder::host) == ZJ_DECODER_HOST);
static_assert(static_cast<int>(zj::Encoder::host) == ZJ_ENCODER_HOST);
static_assert(static_cast<int>(zj::Io::direct) == ZJ_IO_DIRECT);
static_assert(sizeof(zj::StringRef) == sizeof(zj_string));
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

zj_status zj_current_device(int32_t* device, zj_error* error) {
  return zj::guarded(error, [&] { zj::required(device, "device") = zj::current_gpu(); });
}

zj_status zj_buffer_create(int32_t device, size_t size, zj_buffer** buffer, zj_error* error) {
  return zj::guarded(error, [&] {
    auto& result = zj::required(buffer, "buffer");
    result = new zj_buffer{device, size, zj::allocate_on_gpu(device, size)};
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

zj::ContextOptions zj::context_options(const zj_context_options* options) {
  const auto given = versioned(options, "options");
  check_choice(given.decoder, ZJ_DECODER_NATIVE, "decoder");
  check_choice(given.encoder, ZJ_ENCODER_HOST, "encoder");
  check_choice(given.io, ZJ_IO_DIRECT, "io");
  check_choice(given.threads, INT32_MAX, "number of threads");
  return {.device = given.device,
          .decoder = static_cast<Decoder>(given.decoder),
          .threads = static_cast<std::size_t>(given.threads),
          .gpu_memory = given.gpu_memory,
          .host_memory = given.host_memory,
          .nvcomp_paths = given.nvcomp_paths != nullptr ? given.nvcomp_paths : "",
          .gpu_cache = given.gpu_cache,
          .host_cache = given.host_cache,
          .encoder = static_cast<Encoder>(given.encoder),
          .io = static_cast<Io>(given.io)};
}

zj_status zj_context_create(const zj_context_options* options, zj_context** context,
                            zj_error* error) {
  return zj::guarded(error, [&] {
    auto& result = zj::required(context, "context");
    result = new zj_context{zj::Context(zj::context_options(options))};

    const auto unless_empty = [](const std::string& s) { return s.empty() ? nullptr : s.c_str(); };
    const auto& chosen = result->context.options();
    const auto& gpu = result->context.gpu();
    result->info = {.device = chosen.device,
                    .decoder = static_cast<int32_t>(chosen.decoder),
                    .threads = static_cast<int32_t>(chosen.threads),
                    .gpu_memory = chosen.gpu_memory,
                    .host_memory = chosen.host_memory,
                    .device_name = gpu.name.c_str(),
                    .nvcomp_version = unless_empty(gpu.nvcomp_version),
                    .nvcomp_problem = unless_empty(gpu.nvcomp_problem),
                    .gpu_cache = chosen.gpu_cache,
                    .host_cache = chosen.host_cache,
                    .encoder = static_cast<int32_t>(chosen.encoder),
                    .io = static_cast<int32_t>(chosen.io)};
  });
}

const zj_context_info* zj_context_get_info(const zj_context* context) {
  return context != nullptr ? &context->info : nullptr;
}

size_t zj_context_stats(const zj_context* context, zj_stat* stats, size_t capacity) {
  if (context == nullptr) return 0;
  const auto named = context->context.stats().named();
  for (std::size_t i = 0; i < std::min(capacity, named.size()); ++i) {
    stats[i] = {.name = named.at(i).first, .value = named.at(i).second};
  }
  return named.size();
}

zj_status zj_context_flush(zj_context* context, zj_error* error) {
  return zj::guarded(error, [&] { zj::required(context, "context").context.flush(); });
}

zj_status zj_context_close(zj_context* context, zj_error* error) {
  return zj::guarded(error, [&] { zj::required(context, "context").context.close(); });
}

void zj_context_free(zj_context* context) { delete context; }
