/* A caller in plain C99, which also proves that zarrjet.h is. */
#include "zarrjet.h"

/* Reads one index of the first dimension of the array at `path` into `values`. */
zj_status read_row_in_c(const char* path, int64_t row, void* values, zj_error* error) {
  const zj_context_options options = {.struct_size = sizeof options, .device = ZJ_DEVICE_CPU};
  const zj_selector selector = {.kind = ZJ_SELECT_INDEX, .start = row};
  const zj_destination destination = {
      .struct_size = sizeof destination, .data = values, .device = ZJ_DEVICE_CPU};
  zj_context* context = NULL;
  zj_node* array = NULL;
  zj_view* view = NULL;

  zj_status status = zj_context_create(&options, &context, error);
  if (status == ZJ_OK) status = zj_open(path, NULL, &array, error);
  if (status == ZJ_OK) status = zj_array_select(array, &selector, 1, &view, error);
  if (status == ZJ_OK) status = zj_read(context, view, &destination, error);

  zj_context_free(context);
  zj_node_free(array);
  zj_view_free(view);
  return status;
}
