// Arrays and groups: opening and creating them, and their metadata.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>

#include "bindings.hpp"
#include "gil.hpp"
#include "interruptible.hpp"

namespace zarrjet::python {
namespace {

void make_target(Target* self, const nb::bytes& path, int missing, int consolidated, bool immutable,
                 const std::optional<std::string>& metadata, bool writable,
                 std::optional<bool> fsync, const std::string& storage_options,
                 const CredentialSource* credentials, const Store* store, bool decoding) {
  new (self) Target{from_bytes(path),
                    {.missing = static_cast<zj_missing>(missing),
                     .consolidated = static_cast<zj_consolidated>(consolidated),
                     .immutable = immutable,
                     .metadata = metadata,
                     .writable = writable,
                     .fsync = fsync,
                     .storage_options = storage_options,
                     .credentials = credentials,
                     .store = store,
                     .decodes_attributes = decoding}};
}

Node open_node(const Target& target) { return open(target.path, target.options); }

Node create_node(const Target& target, const std::string& spec, int existing) {
  return interruptibly([&] {
    return create(target.path, spec, static_cast<zj_existing>(existing), target.options);
  });
}

Node create_member(const Node& group, const std::string& path, const std::string& spec,
                   int existing) {
  return interruptibly(
      [&] { return group.create(path, spec, static_cast<zj_existing>(existing)); });
}

void erase_member(const Node& group, const std::string& path) {
  interruptibly([&] { group.erase(path); });
}

nb::list chunk_runs(const Node& array, std::int32_t axis) {
  nb::list runs;
  for (const auto [length, count] : array.chunk_runs(axis))
    runs.append(nb::make_tuple(length, count));
  return runs;
}

ChunkList list_chunks(const Node& array, std::int64_t most) {
  return interruptibly([&] { return array.list_chunks(most); }, Signals::all);
}

std::string chunks_version(const Node& array) {
  return interruptibly([&] { return array.chunks_version(); }, Signals::all);
}

nb::tuple chunk_at(const ChunkList& list, std::int64_t index) {
  const Chunk chunk = list.at(index);
  return nb::make_tuple(chunk.key, to_tuple(chunk.starts), to_tuple(chunk.stops));
}

nb::object shape_or_none(const std::int64_t* extents, std::size_t ndim) {
  if (extents == nullptr) return nb::none();
  return to_tuple({extents, ndim});
}

nb::object dimension_names(const zj_array_info& array) {
  if (array.dimension_names == nullptr) return nb::none();
  nb::list names;
  for (const char* name : std::span(array.dimension_names, array.ndim)) names.append(name);
  return nb::tuple(names);
}

nb::object fill_value(const zj_array_info& array) {
  if (array.fill_value == nullptr) return nb::none();
  return nb::bytes(array.fill_value, array.fill_value_size);
}

nb::list codec_traits(const zj_array_info& array) {
  nb::list all;
  for (const zj_codec_traits& codec : std::span(array.codec_traits, array.codec_count)) {
    all.append(nb::make_tuple(codec.name, codec.kind, codec.flags, codec.stream));
  }
  return all;
}

void bind_array_info(nb::module_& module) {
  using Info = const zj_array_info&;
  nb::class_<zj_array_info>(module, "ArrayInfo")
      .def_prop_ro("shape", [](Info array) { return to_tuple({array.shape, array.ndim}); })
      .def_prop_ro("chunks", [](Info array) { return shape_or_none(array.chunks, array.ndim); })
      .def_prop_ro("shards", [](Info array) { return shape_or_none(array.shards, array.ndim); })
      .def_prop_ro("dimension_names", &dimension_names)
      .def_prop_ro("descriptor", [](Info array) { return array.data_type.descriptor; })
      .def_prop_ro("fill_value", &fill_value)
      .def_prop_ro("codecs", [](Info array) { return array.codecs; })
      .def_prop_ro("codec_traits", &codec_traits)
      .def_prop_ro("gpu_decodable", [](Info array) { return array.gpu_decodable != 0; })
      .def_prop_ro("host_reason", [](Info array) { return array.host_reason; })
      .def_prop_ro("whole_shards", [](Info array) { return array.whole_shards != 0; })
      .def_prop_ro("grid_shape",
                   [](Info array) { return to_tuple({array.grid_shape, array.ndim}); });
}

}  // namespace

void bind_node(nb::module_& module) {
  const nb::call_guard<WithoutGil> blocking;
  bind_array_info(module);
  bind_store(module);
  module.def("remote_scheme",
             [](const std::string& url) { return std::string(remote_scheme(url)); });
  nb::class_<ChunkList>(module, "ChunkList")
      .def_prop_ro("count", [](const ChunkList& list) { return list.info().count; })
      .def_prop_ro("listed", [](const ChunkList& list) { return list.info().listed != 0; })
      .def("at", &chunk_at);
  nb::class_<Node>(module, "Node")
      .def_prop_ro("location", [](const Node& node) { return nb::bytes(node.info().location); })
      .def_prop_ro("zarr_format", [](const Node& node) { return node.info().zarr_format; })
      .def_prop_ro("metadata", [](const Node& node) { return node.info().metadata; })
      .def_prop_ro("attributes", [](const Node& node) { return node.info().attributes; })
      .def_prop_ro("is_array", &Node::is_array)
      .def_prop_ro("array", &Node::array, nb::rv_policy::reference_internal)
      .def_prop_ro("writable", [](const Node& node) { return node.info().writable != 0; })
      .def("chunk_runs", &chunk_runs)
      .def("list_chunks", &list_chunks)
      .def("chunks_version", &chunks_version)
      .def("open", &Node::open, blocking)
      .def("members", &Node::members, blocking)
      .def("create", &create_member)
      .def("erase", &erase_member)
      .def("consolidate", &Node::consolidate, blocking)
      .def("update_attributes", &Node::update_attributes, blocking);
  nb::class_<Target>(module, "Target")
      .def("__init__", &make_target, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
           nb::keep_alive<1, 10>(), nb::keep_alive<1, 11>())
      .def("open", &open_node, blocking)
      .def("create", &create_node);
}

}  // namespace zarrjet::python
