// The values of a store as plain bytes.
#pragma once

#include <zarrjet/keys.h>
#include <zarrjet/node.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace zarrjet {

/// As zj_keys_lock. It holds until it is released or destroyed.
class Lock {
 public:
  /// Takes ownership.
  explicit Lock(zj_lock* handle) : handle_(handle) {}

  void release() { handle_.reset(); }

 private:
  detail::Handle<zj_lock, zj_lock_free> handle_;
};

/// The keys below a path, which need not be a node's.
class Keys {
 public:
  explicit Keys(const std::string& path, const OpenOptions& options = {}) {
    const zj_open_options plain = detail::describe(options);
    handle_.reset(detail::create<zj_keys>(zj_keys_open, detail::c_path(path), &plain));
  }

  [[nodiscard]] const zj_keys* handle() const { return handle_.get(); }

  [[nodiscard]] std::vector<std::string> list() const {
    return detail::names(zj_keys_list, handle());
  }

  [[nodiscard]] std::string read(const std::string& key) const {
    std::string value;
    const auto keep = [&](const void* data, std::size_t size) {
      value.assign(static_cast<const char*>(data), size);
    };
    detail::visit<const void*, std::size_t>(keep, zj_keys_read, handle(), detail::c_path(key));
    return value;
  }

  void copy_to(const Keys& target, const std::string& key) const {
    detail::call(zj_keys_copy, handle(), target.handle(), detail::c_path(key));
  }

  void erase(const std::string& key) const {
    detail::call(zj_keys_erase, handle(), detail::c_path(key));
  }

  [[nodiscard]] Lock lock() const { return Lock(detail::create<zj_lock>(zj_keys_lock, handle())); }

 private:
  detail::Handle<zj_keys, zj_keys_free> handle_;
};

}  // namespace zarrjet
