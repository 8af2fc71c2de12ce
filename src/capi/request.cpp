// The C interface: reads and writes in flight.
#include <condition_variable>
#include <optional>
#include <thread>

#include "base/per_process.hpp"
#include "base/thread_pool.hpp"
#include "capi/handles.hpp"
#include "codec/array_to_array/transpose.hpp"

/// A caller's function that runs once a request has ended. It runs on threads of its own, which
/// belong to no context. So it may block, and may free its request and its context.
class zj::Completion {
 public:
  Completion(std::weak_ptr<const Request> request, zj_completion function, void* user)
      : request_(std::move(request)), function_(function), user_(user) {}

  /// Has a callback thread call `run`. It may be called under any lock.
  static void post(const std::shared_ptr<Completion>& completion) noexcept {
    try {
      per_process<Threads>().pool.post([completion] { completion->run(); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `finish` will run it
    }
  }

  /// Calls the function, unless that has begun. The request has ended, and is still owned.
  void run() noexcept {
    std::unique_lock lock(mutex_);
    if (runner_) return;
    runner_ = std::this_thread::get_id();
    lock.unlock();
    zj_error error{};
    const zj_status status = guarded(&error, [this] { request_.lock()->result(); });
    function_(user_, status, error.message);
    lock.lock();
    returned_ = true;
    on_return_.notify_all();
  }

  /// Likewise, and then waits for the function to return, unless this is called from inside it.
  void finish() noexcept {
    run();
    std::unique_lock lock(mutex_);
    on_return_.wait(lock, [this] { return returned_ || runner_ == std::this_thread::get_id(); });
  }

 private:
  /// Never destroyed, so that exit waits for no callback. A forked child gets its own.
  struct Threads {
    static constexpr std::size_t kMost = 16;
    ThreadPool pool{kMost};
  };

  std::weak_ptr<const Request> request_;
  zj_completion function_;
  void* user_;

  std::mutex mutex_;
  std::condition_variable on_return_;
  std::optional<std::thread::id> runner_;
  bool returned_ = false;
};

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
