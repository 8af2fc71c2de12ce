// The C interface: reads and writes in flight.
#include "capi/request_handle.hpp"
#include "codec/array_to_array/transpose.hpp"

namespace {

void require_own(const zj_request* request) {
  if (zj::required(request, "request").inherited()) {
    zj::fail(zj::ErrorCode::invalid_argument, "the request belongs to the parent process");
  }
}

}  // namespace

zj::Shape zj::strides_of(const View& view, std::size_t item_size, const void* data,
                         const std::int64_t* given) {
  if (byte_size(view, std::max(item_size, view.data_type.size)) == 0)
    return Shape(view.shape.size());
  required(static_cast<const std::uint8_t*>(data), "data");
  if (given != nullptr) return {given, given + view.shape.size()};
  return c_strides(view.shape, item_size);
}

int32_t zj_request_wait(const zj_request* request, double seconds) {
  return request == nullptr || request->inherited() || request->wait(seconds);
}

zj_status zj_request_result(const zj_request* request, zj_error* error) {
  return zj::guarded(error, [&] {
    require_own(request);
    if (request->wait(-1)) request->request->result();
  });
}

int32_t zj_request_cancel(zj_request* request) {
  if (request == nullptr || request->inherited() || !request->request->cancel()) return 0;
  if (const auto engine = request->engine.lock()) engine->drop_stopped();
  return 1;
}

zj_status zj_request_on_end(zj_request* request, zj_completion completion, void* user,
                            zj_error* error) {
  return zj::guarded(error, [&] {
    require_own(request);
    const auto added = std::make_shared<zj::Completion>(
        request->request, &zj::required(completion, "completion"), user);
    if (request->request->direction() == zj::Direction::write) request->request->set_awaited();
    // The engine outlives `waiting`, which goes when the read ends.
    const auto engine = request->engine.lock();
    const auto waiting = engine ? engine->mark_waiting() : nullptr;
    // The completion may free the handle at once, and this makes it wait.
    const std::scoped_lock lock(request->mutex);
    request->completions.reserve(request->completions.size() + 1);
    request->request->at_end([added, waiting] { zj::Completion::post(added); });
    request->completions.push_back(added);
  });
}

void zj_request_free(zj_request* request) {
  if (request == nullptr || request->inherited()) return;
  if (!request->request->wait(0)) {
    if (request->request->direction() == zj::Direction::read) zj_request_cancel(request);
    static_cast<void>(request->wait(-1));
  }
  std::unique_lock lock(request->mutex);
  const auto completions = std::move(request->completions);
  lock.unlock();
  for (const auto& completion : completions) completion->finish();
  delete request;
}
