// The C interface: views.
#include <utility>

#include "api/handles.hpp"

namespace {

zj_view* make_handle(zj::View view) {
  auto shared = std::make_shared<const zj::View>(std::move(view));
  const zj_view_info info{.ndim = shared->shape.size(),
                          .shape = shared->shape.data(),
                          .data_type = zj::describe(shared->data_type)};
  return new zj_view{.view = std::move(shared), .info = info};
}

const std::shared_ptr<const zj::Array>& array_of(const zj_node* node) {
  if (!zj::required(node, "array").node.array()) {
    zj::fail(zj::ErrorCode::invalid_argument, "{} is a group, not an array", node->location);
  }
  return node->node.array();
}

zj::Shape copy_of(const int64_t* values, std::int64_t count, const char* name) {
  if (count < 0) zj::fail(zj::ErrorCode::invalid_argument, "{} has a negative length", name);
  if (count == 0) return {};
  return {&zj::required(values, name), values + count};
}

zj::Selector to_selector(const zj_selector& given, std::int64_t length) {
  zj::check_choice(given.kind, ZJ_SELECT_LIST, "kind of selector");
  switch (given.kind) {
    case ZJ_SELECT_INDEX:
      return {.start = given.start, .axis = zj::Selector::kDropped};
    case ZJ_SELECT_SLICE:
      return {.start = given.start, .step = given.step, .count = given.count};
    case ZJ_SELECT_LIST:
      return {.list = std::make_shared<zj::Shape>(copy_of(given.indices, given.count, "indices"))};
    default:
      return {.count = length};
  }
}

zj_status join(decltype(&zj::stack) how, const zj_view* const* views, size_t count, int32_t axis,
               zj_view** view, zj_error* error) {
  return zj::guarded(error, [&] {
    auto& result = zj::required(view, "view");
    std::vector<const zj::View*> parts(count);
    for (std::size_t i = 0; i < count; ++i) {
      parts[i] = zj::required((&zj::required(views, "views"))[i], "a view").view.get();
    }
    result = make_handle(how(parts, axis));
  });
}

}  // namespace

zj_status zj_view_select(const zj_node* array, const zj_selector* selectors, size_t count,
                         zj_view** view, zj_error* error) {
  return zj::guarded(error, [&] {
    auto& result = zj::required(view, "view");
    const zj::Shape& shape = array_of(array)->metadata->shape;
    std::vector<zj::Selector> converted;
    converted.reserve(shape.size());
    for (std::size_t d = 0; d < count; ++d) {
      converted.push_back(
          to_selector((&zj::required(selectors, "selectors"))[d], d < shape.size() ? shape[d] : 0));
    }
    result = make_handle(zj::select(array_of(array), std::move(converted)));
  });
}

zj_status zj_view_points(const zj_node* array, const int64_t* const* coordinates, size_t ndim,
                         const int64_t* shape, zj_view** view, zj_error* error) {
  return zj::guarded(error, [&] {
    auto& result = zj::required(view, "view");
    zj::Points points{.shape = copy_of(shape, static_cast<std::int64_t>(ndim), "shape")};
    const auto count = zj::checked_product(points.shape);
    if (!count || std::ranges::any_of(points.shape, [](auto extent) { return extent < 0; })) {
      zj::fail(zj::ErrorCode::invalid_argument, "the points' shape is negative or too large");
    }
    for (std::size_t d = 0; d < array_of(array)->metadata->shape.size(); ++d) {
      points.coordinates.push_back(
          copy_of((&zj::required(coordinates, "coordinates"))[d], *count, "a coordinate list"));
    }
    result = make_handle(zj::select_points(array_of(array), std::move(points)));
  });
}

zj_status zj_view_stack(const zj_view* const* views, size_t count, int32_t axis, zj_view** view,
                        zj_error* error) {
  return join(zj::stack, views, count, axis, view, error);
}

zj_status zj_view_concat(const zj_view* const* views, size_t count, int32_t axis, zj_view** view,
                         zj_error* error) {
  return join(zj::concat, views, count, axis, view, error);
}

const zj_view_info* zj_view_get_info(const zj_view* view) { return &view->info; }
void zj_view_free(zj_view* view) { delete view; }
