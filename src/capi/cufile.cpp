// The cuFile library, its driver, registrations and statistics in the C interface.
#include <cstring>
#include <variant>

#include "capi/handles.hpp"
#include "gpu/cufile/errors.hpp"
#include "gpu/cufile/parameters.hpp"
#include "gpu/cufile/statistics.hpp"
#include "gpu/cufile/stream.hpp"

namespace cufile = zj::cufile;
using zj::guarded;
using zj::required;

using Registered = std::variant<cufile::BufferRegistration, cufile::StreamRegistration>;

struct zj_cufile_registration {
  Registered held;
};

namespace {

static_assert(sizeof(zj_cufile_counters) == 8 * cufile::Snapshot::kCounters);
static_assert(sizeof(zj_cufile_gpu_stats) ==
              8 * (cufile::abi::kUuidWords + cufile::abi::kGpuCounterWords));

void copy_text(const std::string& text, std::span<char> to) {
  to[text.copy(to.data(), to.size() - 1)] = 0;
}

template <class T>
void copy_words(cufile::Snapshot::Words words, T& to) {
  std::memcpy(&to, words.data(), sizeof(T));
}

zj_cufile_stats stats_at(int level) {
  const cufile::Snapshot snapshot = cufile::statistics(level);
  zj_cufile_stats stats{.level = level != 0 ? level : snapshot.level()};
  copy_words(snapshot.counters(), stats.counters);
  if (stats.level < 2) return stats;
  copy_words(snapshot.histograms(), stats.read_size_kb_hist);
  copy_words(snapshot.histograms().subspan(cufile::abi::kHistogramWords), stats.write_size_kb_hist);
  if (stats.level < 3) return stats;
  stats.num_gpus = snapshot.gpu_count();
  for (std::size_t gpu = 0; gpu < stats.num_gpus; ++gpu) {
    copy_words(snapshot.gpu(gpu), stats.per_gpu_stats[gpu]);
  }
  return stats;
}

}  // namespace

void zj_cufile_add_search_paths(const char* paths) {
  guarded(nullptr, [&] { cufile::add_search_paths(&required(paths, "paths")); });
}

zj_status zj_cufile_get_library(zj_cufile_library* library, zj_error* error) {
  return guarded(error, [&] {
    const cufile::LibraryInfo info = cufile::library_info();
    zj_cufile_library found{.major = info.major, .minor = info.minor};
    copy_text(info.path, found.path);
    if (info.problem.empty()) copy_text(cufile::log_path(), found.log);
    zj::fill_versioned(library, "library", found);
    if (!info.problem.empty()) throw zj::Error(zj::ErrorCode::device, info.problem);
  });
}

zj_status zj_cufile_open_driver(zj_error* error) {
  return guarded(error, [] { const cufile::Driver driver; });
}

zj_status zj_cufile_close_driver(zj_error* error) { return guarded(error, cufile::close_driver); }

int32_t zj_cufile_driver_is_open(void) { return cufile::driver_is_open() ? 1 : 0; }

void zj_cufile_shut_down(void) { cufile::shut_down(); }

zj_status zj_cufile_get_properties(zj_cufile_properties* properties, zj_error* error) {
  return guarded(error, [&] {
    const cufile::abi::Properties given = cufile::properties();
    const zj_cufile_properties known{.nvfs_major = given.nvfs_major,
                                     .nvfs_minor = given.nvfs_minor,
                                     .status_flags = given.status_flags,
                                     .control_flags = given.control_flags,
                                     .feature_flags = given.feature_flags,
                                     .max_batch_io_size = given.max_batch_size,
                                     .max_batch_io_timeout_ms = given.max_batch_timeout_ms,
                                     .poll_threshold_size = given.poll_threshold,
                                     .max_direct_io_size = given.max_direct_io_size,
                                     .max_device_cache_size = given.max_device_cache_size,
                                     .per_buffer_cache_size = given.per_buffer_cache_size,
                                     .max_device_pinned_mem_size = given.max_device_pinned_size};
    zj::fill_versioned(properties, "properties", known);
  });
}

zj_status zj_cufile_get_bar_size(int32_t device, size_t* kib, zj_error* error) {
  return guarded(error, [&] { required(kib, "kib") = cufile::bar_size_kib(device); });
}

const char* zj_cufile_parameter_name(size_t index, int32_t* kind) {
  if (index >= cufile::parameters().size()) return nullptr;
  const cufile::Parameter& parameter = cufile::parameters()[index];
  if (kind != nullptr) *kind = parameter.kind;
  return parameter.name.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
}

zj_status zj_cufile_get_parameter(const char* name, char* value, size_t size, zj_error* error) {
  return guarded(error, [&] {
    const std::string text = cufile::get_parameter(&required(name, "name"));
    if (text.size() >= size) {
      zj::fail(zj::ErrorCode::invalid_argument, "the value needs {} bytes", text.size() + 1);
    }
    copy_text(text, {&required(value, "value"), size});
  });
}

zj_status zj_cufile_set_parameter(const char* name, const char* value, zj_error* error) {
  return guarded(
      error, [&] { cufile::set_parameter(&required(name, "name"), &required(value, "value")); });
}

zj_status zj_cufile_get_parameter_range(const char* name, size_t* least, size_t* most,
                                        zj_error* error) {
  return guarded(error, [&] {
    std::tie(required(least, "least"), required(most, "most")) =
        cufile::parameter_range(&required(name, "name"));
  });
}

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): both end in a NUL
const char* zj_cufile_error_name(int32_t code) { return cufile::error_name(code).data(); }

const char* zj_cufile_error_remedy(int32_t code) { return cufile::error_remedy(code).data(); }
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

zj_status zj_cufile_register_buffer(void* data, size_t size, zj_cufile_registration** registration,
                                    zj_error* error) {
  return zj::produce(registration, "registration", error, [&] {
    return new zj_cufile_registration{Registered(std::in_place_index<0>, data, size)};
  });
}

zj_status zj_cufile_register_stream(void* stream, zj_cufile_registration** registration,
                                    zj_error* error) {
  return zj::produce(registration, "registration", error, [&] {
    return new zj_cufile_registration{Registered(std::in_place_index<1>, stream)};
  });
}

void zj_cufile_registration_free(zj_cufile_registration* registration) { delete registration; }

zj_status zj_cufile_start_stats(int32_t level, zj_error* error) {
  return guarded(error, [&] { cufile::start_statistics(level); });
}

zj_status zj_cufile_stop_stats(zj_error* error) { return guarded(error, cufile::stop_statistics); }

zj_status zj_cufile_reset_stats(zj_error* error) {
  return guarded(error, cufile::reset_statistics);
}

zj_status zj_cufile_get_stats_level(int32_t* level, zj_error* error) {
  return guarded(error, [&] { required(level, "level") = cufile::statistics_level(); });
}

zj_status zj_cufile_get_stats(int32_t level, zj_cufile_stats* stats, zj_error* error) {
  return guarded(error, [&] { zj::fill_versioned(stats, "stats", stats_at(level)); });
}
