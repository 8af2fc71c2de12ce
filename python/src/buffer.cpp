// GPU buffers, and DLPack in both directions.
#include <nanobind/stl/vector.h>

#include <memory>
#include <type_traits>
#include <vector>

#include "bindings.hpp"
#include "dlpack.hpp"
#include "gil.hpp"

namespace zarrjet::python {
namespace {

struct PyBuffer {
  std::shared_ptr<Buffer> buffer;
};

template <class Managed>
constexpr bool kVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;

template <class Managed>
constexpr const char* kCapsuleName = kVersioned<Managed> ? "dltensor_versioned" : "dltensor";

/// The tensor in a capsule that nobody has consumed, or null.
template <class Managed>
Managed* unconsumed(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kCapsuleName<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, kCapsuleName<Managed>));
}

/// Holds no Python object, because a consumer may call the deleter without the GIL.
template <class Managed>
struct Exported {
  std::shared_ptr<Buffer> buffer;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  Managed managed{};  // NOLINT(bugprone-invalid-enum-default-initialization): filled before use
};

template <class Managed>
nb::object export_tensor(const PyBuffer& self, const std::vector<std::int64_t>& shape,
                         DLDataType type) {
  auto exported = std::make_unique<Exported<Managed>>(self.buffer, shape, shape);
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    exported->strides[axis] = stride;
    stride *= shape[axis];
  }

  Managed& managed = exported->managed;
  if constexpr (kVersioned<Managed>) managed.version = {DLPACK_MAJOR_VERSION, 0};
  managed.dl_tensor = {.data = self.buffer->data(),
                       .device = {kDLCUDA, self.buffer->device()},
                       .ndim = static_cast<std::int32_t>(shape.size()),
                       .dtype = type,
                       .shape = exported->shape.data(),
                       .strides = exported->strides.data(),
                       .byte_offset = 0};
  managed.deleter = [](Managed* done) {
    delete static_cast<Exported<Managed>*>(done->manager_ctx);
  };

  nb::object capsule =
      nb::steal(PyCapsule_New(&managed, kCapsuleName<Managed>, [](PyObject* dropped) {
        if (auto* tensor = unconsumed<Managed>(dropped)) tensor->deleter(tensor);
      }));
  if (!capsule.is_valid()) throw nb::python_error();
  managed.manager_ctx = exported.release();
  return capsule;
}

nb::object to_dlpack(const PyBuffer& self, const std::vector<std::int64_t>& shape,
                     std::uint8_t code, std::uint8_t bits, bool versioned) {
  const DLDataType type{code, bits, 1};
  return versioned ? export_tensor<DLManagedTensorVersioned>(self, shape, type)
                   : export_tensor<DLManagedTensor>(self, shape, type);
}

nb::tuple describe(const DLTensor& tensor, bool read_only) {
  const auto ndim = static_cast<std::size_t>(tensor.ndim);
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset,
                        to_tuple({tensor.shape, ndim}),
                        to_tuple({tensor.strides, tensor.strides != nullptr ? ndim : 0}),
                        nb::make_tuple(tensor.dtype.code, tensor.dtype.bits * tensor.dtype.lanes),
                        read_only);
}

/// Leaves the capsule unconsumed, so the memory lives as long as the capsule does.
nb::tuple inspect_dlpack(nb::handle capsule) {
  if (const auto* plain = unconsumed<DLManagedTensor>(capsule.ptr())) {
    return describe(plain->dl_tensor, false);
  }
  const auto* managed = unconsumed<DLManagedTensorVersioned>(capsule.ptr());
  if (managed == nullptr || managed->version.major != DLPACK_MAJOR_VERSION) {
    throw Error(ZJ_ERROR_INVALID_ARGUMENT, "__dlpack__() gave no DLPack 0.x or 1.x tensor");
  }
  // Writing to a copy would never reach the caller's array.
  constexpr auto kUnwritable = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED;
  return describe(managed->dl_tensor, (managed->flags & kUnwritable) != 0);
}

void init_buffer(PyBuffer* self, std::int32_t device, std::size_t size) {
  const WithoutGil unlocked;
  new (self) PyBuffer{{new Buffer(device, size), BlockingDelete{}}};
}

void copy_to_host(const PyBuffer& self, std::uintptr_t host) {
  const WithoutGil unlocked;
  self.buffer->copy_to_host(to_pointer(host));
}

}  // namespace

void bind_buffer(nb::module_& module) {
  nb::class_<PyBuffer>(module, "Buffer")
      .def("__init__", &init_buffer)
      .def_prop_ro("data",
                   [](const PyBuffer& self) {
                     return reinterpret_cast<std::uintptr_t>(self.buffer->data());
                   })
      .def("copy_to_host", &copy_to_host)
      .def("to_dlpack", &to_dlpack);
  module.def("inspect_dlpack", &inspect_dlpack);
}

}  // namespace zarrjet::python
