// The codecs that are registered with numcodecs and zarr. Their calls are queued as a store's are.
#include <atomic>
#include <stdexcept>

#include "bindings.hpp"
#include "gil.hpp"

namespace zarrjet::python {
namespace {

/// Starts the thread that answers when the first array needs it, which a caller of Python's opens.
/// Returns 0 on another thread until then.
std::uint64_t codec_provider() {
  static std::atomic<std::uint64_t> provider = 0;
  if (provider != 0 || Py_IsInitialized() == 0 || PyGILState_GetThisThreadState() == nullptr) {
    return provider;
  }
  const WithGil locked;
  try {
    return provider = nb::cast<std::uint64_t>(
               nb::module_::import_("zarrjet._storage.codecs").attr("provider")());
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    throw std::runtime_error(error.what());
  }
}

template <class T>
std::string json_list(const T* values, std::size_t count) {
  std::string text;
  for (const T value : std::span(values, count)) {
    text += (text.empty() ? "" : ",") + std::to_string(value);
  }
  return '[' + text + ']';
}

/// A line of JSON, and then the name.
std::string describe_site(const zj_codec_call_info& call) {
  return '[' + std::to_string(call.zarr_format) + ',' + call.configuration + ',' + call.data_type +
         ',' + std::to_string(call.big_endian) + ',' + json_list(call.shape, call.ndim) + ',' +
         json_list(static_cast<const std::uint8_t*>(call.fill_value), call.fill_value_size) + ',' +
         call.following + "]\n" + call.name;
}

void post_codec_call(const char* operation, const zj_codec_call_info* call, zj_reply* handle) {
  detail::ask(handle, [&](Reply& reply) {
    const std::uint64_t provider = codec_provider();
    if (provider == 0) {
      reply.absent();
      return;
    }
    post({.provider = provider,
          .operation = operation,
          .key = describe_site(*call),
          .value = {static_cast<const std::byte*>(call->data), call->size}},
         &reply);
  });
}

}  // namespace

void hook_into_codecs() {
  auto hook = detail::sized<zj_codec_hook>();
  using Info = const zj_codec_call_info*;
  hook.find = [](void*, Info call, zj_reply* reply) { post_codec_call("find", call, reply); };
  hook.decode = [](void*, Info call, zj_reply* reply) { post_codec_call("decode", call, reply); };
  hook.encode = [](void*, Info call, zj_reply* reply) { post_codec_call("encode", call, reply); };
  detail::call(zj_set_codec_hook, &hook);
}

}  // namespace zarrjet::python
