#include "store/http/event_loop.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <utility>

namespace zj {

using std::chrono::milliseconds;

Response abandoned() {
  return {.failure = Error(ErrorCode::cancelled, "the request was given up")};
}

EventLoop::EventLoop(std::size_t kept_connections, Ended ended)
    : ended_(std::move(ended)),
      poller_(::epoll_create1(EPOLL_CLOEXEC)),
      waker_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      multi_(curl().multi_init(), curl().multi_cleanup) {
  if (!poller_ || !waker_ || !multi_) throw system_error("cannot prepare for requests", errno);
  watch(waker_.get(), CURL_POLL_IN);
  const auto set = [this](CURLMoption option, auto value) {
    curl().multi_setopt(multi_.get(), option, value);
  };
  set(CURLMOPT_MAXCONNECTS, static_cast<long>(kept_connections));
  set(CURLMOPT_SOCKETDATA, this);
  set(
      CURLMOPT_SOCKETFUNCTION, +[](CURL*, curl_socket_t socket, int what, EventLoop* self, void*) {
        self->watch(socket, what);
        return 0;
      });
  set(CURLMOPT_TIMERDATA, this);
  set(
      CURLMOPT_TIMERFUNCTION, +[](CURLM*, long delay, EventLoop* self) {
        self->timer_ = delay < 0 ? std::nullopt : std::optional(Clock::now() + milliseconds(delay));
        return 0;
      });
}

// A socket that cannot be watched makes no progress, so its transfer times out.
void EventLoop::watch(curl_socket_t socket, int what) const {
  epoll_event event{.events = 0, .data = {.fd = socket}};
  if ((what & CURL_POLL_IN) != 0) event.events |= EPOLLIN;
  if ((what & CURL_POLL_OUT) != 0) event.events |= EPOLLOUT;
  if (what == CURL_POLL_REMOVE) {
    ::epoll_ctl(poller_.get(), EPOLL_CTL_DEL, socket, &event);
  } else if (::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, socket, &event) != 0) {
    ::epoll_ctl(poller_.get(), EPOLL_CTL_MOD, socket, &event);
  }
}

void EventLoop::wake() const { ::eventfd_write(waker_.get(), 1); }

void EventLoop::start(Exchange exchange) {
  if (exchange.is_unwanted()) {
    ended_(std::move(exchange), abandoned());
    return;
  }
  try {
    if (exchange.prepare) exchange.prepare(exchange);
    // A copy, so that a failure can still be answered.
    auto running = std::make_unique<Running>(exchange);
    CURL* const handle = running->transfer.handle();
    running_.emplace(handle, std::move(running));
    if (curl().multi_add_handle(multi_.get(), handle) != CURLM_OK) end(handle, CURLE_OUT_OF_MEMORY);
  } catch (...) {
    ended_(std::move(exchange), {.failure = current_error()});
  }
}

void EventLoop::turn(milliseconds longest) {
  if (timer_) {
    longest = std::clamp(std::chrono::ceil<milliseconds>(*timer_ - Clock::now()), {}, longest);
  }
  std::array<epoll_event, 64> events{};
  const int count =
      ::epoll_wait(poller_.get(), events.data(), events.size(), static_cast<int>(longest.count()));
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    if (eventfd_t wakes = 0; event.data.fd == waker_.get()) {
      ::eventfd_read(waker_.get(), &wakes);
    } else {
      // libcurl learns of an error by reading or writing.
      const bool broken = (event.events & (EPOLLERR | EPOLLHUP)) != 0;
      act(event.data.fd, (broken || (event.events & EPOLLIN) != 0 ? CURL_CSELECT_IN : 0) |
                             (broken || (event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0));
    }
  }
  if (timer_ && *timer_ <= Clock::now()) {
    timer_.reset();
    act(CURL_SOCKET_TIMEOUT, 0);
  }
}

void EventLoop::act(curl_socket_t socket, int events) {
  int left = 0;
  curl().multi_socket_action(multi_.get(), socket, events, &left);
  while (const CURLMsg* message = curl().multi_info_read(multi_.get(), &left)) {
    if (message->msg == CURLMSG_DONE) end(message->easy_handle, message->data.result);
  }
}

void EventLoop::sweep(bool all) {
  const auto now = Clock::now();
  for (auto next = running_.begin(); next != running_.end();) {
    const auto& [handle, running] = *next++;
    if (all || running->exchange.is_unwanted()) {
      end(handle, std::nullopt);
    } else if (running->transfer.is_stalled(now)) {
      end(handle, CURLE_OPERATION_TIMEDOUT);
    }
  }
}

void EventLoop::end(CURL* handle, std::optional<CURLcode> code) {
  auto running = std::move(running_.extract(handle).mapped());
  curl().multi_remove_handle(multi_.get(), handle);
  Response response = code ? running->transfer.finish(*code) : abandoned();
  Exchange exchange = std::move(running->exchange);
  running.reset();
  ended_(std::move(exchange), std::move(response));
}

}  // namespace zj
