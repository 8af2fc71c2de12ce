// The values of a store as plain bytes.
#include <nanobind/stl/string.h>

#include <string>
#include <vector>

#include "bindings.hpp"
#include "gil.hpp"

namespace zarrjet::python {
namespace {

void open_keys(Keys* self, const nb::bytes& path, bool writable, bool fsync,
               const std::string& storage_options, const CredentialSource* credentials,
               const Store* store) {
  const std::string name = from_bytes(path);
  const WithoutGil unlocked;
  new (self) Keys(name, {.writable = writable,
                         .fsync = fsync,
                         .storage_options = storage_options,
                         .credentials = credentials,
                         .store = store});
}

nb::list list_keys(const Keys& keys) {
  std::vector<std::string> names;
  {
    const WithoutGil unlocked;
    names = keys.list();
  }
  nb::list listed;
  for (const std::string& name : names) listed.append(nb::bytes(name.data(), name.size()));
  return listed;
}

nb::bytes read_key(const Keys& keys, const nb::bytes& key) {
  const std::string name = from_bytes(key);
  std::string value;
  {
    const WithoutGil unlocked;
    value = keys.read(name);
  }
  return nb::bytes(value.data(), value.size());
}

void copy_key(const Keys& source, const Keys& target, const nb::bytes& key) {
  const std::string name = from_bytes(key);
  const WithoutGil unlocked;
  source.copy_to(target, name);
}

void erase_key(const Keys& keys, const nb::bytes& key) {
  const std::string name = from_bytes(key);
  const WithoutGil unlocked;
  keys.erase(name);
}

}  // namespace

void bind_keys(nb::module_& module) {
  nb::class_<Keys>(module, "Keys")
      .def("__init__", &open_keys, nb::arg(), nb::arg(), nb::arg(), nb::arg("storage_options") = "",
           nb::arg("credentials") = nb::none(), nb::arg("store") = nb::none())
      .def("list", &list_keys)
      .def("read", &read_key)
      .def("copy_to", &copy_key)
      .def("erase", &erase_key);
}

}  // namespace zarrjet::python
