// Serves a directory on loopback, with ranges and lasting connections. It has no listings.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <list>
#include <stdexcept>
#include <string>
#include <thread>

#include "base/text.hpp"
#include "store/posix.hpp"

namespace zj {

inline std::string file_text(const std::filesystem::path& path) {
  std::string text(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text));
  return text;
}

class HttpServer {
 public:
  /// Gets each request's path, on any thread. It returns a status to answer with, or one of these.
  using Fault = std::function<int(const std::string&)>;
  static constexpr int kServe = 0;
  static constexpr int kNeverAnswer = -1;
  static constexpr int kHangUp = -2;

  explicit HttpServer(std::filesystem::path root, Fault fault = {})
      : root_(std::move(root)), fault_(std::move(fault)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof(address);
    if (::bind(listener_.get(), generic, size) != 0 || ::listen(listener_.get(), SOMAXCONN) != 0 ||
        ::getsockname(listener_.get(), generic, &size) != 0) {
      throw std::runtime_error("cannot listen on loopback");
    }
    url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    acceptor_ = std::jthread([this] { accept_all(); });
  }
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer() { ::shutdown(listener_.get(), SHUT_RDWR); }

  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] std::size_t bytes_sent() const { return bytes_sent_; }

 private:
  void accept_all() {
    std::list<Descriptor> sockets;
    std::list<std::jthread> threads;
    while (Descriptor socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      threads.emplace_back(&HttpServer::converse, this, socket.get());
      sockets.push_back(std::move(socket));
    }
    for (const Descriptor& socket : sockets) ::shutdown(socket.get(), SHUT_RDWR);
  }

  void converse(int socket) {
    std::string request;
    for (char next = 0; ::recv(socket, &next, 1, 0) == 1;) {
      request += next;
      if (!request.ends_with("\r\n\r\n")) continue;
      const std::size_t start = request.find('/');
      const std::string path = request.substr(start + 1, request.find(' ', start) - start - 1);
      const int status = fault_ ? fault_(path) : kServe;
      if (status == kHangUp) break;
      if (status != kNeverAnswer) {
        std::string text = status == kServe ? serve(path, request) : answer(status, "", "");
        if (request.starts_with("HEAD")) text.resize(text.find("\r\n\r\n") + 4);
        bytes_sent_ += text.size();
        ::send(socket, text.data(), text.size(), MSG_NOSIGNAL);
      }
      request.clear();
    }
    ::shutdown(socket, SHUT_RDWR);
  }

  [[nodiscard]] std::string serve(const std::string& path, const std::string& request) const {
    if (!std::filesystem::is_regular_file(root_ / path)) return answer(404, "", "");
    const std::string value = file_text(root_ / path);
    const std::string tag = formatted("ETag: \"{}\"\r\n", std::hash<std::string>()(value));
    constexpr std::string_view kRange = "\r\nrange: bytes=";
    const std::size_t header = lower_case(request).find(kRange);
    if (header == std::string::npos) return answer(200, tag, value);

    const std::string range = request.substr(header + kRange.size());
    const std::string after = range.substr(range.find('-') + 1);
    const std::size_t number = after.starts_with('\r') ? value.size() : std::stoull(after);
    const bool suffix = range.starts_with('-');
    const std::size_t first =
        suffix ? value.size() - std::min(number, value.size()) : std::stoull(range);
    const std::size_t end = suffix ? value.size() : std::min(number + 1, value.size());
    if (first >= end) return answer(416, "", "");
    return answer(
        206, formatted("{}Content-Range: bytes {}-{}/{}\r\n", tag, first, end - 1, value.size()),
        value.substr(first, end - first));
  }

  static std::string answer(int status, const std::string& headers, const std::string& body) {
    return formatted("HTTP/1.1 {} \r\n{}Content-Length: {}\r\n\r\n", status, headers, body.size()) +
           body;
  }

  std::filesystem::path root_;
  Fault fault_;
  Descriptor listener_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::string url_;
  std::atomic<std::size_t> bytes_sent_ = 0;
  std::jthread acceptor_;
};

}  // namespace zj
