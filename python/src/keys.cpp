// The values of a store as plain bytes.
#include <string>

#include "bindings.hpp"
#include "gil.hpp"
#include "interruptible.hpp"

namespace zarrjet::python {
namespace {

void open_keys(Keys* self, const Target& target) { new (self) Keys(target.path, target.options); }

nb::list list_keys(const Keys& keys) {
  nb::list listed;
  for (const auto& name : without_gil([&] { return keys.list(); })) listed.append(to_bytes(name));
  return listed;
}

nb::bytes read_key(const Keys& keys, const nb::bytes& key) {
  return to_bytes(without_gil([&, name = from_bytes(key)] { return keys.read(name); }));
}

void copy_key(const Keys& source, const Keys& target, const nb::bytes& key) {
  without_gil([&, name = from_bytes(key)] { source.copy_to(target, name); });
}

void erase_key(const Keys& keys, const nb::bytes& key) {
  without_gil([&, name = from_bytes(key)] { keys.erase(name); });
}

Lock lock_keys(const Keys& keys) {
  return interruptibly([&] { return keys.lock(); }, Signals::all);
}

}  // namespace

void bind_keys(nb::module_& module) {
  nb::class_<Lock>(module, "Lock").def("release", &Lock::release, nb::call_guard<WithoutGil>());
  nb::class_<Keys>(module, "Keys")
      .def("__init__", &open_keys, nb::call_guard<WithoutGil>())
      .def("list", &list_keys)
      .def("read", &read_key)
      .def("copy_to", &copy_key)
      .def("erase", &erase_key)
      .def("lock", &lock_keys);
}

}  // namespace zarrjet::python
