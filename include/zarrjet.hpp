// zarrjet: the C++20 interface, a header-only layer over zarrjet.h, which states each call's
// contract. Every class here owns one handle and is move-only. Failures throw zarrjet::Error.
#pragma once

#include <zarrjet.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace zarrjet {

class Error : public std::runtime_error {
 public:
  Error(zj_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  [[nodiscard]] zj_status status() const noexcept { return status_; }

 private:
  zj_status status_;
};

namespace detail {

template <auto Free>
struct Deleter {
  void operator()(auto* handle) const noexcept { Free(handle); }
};

template <class T, auto Free>
using Handle = std::unique_ptr<T, Deleter<Free>>;

/// Calls a C function whose last parameter is the error.
void call(auto function, auto... arguments) {
  zj_error error{};
  if (const zj_status status = function(arguments..., &error); status != ZJ_OK) {
    throw Error(status, error.message);
  }
}

/// Calls a C function whose last two parameters are a new handle and the error.
template <class T>
T* create(auto function, auto... arguments) {
  T* handle = nullptr;
  call(function, arguments..., &handle);
  return handle;
}

inline void require(bool condition, const char* message) {
  if (!condition) throw Error(ZJ_ERROR_INVALID_ARGUMENT, message);
}

inline const char* c_path(const std::string& path) {
  require(path.find('\0') == std::string::npos, "a path cannot hold a NUL character");
  return path.c_str();
}

inline const char* c_json(const std::string& text) {
  require(text.find('\0') == std::string::npos, "JSON cannot hold a NUL character");
  return text.c_str();
}

}  // namespace detail

inline constexpr std::int32_t kCpu = ZJ_DEVICE_CPU;

inline std::string_view version() { return zj_version(); }

/// The calling thread's current GPU. Where none is usable, the error says why.
inline std::int32_t current_device() {
  std::int32_t device = kCpu;
  detail::call(zj_current_device, &device);
  return device;
}

/// GPU memory. Destroying it waits for GPU work that may still use it.
class Buffer {
 public:
  Buffer(std::int32_t device, std::size_t size)
      : handle_(detail::create<zj_buffer>(zj_buffer_create, device, size)),
        device_(device),
        size_(size) {}

  [[nodiscard]] void* data() const { return zj_buffer_data(handle_.get()); }
  [[nodiscard]] std::int32_t device() const { return device_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// `host` has room for `size()` bytes.
  void copy_to_host(void* host) const { detail::call(zj_buffer_copy_to_host, handle_.get(), host); }

 private:
  detail::Handle<zj_buffer, zj_buffer_free> handle_;
  std::int32_t device_;
  std::size_t size_;
};

/// The selectors of one dimension, for `Node::select` and `View::select`.
namespace selector {

constexpr zj_selector all() { return {ZJ_SELECT_ALL, 0, 0, 0, nullptr}; }

/// One index. The dimension is dropped.
constexpr zj_selector index(std::int64_t at) { return {ZJ_SELECT_INDEX, at, 0, 0, nullptr}; }

/// `count` indices from `start`, `step` apart.
constexpr zj_selector slice(std::int64_t start, std::int64_t count, std::int64_t step = 1) {
  return {ZJ_SELECT_SLICE, start, step, count, nullptr};
}

/// `indices` must live until `select` returns.
constexpr zj_selector list(std::span<const std::int64_t> indices) {
  return {ZJ_SELECT_LIST, 0, 0, static_cast<std::int64_t>(indices.size()), indices.data()};
}

}  // namespace selector

/// What to read or write. It outlives the nodes and views that it was made from.
class View {
 public:
  /// Takes ownership.
  explicit View(zj_view* handle) : handle_(handle) {}

  [[nodiscard]] std::span<const std::int64_t> shape() const { return {info().shape, info().ndim}; }
  [[nodiscard]] const zj_data_type& data_type() const { return info().data_type; }
  [[nodiscard]] const zj_view* handle() const { return handle_.get(); }

  /// An outer selection. Dimensions without a selector are taken whole.
  [[nodiscard]] View select(std::span<const zj_selector> selectors) const {
    return derive(zj_view_index, selectors.data(), selectors.size());
  }

  [[nodiscard]] View select(std::initializer_list<zj_selector> selectors) const {
    return select(std::span(selectors.begin(), selectors.size()));
  }

  /// The ranges from `starts[i]` up to `stops[i]` along `axis`, one after another.
  [[nodiscard]] View ranges(std::span<const std::int64_t> starts,
                            std::span<const std::int64_t> stops, std::int32_t axis = 0) const {
    detail::require(starts.size() == stops.size(), "ranges need as many stops as starts");
    return derive(zj_view_ranges, axis, starts.data(), stops.data(), starts.size());
  }

  [[nodiscard]] View transpose(std::span<const std::int32_t> axes) const {
    return derive(zj_view_transpose, axes.data(), axes.size());
  }

  /// `value` is the bytes of one element, or empty for zeros.
  [[nodiscard]] View pad(std::span<const std::int64_t> before, std::span<const std::int64_t> after,
                         zj_pad_mode mode = ZJ_PAD_CONSTANT,
                         std::span<const std::byte> value = {}) const {
    detail::require(before.size() == info().ndim && after.size() == info().ndim,
                    "padding needs a width before and after each dimension of the view");
    detail::require(value.empty() || value.size() == data_type().size,
                    "the padding value must be one element of the view's data type");
    return derive(zj_view_pad, before.data(), after.data(), mode,
                  value.empty() ? nullptr : value.data());
  }

  /// `size` is that of an element, in bytes.
  [[nodiscard]] View astype(zj_kind kind, std::size_t size) const {
    return derive(zj_view_astype, kind, size);
  }

  [[nodiscard]] View mask(std::span<const double> values) const {
    return derive(zj_view_mask, values.data(), values.size());
  }

  [[nodiscard]] View rescale(double scale, double offset) const {
    return derive(zj_view_rescale, scale, offset);
  }

  /// Both lists have one value, or one for each index of `axis`. `nan` replaces a NaN result.
  [[nodiscard]] View normalize(std::span<const double> mean, std::span<const double> deviation,
                               std::int32_t axis = 0, std::optional<double> nan = {}) const {
    detail::require(mean.size() == deviation.size(),
                    "normalizing needs as many deviations as means");
    return derive(zj_view_normalize, mean.data(), deviation.data(), mean.size(), axis,
                  nan ? &*nan : nullptr);
  }

 private:
  [[nodiscard]] View derive(auto function, auto... arguments) const {
    return View(detail::create<zj_view>(function, handle(), arguments...));
  }

  [[nodiscard]] const zj_view_info& info() const { return *zj_view_get_info(handle_.get()); }

  detail::Handle<zj_view, zj_view_free> handle_;
};

namespace detail {

inline const zj_view* handle_of(const View& view) { return view.handle(); }
inline const zj_view* handle_of(const View* view) { return view->handle(); }

View join(auto function, const auto& views, std::int32_t axis) {
  std::vector<const zj_view*> handles;
  handles.reserve(std::size(views));
  for (const auto& view : views) handles.push_back(handle_of(view));
  return View(detail::create<zj_view>(function, handles.data(), handles.size(), axis));
}

}  // namespace detail

/// Joins a container of views, or of pointers to them, along a new axis.
View stack(const auto& views, std::int32_t axis = 0) {
  return detail::join(zj_view_stack, views, axis);
}

/// Joins a container of views, or of pointers to them, along an axis that they have.
View concat(const auto& views, std::int32_t axis = 0) {
  return detail::join(zj_view_concat, views, axis);
}

struct OpenOptions {
  zj_missing missing = ZJ_MISSING_FILL;
  zj_consolidated consolidated = ZJ_CONSOLIDATED_IF_PRESENT;
  bool immutable = false;
  /// The text of an array's zarr.json or .zarray, to use in place of the stored one.
  std::optional<std::string> metadata{};
  bool writable = false;
  /// Makes each change reach the disk before it counts as done.
  bool fsync = false;
};

/// An array or a group. It never changes: a call that changes its metadata returns a new one.
class Node {
 public:
  /// Takes ownership.
  explicit Node(zj_node* handle) : handle_(handle) {}

  [[nodiscard]] const zj_node_info& info() const { return *zj_node_get_info(handle_.get()); }
  [[nodiscard]] bool is_array() const { return info().array != nullptr; }
  [[nodiscard]] const zj_node* handle() const { return handle_.get(); }

  [[nodiscard]] const zj_array_info& array() const {
    if (!is_array()) {
      throw Error(ZJ_ERROR_INVALID_ARGUMENT,
                  std::string(info().location) + " is a group, not an array");
    }
    return *info().array;
  }

  [[nodiscard]] std::span<const std::int64_t> shape() const {
    return {array().shape, array().ndim};
  }

  /// The node at `path` ("a" or "a/b") below this group.
  [[nodiscard]] Node open(const std::string& path) const {
    return Node(detail::create<zj_node>(zj_group_open, handle(), detail::c_path(path)));
  }

  /// Creates a node at `path` below this group, as `zarrjet::create` does.
  [[nodiscard]] Node create(const std::string& path, const std::string& spec,
                            zj_existing existing = ZJ_EXISTING_FAIL) const {
    return Node(detail::create<zj_node>(zj_group_create, handle(), detail::c_path(path),
                                        detail::c_json(spec), existing));
  }

  /// Erases the node at `path` below this group, with all that is below it.
  void erase(const std::string& path) const {
    detail::call(zj_group_erase, handle(), detail::c_path(path));
  }

  /// Stores the metadata of all the nodes below this group in the group's own.
  [[nodiscard]] Node consolidate() const {
    return Node(detail::create<zj_node>(zj_group_consolidate, handle()));
  }

  /// Removes the attributes in the JSON list `removed`, then sets those in the object `updates`.
  [[nodiscard]] Node update_attributes(const std::string& updates,
                                       const std::string& removed = "[]") const {
    return Node(detail::create<zj_node>(zj_node_update_attributes, handle(),
                                        detail::c_json(updates), detail::c_json(removed)));
  }

  /// The names of this group's direct members, sorted.
  [[nodiscard]] std::vector<std::string> members() const {
    struct Listing {
      std::vector<std::string> names;
      std::exception_ptr failure;  // an exception must not cross the C interface
    } listing;
    const auto visit = [](const char* name, void* user) {
      auto& found = *static_cast<Listing*>(user);
      try {
        found.names.emplace_back(name);
      } catch (...) {
        found.failure = std::current_exception();
      }
    };
    detail::call(zj_group_list, handle(), +visit, &listing);
    if (listing.failure) std::rethrow_exception(listing.failure);
    return std::move(listing.names);
  }

  /// An outer selection. Dimensions without a selector are taken whole.
  [[nodiscard]] View select(std::span<const zj_selector> selectors = {}) const {
    return View(
        detail::create<zj_view>(zj_view_select, handle(), selectors.data(), selectors.size()));
  }

  [[nodiscard]] View select(std::initializer_list<zj_selector> selectors) const {
    return select(std::span(selectors.begin(), selectors.size()));
  }

  /// Single elements, arranged in `view_shape`. `coordinates` has a list for each dimension of the
  /// array, with an index for each element of the view.
  [[nodiscard]] View points(std::span<const std::span<const std::int64_t>> coordinates,
                            std::span<const std::int64_t> view_shape) const {
    detail::require(coordinates.size() == array().ndim,
                    "points need one list of coordinates for each dimension of the array");
    std::size_t count = 1;
    for (const std::int64_t extent : view_shape) count *= static_cast<std::size_t>(extent);
    std::vector<const std::int64_t*> lists;
    lists.reserve(coordinates.size());
    for (const auto list : coordinates) {
      detail::require(list.size() == count,
                      "each list of coordinates needs one index for each element of the view");
      lists.push_back(list.data());
    }
    return View(detail::create<zj_view>(zj_view_points, handle(), lists.data(), view_shape.size(),
                                        view_shape.data()));
  }

 private:
  detail::Handle<zj_node, zj_node_free> handle_;
};

namespace detail {

inline zj_open_options describe(const OpenOptions& options) {
  zj_open_options plain{};
  plain.struct_size = sizeof plain;
  plain.missing = options.missing;
  plain.consolidated = options.consolidated;
  plain.immutable = options.immutable ? 1 : 0;
  plain.writable = options.writable ? 1 : 0;
  plain.fsync = options.fsync ? 1 : 0;
  if (options.metadata) {
    require(options.metadata->find('\0') == std::string::npos,
            "metadata cannot hold a NUL character");
    plain.metadata = options.metadata->c_str();
  }
  return plain;
}

}  // namespace detail

/// Opens the array or group in the directory `path`.
inline Node open(const std::filesystem::path& path, const OpenOptions& options = {}) {
  const zj_open_options plain = detail::describe(options);
  return Node(detail::create<zj_node>(zj_open, detail::c_path(path.native()), &plain));
}

/// Creates a node in the directory `path` and opens it for writing. `spec` is the JSON object that
/// zj_create describes, such as {"shape": [100, 200], "dtype": "float32"}.
inline Node create(const std::filesystem::path& path, const std::string& spec,
                   zj_existing existing = ZJ_EXISTING_FAIL, const OpenOptions& options = {}) {
  const zj_open_options plain = detail::describe(options);
  return Node(detail::create<zj_node>(zj_create, detail::c_path(path.native()),
                                      detail::c_json(spec), existing, &plain));
}

/// Memory with a view's shape and data type.
struct Destination {
  void* data = nullptr;
  /// `kCpu`, or the context's GPU.
  std::int32_t device = kCpu;
  /// In bytes, one per dimension; empty for C order.
  std::span<const std::int64_t> strides{};
  /// A cudaStream_t. Nothing is written until the work already queued on it has finished.
  void* stream = nullptr;
};

/// Memory that holds the values of a write.
struct Source {
  const void* data = nullptr;
  /// `kCpu`, or the context's GPU.
  std::int32_t device = kCpu;
  /// In bytes, one per dimension, where 0 broadcasts; empty for C order.
  std::span<const std::int64_t> strides{};
  /// A cudaStream_t. Nothing is read until the work already queued on it has finished.
  void* stream = nullptr;
  /// The elements' type, which converts as in `View::astype`. A size of 0 stands for the array's.
  zj_kind kind = ZJ_KIND_BOOL;
  std::size_t size = 0;
};

/// A read or write in flight. Destroying it cancels a read or lets a write finish, and waits until
/// the caller's memory is left alone.
class Request {
 public:
  /// Takes ownership.
  explicit Request(zj_request* handle) : handle_(handle) {}

  /// Whether the request has ended, waiting up to `timeout` for that.
  [[nodiscard]] bool wait_for(std::chrono::duration<double> timeout) const {
    return zj_request_wait(handle_.get(), std::max(timeout.count(), 0.0)) != 0;
  }

  [[nodiscard]] bool done() const { return wait_for({}); }

  /// Waits for the end, and throws if the request failed.
  void result() const { detail::call(zj_request_result, handle_.get()); }

  /// Asks the request to stop, without waiting. Returns whether it will end as cancelled.
  bool cancel() { return zj_request_cancel(handle_.get()) != 0; }

 private:
  detail::Handle<zj_request, zj_request_free> handle_;
};

/// A zero stands for the default that zj_context_options gives.
struct ContextOptions {
  /// A CUDA ordinal or `kCpu`. Without one, the calling thread's current GPU.
  std::optional<std::int32_t> device{};
  zj_decoder decoder = ZJ_DECODER_AUTO;
  std::int32_t threads = 0;
  std::uint64_t gpu_memory = 0;
  std::uint64_t host_memory = 0;
  /// Files to try for nvCOMP before the loader's search path, separated by ':'.
  std::string nvcomp_paths{};
  std::uint64_t gpu_cache = 0;
  std::uint64_t host_cache = 0;
  zj_encoder encoder = ZJ_ENCODER_AUTO;
};

/// Threads, working memory and statistics. Many threads may use one context at once.
class Context {
 public:
  explicit Context(const ContextOptions& options = {}) {
    zj_context_options plain{};
    plain.struct_size = sizeof plain;
    plain.device = options.device ? *options.device : current_device();
    plain.decoder = options.decoder;
    plain.encoder = options.encoder;
    plain.threads = options.threads;
    plain.gpu_memory = options.gpu_memory;
    plain.host_memory = options.host_memory;
    plain.gpu_cache = options.gpu_cache;
    plain.host_cache = options.host_cache;
    if (!options.nvcomp_paths.empty()) plain.nvcomp_paths = detail::c_path(options.nvcomp_paths);
    handle_.reset(detail::create<zj_context>(zj_context_create, &plain));
  }

  [[nodiscard]] const zj_context_info& info() const { return *zj_context_get_info(handle()); }
  [[nodiscard]] zj_context* handle() const { return handle_.get(); }

  [[nodiscard]] std::map<std::string, std::uint64_t> stats() const {
    std::vector<zj_stat> counters(zj_context_stats(handle(), nullptr, 0));
    zj_context_stats(handle(), counters.data(), counters.size());
    std::map<std::string, std::uint64_t> named;
    for (const zj_stat& counter : counters) named.emplace(counter.name, counter.value);
    return named;
  }

  /// On return the values are in place for every stream. Variable-length types need `read_async`.
  void read(const View& view, const Destination& destination) const {
    const zj_destination plain = describe(view, destination);
    detail::call(zj_read, handle(), view.handle(), &plain);
  }

  /// The destination's memory must live until the request has ended. `flags` are ZJ_READ_*.
  [[nodiscard]] Request read_async(const View& view, const Destination& destination,
                                   std::uint32_t flags = 0) const {
    const zj_destination plain = describe(view, destination);
    return Request(
        detail::create<zj_request>(zj_read_async, handle(), view.handle(), &plain, flags));
  }

  /// `view` selects from one writable array, and `source` has its shape.
  void write(const View& view, const Source& source) const {
    const zj_source plain = describe(view.shape(), source);
    detail::call(zj_write, handle(), view.handle(), &plain);
  }

  /// The source's memory must stay as it is until the request has ended.
  [[nodiscard]] Request write_async(const View& view, const Source& source) const {
    const zj_source plain = describe(view.shape(), source);
    return Request(detail::create<zj_request>(zj_write_async, handle(), view.handle(), &plain));
  }

  /// Adds a source of `shape` to the end of the stored array, and returns the longer array.
  [[nodiscard]] Node append(const Node& array, std::span<const std::int64_t> shape,
                            const Source& source, std::int32_t axis = 0) const {
    const zj_source plain = describe(shape, source);
    return Node(detail::create<zj_node>(zj_array_append, handle(), array.handle(), axis,
                                        shape.data(), shape.size(), &plain));
  }

  /// Returns the array with its new shape. What a smaller shape cuts off is erased.
  [[nodiscard]] Node resize(const Node& array, std::span<const std::int64_t> shape) const {
    return Node(detail::create<zj_node>(zj_array_resize, handle(), array.handle(), shape.data(),
                                        shape.size()));
  }

  /// Waits for the reads and writes in flight, and throws a write's failure that nobody has seen.
  void flush() const { detail::call(zj_context_flush, handle()); }

  /// Finishes the writes, cancels the reads, and releases threads and memory. It throws as `flush`
  /// does, which the destructor cannot.
  void close() const { detail::call(zj_context_close, handle()); }

 private:
  static zj_source describe(std::span<const std::int64_t> shape, const Source& source) {
    const bool strided = !source.strides.empty();
    detail::require(!strided || source.strides.size() == shape.size(),
                    "the source needs one stride for each dimension");
    zj_source plain{};
    plain.struct_size = sizeof plain;
    plain.data = source.data;
    plain.device = source.device;
    plain.strides = strided ? source.strides.data() : nullptr;
    plain.stream = source.stream;
    plain.kind = source.kind;
    plain.size = source.size;
    return plain;
  }

  static zj_destination describe(const View& view, const Destination& destination) {
    const bool strided = !destination.strides.empty();
    detail::require(!strided || destination.strides.size() == view.shape().size(),
                    "the destination needs one stride for each dimension of the view");
    zj_destination plain{};
    plain.struct_size = sizeof plain;
    plain.data = destination.data;
    plain.device = destination.device;
    plain.strides = strided ? destination.strides.data() : nullptr;
    plain.stream = destination.stream;
    return plain;
  }

  detail::Handle<zj_context, zj_context_free> handle_;
};

}  // namespace zarrjet
