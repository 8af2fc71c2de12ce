// The C interface: reads.
#include <unistd.h>

#include <utility>

#include "api/handles.hpp"

struct zj_request {
  std::shared_ptr<zj::Request> request;
  std::weak_ptr<zj::Engine> engine;
  /// A forked child has the handle but not the threads, so there the request never ends.
  pid_t owner = ::getpid();

  [[nodiscard]] bool inherited() const { return owner != ::getpid(); }

  [[nodiscard]] bool wait(double seconds) const {
    if (request->wait(0)) return true;
    if (seconds == 0) return false;
    const auto running = engine.lock();
    const auto waiting = running ? running->hurry() : nullptr;
    return request->wait(seconds);
  }
};

namespace {

zj::Shape strides_of(const zj::View& view, const int64_t* given) {
  if (given != nullptr) return {given, given + view.shape.size()};
  zj::Shape strides(view.shape.size());
  auto stride = static_cast<std::int64_t>(view.data_type.size);
  for (std::size_t d = strides.size(); d-- > 0; stride *= view.shape[d]) strides[d] = stride;
  return strides;
}

zj_request start(zj_context* handle, const zj_view* view_handle, const zj_destination* destination,
                 bool lend) {
  zj::Context& context = zj::required(handle, "context").context;
  const auto& view = zj::required(view_handle, "view").view;
  const auto given = zj::versioned(destination, "destination");
  const auto size = zj::checked_product(view->shape, static_cast<int64_t>(view->data_type.size));
  if (!size) zj::fail(zj::ErrorCode::unsupported, "the view holds 2^63 bytes or more");
  auto* data = static_cast<std::uint8_t*>(given.data);
  if (*size > 0) zj::required(data, "the destination's data");
  const zj::Destination place{
      .data = data,
      .strides = *size > 0 ? strides_of(*view, given.strides) : zj::Shape(view->shape.size()),
      .on_device = context.places_on_device(view->data_type, given.device),
      .stream = given.stream};
  const auto engine = context.engine();
  return {.request = engine->submit(view, place, lend), .engine = engine};
}

}  // namespace

zj_status zj_read(zj_context* context, const zj_view* view, const zj_destination* destination,
                  zj_error* error) {
  return zj::guarded(error, [&] {
    if (zj::required(view, "view").view->data_type.variable_length()) {
      zj::fail(zj::ErrorCode::invalid_argument,
               "read variable-length values with zj_read_async, whose request owns them");
    }
    start(context, view, destination, true).request->result();
  });
}

zj_status zj_read_async(zj_context* context, const zj_view* view, const zj_destination* destination,
                        uint32_t flags, zj_request** request, zj_error* error) {
  return zj::guarded(error, [&] {
    auto& result = zj::required(request, "request");
    if ((flags & ~ZJ_READ_LEND_THREAD) != 0) {
      zj::fail(zj::ErrorCode::invalid_argument, "unknown flags {:#x}", flags);
    }
    result = new zj_request(start(context, view, destination, flags != 0));
  });
}

int32_t zj_request_wait(const zj_request* request, double seconds) {
  return request->inherited() || request->wait(seconds);
}

zj_status zj_request_result(const zj_request* request, zj_error* error) {
  return zj::guarded(error, [&] {
    if (zj::required(request, "request").inherited()) {
      zj::fail(zj::ErrorCode::invalid_argument, "the read belongs to the parent process");
    }
    if (request->wait(-1)) request->request->result();
  });
}

int32_t zj_request_cancel(zj_request* request) {
  if (request->inherited() || !request->request->cancel()) return 0;
  if (const auto engine = request->engine.lock()) engine->drop_stopped();
  return 1;
}

void zj_request_free(zj_request* request) {
  if (request == nullptr || request->inherited()) return;
  if (!request->request->wait(0)) {
    zj_request_cancel(request);
    static_cast<void>(request->wait(-1));
  }
  delete request;
}
