/* Reads COUNT indices of an array's first dimension as float32, and saves their bytes in a file.
 *
 *   read_rows ARRAY FIRST COUNT OUTPUT
 *
 * Built with -DWITH_CUDA, it reads into cudaMalloc memory, in order with a stream of its own. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <zarrjet.h>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

static zj_error error;

static void die(const char* what, const char* why) {
  fprintf(stderr, "read_rows: %s: %s\n", what, why);
  exit(EXIT_FAILURE);
}

static void check(zj_status status) {
  if (status != ZJ_OK) die(zj_status_name(status), error.message);
}

static int64_t parse_integer(const char* text) {
  char* end = NULL;
  const int64_t value = strtoll(text, &end, 10);
  if (end == text || *end != '\0') die(text, "not an integer");
  return value;
}

/* It runs on one of the library's threads. */
static void announce(void* name, zj_status status, const char* message) {
  if (status == ZJ_OK) printf("%s has arrived\n", (const char*)name);
  (void)message; /* `read_into` reports a failure */
}

static void read_into(zj_context* context, const zj_view* view, const zj_destination* destination,
                      char* name) {
  zj_request* request = NULL;
  check(zj_read_async(context, view, destination, 0, &request, &error));
  check(zj_request_on_end(request, announce, name, &error));
  /* Other work could go here. */
  check(zj_request_result(request, &error));
  zj_request_free(request);
}

#ifdef WITH_CUDA

static void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) die("CUDA", cudaGetErrorString(status));
}

static void fetch(zj_context* context, const zj_view* view, char* name, void* host, size_t size) {
  zj_destination destination = {.struct_size = sizeof destination};
  cudaStream_t stream = NULL;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check_cuda(cudaMalloc(&destination.data, size));
  destination.device = zj_context_get_info(context)->device;
  destination.stream = stream;

  /* This stands for the buffer's last use. The read writes nothing before it has finished. */
  check_cuda(cudaMemsetAsync(destination.data, 0xFF, size, stream));
  read_into(context, view, &destination, name);

  check_cuda(cudaMemcpyAsync(host, destination.data, size, cudaMemcpyDeviceToHost, stream));
  check_cuda(cudaStreamSynchronize(stream));
  check_cuda(cudaFree(destination.data));
  check_cuda(cudaStreamDestroy(stream));
}

#else

static void fetch(zj_context* context, const zj_view* view, char* name, void* host, size_t size) {
  const zj_destination destination = {
      .struct_size = sizeof destination, .data = host, .device = ZJ_DEVICE_CPU};
  read_into(context, view, &destination, name);
  (void)size;
}

#endif

static void report(const zj_context* context) {
  const zj_context_info* info = zj_context_get_info(context);
  zj_stat stats[64];
  const size_t room = sizeof stats / sizeof *stats;
  const size_t count = zj_context_get_stats(context, stats, room);
  printf("zarrjet %s on %s\n", zj_version(), info->device_name);
  for (size_t i = 0; i < count && i < room; ++i) {
    if (stats[i].value != 0) printf("%s %" PRIu64 "\n", stats[i].name, stats[i].value);
  }
}

int main(int argc, char** argv) {
  if (argc != 5) die("usage", "read_rows ARRAY FIRST COUNT OUTPUT");
  const zj_selector rows = {.kind = ZJ_SELECT_SLICE,
                            .start = parse_integer(argv[2]),
                            .step = 1,
                            .count = parse_integer(argv[3])};
  zj_node* array = NULL;
  zj_view* stored = NULL;
  zj_view* view = NULL;
  size_t size = 0;
  check(zj_open(argv[1], NULL, &array, &error));
  check(zj_array_select(array, &rows, 1, &stored, &error));
  check(zj_view_astype(stored, ZJ_KIND_FLOAT, sizeof(float), &view, &error));
  check(zj_view_byte_size(view, &size, &error));

  zj_context_options options = {.struct_size = sizeof options, .device = ZJ_DEVICE_CPU};
  zj_context* context = NULL;
#ifdef WITH_CUDA
  check(zj_current_device(&options.device, &error));
#endif
  check(zj_context_create(&options, &context, &error));

  void* values = malloc(size > 0 ? size : 1);
  if (values == NULL) die(argv[1], "the rows do not fit in memory");
  fetch(context, view, argv[1], values, size);
  report(context);

  FILE* output = fopen(argv[4], "wb");
  if (output == NULL || fwrite(values, 1, size, output) != size || fclose(output) != 0) {
    die(argv[4], "cannot be written");
  }
  free(values);
  zj_context_free(context);
  zj_view_free(view);
  zj_view_free(stored);
  zj_node_free(array);
  return EXIT_SUCCESS;
}
