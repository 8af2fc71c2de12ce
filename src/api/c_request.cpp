// The C interface: reads and writes in flight.
#include "api/request_handle.hpp"
#include "codec/transpose.hpp"

zj::Shape zj::strides_of(const View& view, std::size_t item_size, const void* data,
                         const std::int64_t* given) {
  const auto widest = static_cast<std::int64_t>(std::max(item_size, view.data_type.size));
  const auto size = checked_product(view.shape, widest);
  if (!size) fail(ErrorCode::unsupported, "the view holds 2^63 bytes or more");
  if (*size == 0) return Shape(view.shape.size());
  required(static_cast<const std::uint8_t*>(data), "data");
  if (given != nullptr) return {given, given + view.shape.size()};
  return c_strides(view.shape, item_size);
}

int32_t zj_request_wait(const zj_request* request, double seconds) {
  return request->inherited() || request->wait(seconds);
}

zj_status zj_request_result(const zj_request* request, zj_error* error) {
  return zj::guarded(error, [&] {
    if (zj::required(request, "request").inherited()) {
      zj::fail(zj::ErrorCode::invalid_argument, "the request belongs to the parent process");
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
    if (request->request->direction() == zj::Direction::read) zj_request_cancel(request);
    static_cast<void>(request->wait(-1));
  }
  delete request;
}
