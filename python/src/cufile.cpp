// Files, their transfers, and cuFile's driver.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "bindings.hpp"
#include "gil.hpp"

namespace zarrjet::python {
namespace {

/// An object that waits when it is destroyed, and what has to outlive it.
template <class T>
struct Keeping {
  nb::object kept;
  std::unique_ptr<T, BlockingDelete> object;
};

/// Shared, so that closing a file in one thread is safe while another starts a transfer.
struct PyFile {
  std::shared_ptr<cufile::File> file;
};
using PyFuture = Keeping<cufile::Future>;
using PyBatch = Keeping<cufile::Batch>;
using PyRegistration = Keeping<cufile::Registration>;

/// Whether it writes, the address, the size, the file offset, the task size and the stream.
using Described =
    std::tuple<bool, std::uintptr_t, std::size_t, std::uint64_t, std::size_t, std::uintptr_t>;

template <class T>
Keeping<T> keeping(nb::object kept, const auto& make) {
  return {std::move(kept), {without_gil([&] { return new T(make()); }), {}}};
}

cufile::Operation operation(const PyFile& self, const Described& described) {
  const auto [writes, address, size, file_offset, task_size, stream] = described;
  const cufile::Options options{file_offset, task_size, to_pointer(stream)};
  return writes ? self.file->writing(to_pointer(address), size, options)
                : self.file->reading(to_pointer(address), size, options);
}

void open_file(PyFile* self, nb::handle where, const std::string& flags, std::int32_t mode) {
  const auto compat = static_cast<zj_compat_mode>(mode);
  const bool named = nb::isinstance<nb::bytes>(where);
  const std::string path = named ? from_bytes(nb::borrow<nb::bytes>(where)) : "";
  const int descriptor = named ? -1 : nb::cast<int>(where);
  const WithoutGil unlocked;
  auto* file = named ? new cufile::File(path, flags, compat) : new cufile::File(descriptor, compat);
  new (self) PyFile{{file, BlockingDelete{}}};
}

void bind_file(nb::module_& module) {
  nb::class_<PyFile>(module, "File")
      .def("__init__", &open_file)
      .def("descriptor", [](const PyFile& self) { return self.file->descriptor(); })
      .def("open_flags", [](const PyFile& self) { return self.file->open_flags(); })
      .def(
          "obstacle",
          [](const PyFile& self, std::int32_t device) { return self.file->obstacle(device); },
          nb::call_guard<WithoutGil>())
      .def("stats",
           [](const PyFile& self) {
             const zj_file_stats stats = self.file->stats();
             return nb::make_tuple(stats.bytes_cufile, stats.bytes_cufile_dma,
                                   stats.bytes_cufile_compat, stats.bytes_pinned, stats.bytes_host);
           })
      .def(
          "run",
          [](const PyFile& self, const Described& described) {
            return cufile::run(operation(self, described));
          },
          nb::call_guard<WithoutGil>())
      .def("start",
           [](const PyFile& self, const Described& described, bool on_stream, nb::object kept) {
             return keeping<cufile::Future>(std::move(kept), [&] {
               return (on_stream ? cufile::enqueue : cufile::start)(operation(self, described));
             });
           });

  nb::class_<PyFuture>(module, "Future")
      .def(
          "wait",
          [](const PyFuture& self, double seconds) {
            return self.object->wait_for(cufile::Seconds(seconds));
          },
          nb::call_guard<WithoutGil>())
      .def("get", [](const PyFuture& self) { return self.object->get(); })
      .def("cancel", [](const PyFuture& self) { return self.object->cancel(); });
}

void bind_batch(nb::module_& module) {
  nb::class_<PyBatch>(module, "Batch")
      .def(
          "wait",
          [](const PyBatch& self, std::size_t count, double seconds) {
            return self.object->wait_for(count, cufile::Seconds(seconds));
          },
          nb::call_guard<WithoutGil>())
      .def("result",
           [](const PyBatch& self, std::size_t index) -> std::optional<std::size_t> {
             const cufile::Batch::Status status = self.object->status(index);
             if (status.error) throw Error(*status.error);
             return status.ended ? std::optional(status.bytes) : std::nullopt;
           })
      .def("cancel", [](const PyBatch& self) { self.object->cancel(); });

  module.def("submit", [](const std::vector<std::pair<PyFile, Described>>& all, nb::object kept) {
    std::vector<cufile::Operation> operations;
    operations.reserve(all.size());
    for (const auto& [file, described] : all) operations.push_back(operation(file, described));
    return keeping<cufile::Batch>(std::move(kept), [&] { return cufile::Batch(operations); });
  });
}

void bind_registrations(nb::module_& module) {
  const nb::class_<PyRegistration> registration(module, "Registration");
  module.def("register_buffer", [](std::uintptr_t address, std::size_t size, nb::object kept) {
    return keeping<cufile::Registration>(std::move(kept), [&] {
      return cufile::Registration::of_buffer(to_pointer(address), size);
    });
  });
  module.def("register_stream", [](std::uintptr_t stream, nb::object kept) {
    return keeping<cufile::Registration>(
        std::move(kept), [&] { return cufile::Registration::of_stream(to_pointer(stream)); });
  });
}

void bind_driver(nb::module_& module) {
  const nb::call_guard<WithoutGil> blocks;
  module.def("add_search_paths",
             [](const nb::bytes& paths) { cufile::add_search_paths(from_bytes(paths)); });
  module.def("library", [] {
    const cufile::Library found = without_gil(cufile::library);
    return nb::make_tuple(to_bytes(found.problem.value_or("")), found.major, found.minor,
                          to_bytes(found.path), to_bytes(found.log));
  });
  module.def("open_driver", &cufile::open_driver, blocks);
  module.def("close_driver", &cufile::close_driver, blocks);
  module.def("driver_is_open", &cufile::driver_is_open, blocks);
  module.def("report_lost_write",
             [](const nb::bytes& message) { zj_file_report_lost_write(message.c_str()); });
  module.def("shut_down", &cufile::shut_down, blocks);
  module.def("properties", [] {
    const cufile::Properties all = without_gil(cufile::properties);
    return nb::make_tuple(all.nvfs_major, all.nvfs_minor, all.status_flags, all.control_flags,
                          all.feature_flags, all.max_batch_io_size, all.max_batch_io_timeout_ms,
                          all.poll_threshold_size, all.max_direct_io_size,
                          all.max_device_cache_size, all.per_buffer_cache_size,
                          all.max_device_pinned_mem_size);
  });
  module.def("bar_size_kib", &cufile::bar_size_kib, blocks);
  module.def("parameters", [] {
    nb::dict kinds;
    for (const auto& [name, kind] : cufile::parameters())
      kinds[name.c_str()] = static_cast<int>(kind);
    return kinds;
  });
  module.def("get_parameter", &cufile::get_parameter, blocks);
  module.def("set_parameter", &cufile::set_parameter, blocks);
  module.def("parameter_range", &cufile::parameter_range, blocks);
  module.def("error_name", &zj_cufile_error_name);
  module.def("error_remedy", &zj_cufile_error_remedy);
}

}  // namespace

void bind_cufile(nb::module_& module) {
  nb::module_ submodule = module.def_submodule("cufile");
  bind_driver(submodule);
  bind_registrations(submodule);
  bind_file(submodule);
  bind_batch(submodule);
  bind_cufile_stats(submodule);
}

}  // namespace zarrjet::python
