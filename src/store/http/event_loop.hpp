#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "base/trace.hpp"
#include "store/http/transfer.hpp"
#include "store/posix.hpp"

namespace zj {

/// Carries out many exchanges at once on one thread, over connections that it keeps.
class EventLoop {
 public:
  using Ended = std::function<void(Exchange, Response)>;

  EventLoop(std::size_t kept_connections, Ended ended);
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  void start(Exchange exchange);
  /// Waits at most `longest` for the sockets or for `wake`, and serves them.
  void turn(std::chrono::milliseconds longest);
  /// Ends what has stalled or is unwanted, or with `all`, everything.
  void sweep(bool all);
  /// The one call for other threads.
  void wake() const;

 private:
  struct Running {
    Exchange exchange;
    Transfer transfer{exchange};
    TraceRange trace{"request", TraceRange::Ends::anywhere};
  };

  void watch(curl_socket_t socket, int what) const;
  void act(curl_socket_t socket, int events);
  void end(CURL* handle, std::optional<CURLcode> code);

  Ended ended_;
  Descriptor poller_;
  Descriptor waker_;
  std::optional<Clock::time_point> timer_;
  std::map<CURL*, std::unique_ptr<Running>> running_;
  // Last, since closing its connections calls back.
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_;
};

/// The answer to an exchange that was given up.
Response abandoned();

}  // namespace zj
