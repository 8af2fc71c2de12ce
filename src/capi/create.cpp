// The C interface: creating and changing nodes.
#include "capi/handles.hpp"
#include "capi/location.hpp"
#include "format/documents.hpp"
#include "node/spec.hpp"

namespace {

zj::Json parse_argument(const char* text, const char* name) {
  try {
    return zj::Json::parse(&zj::required(text, name));
  } catch (const zj::Error& error) {
    if (error.code() != zj::ErrorCode::metadata) throw;
    zj::fail(zj::ErrorCode::invalid_argument, "{}: {}", name, error.what());
  }
}

zj::Existing existing_of(std::int32_t value) {
  zj::check_choice(value, ZJ_EXISTING_OPEN, "value of existing");
  return static_cast<zj::Existing>(value);
}

zj::InitialValues values_from(zj_context* context, const zj_source* source) {
  if (source == nullptr) return {};
  zj::Context& writing = zj::required(context, "context").context;
  std::ignore = writing.writer();  // a closed context is refused before anything changes
  const auto write = [&writing, source](const std::shared_ptr<const zj::Array>& array) {
    const auto whole = std::make_shared<const zj::View>(zj::select(array, {}));
    zj::await_write(*zj::start_write(writing, whole, source, true));
  };
  return {.write = write, .cast = zj::versioned(source, "source").size != 0};
}

}  // namespace

zj_status zj_create(const char* path, const char* spec, int32_t existing,
                    const zj_open_options* options, zj_node** node, zj_error* error) {
  return zj_create_from(nullptr, path, spec, nullptr, existing, options, node, error);
}

zj_status zj_create_from(zj_context* context, const char* path, const char* spec,
                         const zj_source* source, int32_t existing, const zj_open_options* options,
                         zj_node** node, zj_error* error) {
  return zj::produce(node, "node", error, [&] {
    const std::string location = &zj::required(path, "path");
    const zj::Json parsed = parse_argument(spec, "spec");
    auto given = zj::or_defaults(options);
    if (given.metadata != nullptr) {
      zj::fail(zj::ErrorCode::invalid_argument, "the metadata of a new node belongs in its spec");
    }
    given.writable = 1;
    const zj::OpenOptions opening = zj::open_options(given);
    // The spec need not be complete for a node that is already there.
    if (existing_of(existing) == zj::Existing::open) {
      try {
        return zj::make_handle(zj::Node::open(zj::open_location(location, given), opening));
      } catch (const zj::Error& absent) {
        if (absent.code() != zj::ErrorCode::not_found) throw;
      }
    }
    const zj::InitialValues values = values_from(context, source);
    const auto documents = zj::within(zj::describe_location(location, given),
                                      [&] { return zj::documents_from_spec(parsed, 3); });
    return zj::make_handle(zj::Node::create(zj::open_location(location, given, true), documents,
                                            existing_of(existing), opening, values));
  });
}

zj_status zj_group_create(const zj_node* group, const char* path, const char* spec,
                          int32_t existing, zj_node** node, zj_error* error) {
  return zj_group_create_from(nullptr, group, path, spec, nullptr, existing, node, error);
}

zj_status zj_group_create_from(zj_context* context, const zj_node* group, const char* path,
                               const char* spec, const zj_source* source, int32_t existing,
                               zj_node** node, zj_error* error) {
  return zj::produce(node, "node", error, [&] {
    const zj::Node& parent = zj::required(group, "group").node;
    return zj::make_handle(parent.create_child(&zj::required(path, "path"),
                                               parse_argument(spec, "spec"), existing_of(existing),
                                               values_from(context, source)));
  });
}

zj_status zj_group_erase(const zj_node* group, const char* path, zj_error* error) {
  return zj::guarded(
      error, [&] { zj::required(group, "group").node.erase_child(&zj::required(path, "path")); });
}

zj_status zj_group_consolidate(const zj_node* group, zj_node** changed, zj_error* error) {
  return zj::produce(changed, "changed", error, [&] {
    return zj::make_handle(zj::required(group, "group").node.consolidate());
  });
}

zj_status zj_node_update_attributes(const zj_node* node, const char* updates, const char* removed,
                                    zj_node** changed, zj_error* error) {
  return zj::produce(changed, "changed", error, [&] {
    const zj::Json values = parse_argument(updates != nullptr ? updates : "{}", "updates");
    const zj::Json list = parse_argument(removed != nullptr ? removed : "[]", "removed");
    if (!values.is_object()) {
      zj::fail(zj::ErrorCode::invalid_argument, "updates must be an object, not {}",
               values.excerpt());
    }
    if (!list.is_list() || !std::ranges::all_of(list.items(), &zj::Json::is_string)) {
      zj::fail(zj::ErrorCode::invalid_argument, "removed must be a list of names, not {}",
               list.excerpt());
    }
    std::vector<std::string> names;
    for (const zj::Json& name : list.items()) names.push_back(name.text());
    return zj::make_handle(zj::required(node, "node").node.update_attributes(values, names));
  });
}
