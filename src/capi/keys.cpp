// The C interface: the values of a store as plain bytes.
#include <algorithm>

#include "capi/handles.hpp"
#include "capi/location.hpp"
#include "format/documents.hpp"
#include "store/path.hpp"

struct zj_keys {
  std::shared_ptr<zj::Store> store;
  bool writable = false;
};

struct zj_lock {
  std::shared_ptr<zj::Store> store;
  std::unique_ptr<zj::StoreLock> held;
};

namespace {

std::string checked_key(const char* given) {
  std::string key = zj::normalized_path(&zj::required(given, "key"));
  if (key.empty()) zj::fail(zj::ErrorCode::invalid_argument, "a key cannot be empty");
  return key;
}

zj::Store& store_to_change(const zj_keys& keys) {
  if (!keys.writable) {
    zj::fail(zj::ErrorCode::read_only, "{} was not opened for writing", keys.store->locate(""));
  }
  return *keys.store;
}

[[noreturn]] void fail_absent_key() { zj::fail(zj::ErrorCode::not_found, "there is no such key"); }

template <class Work>
void with_denial_as(zj::ErrorCode code, const std::string& where, const Work& work) {
  try {
    work();
  } catch (const zj::Error& cause) {
    throw zj::Error(cause.is_denial() ? code : cause.code(), cause.what()).at(where);
  }
}

void copy_value(zj::Store& source, zj::Store& target, const std::string& key) {
  const std::string from = source.locate(key);
  const std::string to = target.locate(key);
  zj::ThreadPool blocking(1);
  const auto object = zj::within(from, [&] {
    auto opened = zj::open_and_wait(source, key, blocking);
    if (!opened) fail_absent_key();
    return opened;
  });
  const auto draft = zj::within(to, [&] { return target.draft(key, ""); });
  std::vector<std::uint8_t> piece(std::min<std::uint64_t>(object->size(), 8 * zj::kMiB));
  for (std::uint64_t offset = 0; offset < object->size(); offset += piece.size()) {
    piece.resize(std::min<std::uint64_t>(piece.size(), object->size() - offset));
    const zj::RangeRead read{.range = {.offset = offset, .size = piece.size()},
                             .into = piece.data()};
    zj::within(from, [&] { zj::read_and_wait(*object, read, blocking); });
    zj::within(to, [&] { draft->write(offset, piece); });
  }
  zj::within(to, [&] { return draft->commit({}); });
}

}  // namespace

zj_status zj_keys_open(const char* path, const zj_open_options* options, zj_keys** keys,
                       zj_error* error) {
  return zj::produce(keys, "keys", error, [&] {
    const auto given = zj::or_defaults(options);
    return new zj_keys{.store = zj::open_location(&zj::required(path, "path"), given),
                       .writable = given.writable != 0};
  });
}

void zj_keys_free(zj_keys* keys) { delete keys; }

zj_status zj_keys_list(const zj_keys* keys, void (*visit)(const char* key, void* user), void* user,
                       zj_error* error) {
  return zj::guarded(error, [&] {
    auto& call = zj::required(visit, "visit");
    zj::Store& store = *zj::required(keys, "keys").store;
    const auto pass_on = [&](std::string_view key) {
      call(std::string(key).c_str(), user);
      return true;
    };
    with_denial_as(zj::ErrorCode::unsupported, store.locate(""), [&] {
      if (!store.walk("", pass_on)) zj::fail(zj::ErrorCode::unsupported, "it cannot be listed");
    });
  });
}

zj_status zj_keys_read(const zj_keys* keys, const char* key,
                       void (*visit)(const void* data, size_t size, void* user), void* user,
                       zj_error* error) {
  return zj::guarded(error, [&] {
    auto& call = zj::required(visit, "visit");
    zj::Store& store = *zj::required(keys, "keys").store;
    const std::string name = checked_key(key);
    with_denial_as(zj::ErrorCode::not_found, store.locate(name), [&] {
      const auto value = zj::read_whole(store, name, zj::kMaxMetadataBytes);
      if (!value) fail_absent_key();
      call(value->data(), value->size(), user);
    });
  });
}

zj_status zj_keys_copy(const zj_keys* source, const zj_keys* target, const char* key,
                       zj_error* error) {
  return zj::guarded(error, [&] {
    copy_value(*zj::required(source, "source").store,
               store_to_change(zj::required(target, "target")), checked_key(key));
  });
}

zj_status zj_keys_erase(const zj_keys* keys, const char* key, zj_error* error) {
  return zj::guarded(error, [&] {
    zj::Store& store = store_to_change(zj::required(keys, "keys"));
    const std::string name = checked_key(key);
    zj::within(store.locate(name), [&] { return store.erase(name, {}); });
  });
}

zj_status zj_keys_lock(const zj_keys* keys, zj_lock** lock, zj_error* error) {
  return zj::produce(lock, "lock", error, [&] {
    zj::Store& store = store_to_change(zj::required(keys, "keys"));
    auto held = zj::within(store.locate(""), [&] { return store.lock("", false); });
    return new zj_lock{.store = keys->store, .held = std::move(held)};
  });
}

void zj_lock_free(zj_lock* lock) { delete lock; }
