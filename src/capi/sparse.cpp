// The C interface: sparse matrices.
#include "view/sparse.hpp"

#include <utility>

#include "base/interrupt.hpp"
#include "capi/handles.hpp"
#include "node/gene_order.hpp"
#include "node/sparse_group.hpp"
#include "read/sparse_plan.hpp"
#include "view/conversion.hpp"

struct zj_sparse {
  std::shared_ptr<const zj::SparseMatrix> matrix;
};

namespace {

/// The result owns any strings that were read.
std::shared_ptr<const zj::Request> read_list(zj::Context& context, zj::View view, void* into) {
  const zj::Destination destination{.data = static_cast<std::uint8_t*>(into),
                                    .strides = {static_cast<std::int64_t>(view.data_type.size)}};
  const std::unique_ptr<zj_request, decltype(&zj_request_free)> read(
      new zj_request(zj::start_read(context, std::make_shared<const zj::View>(std::move(view)),
                                    destination, false)),
      zj_request_free);
  while (!read->wait(zj::kInterruptInterval.count())) zj::check_interrupt();
  read->request->result();
  return read->request;
}

zj::Shape resolve_rows(const zj::SparseMatrix& matrix, const int64_t* rows, size_t count) {
  return count == 0 ? zj::Shape() : matrix.resolve({&zj::required(rows, "rows"), count});
}

std::uint8_t* index_memory(void* given, std::size_t index_size, const char* name) {
  auto* const memory = &zj::required(static_cast<std::uint8_t*>(given), name);
  if (zj::address_of(memory).value % index_size != 0) {
    zj::fail(zj::ErrorCode::invalid_argument, "{} is not aligned to {} bytes", name, index_size);
  }
  return memory;
}

}  // namespace

zj_status zj_sparse_open(zj_context* context, const zj_node* const* groups, size_t count,
                         int32_t kind, size_t size, zj_sparse** matrix, zj_error* error) {
  return zj::produce(matrix, "matrix", error, [&] {
    zj::Context& reading = zj::required(context, "context").context;
    zj::check_choice(kind, ZJ_KIND_UINT4, "kind of data type");
    const auto read = std::bind_front(read_list, std::ref(reading));
    zj::GeneOrder genes(read);
    std::vector<zj::SparseArrays> members;
    for (std::size_t i = 0; i < count; ++i) {
      zj::check_interrupt();
      const zj_node& group = zj::required((&zj::required(groups, "groups"))[i], "a group");
      zj::View& values = members.emplace_back(zj::open_sparse_arrays(group.node)).values;
      if (size != 0) values = zj::astype(values, static_cast<zj::Kind>(kind), size);
      if (count > 1) genes.require_same(group.node, members.back().columns);
    }
    return new zj_sparse{std::make_shared<const zj::SparseMatrix>(
        std::move(members),
        [&](zj::View view, std::span<std::int64_t> into) { read(std::move(view), into.data()); })};
  });
}

void zj_sparse_free(zj_sparse* matrix) { delete matrix; }

zj_status zj_sparse_dense(const zj_sparse* matrix, zj_view** view, zj_error* error) {
  return zj::produce(view, "view", error, [&] {
    return zj::make_handle(zj::dense(zj::required(matrix, "matrix").matrix));
  });
}

zj_status zj_sparse_count_entries(const zj_sparse* matrix, const int64_t* rows, size_t count,
                                  int64_t* entries, zj_error* error) {
  return zj::produce(entries, "entries", error, [&] {
    const zj::SparseMatrix& whole = *zj::required(matrix, "matrix").matrix;
    return whole.count_entries(resolve_rows(whole, rows, count));
  });
}

zj_status zj_sparse_read_async(zj_context* context, const zj_sparse* matrix, const int64_t* rows,
                               size_t count, const zj_csr_destination* destination,
                               zj_request** request, zj_error* error) {
  return zj::produce(request, "request", error, [&] {
    zj::Context& reading = zj::required(context, "context").context;
    const auto& whole = zj::required(matrix, "matrix").matrix;
    const auto given = zj::versioned(destination, "destination");
    zj::Shape numbers = resolve_rows(*whole, rows, count);
    auto [values, indices] = whole->entries(numbers);
    const std::int64_t entries = values.shape[0];
    const std::size_t size = given.index_size;
    if (size != 8 && (size != 4 || std::max(entries, whole->columns()) > INT32_MAX)) {
      zj::fail(zj::ErrorCode::invalid_argument,
               "an index_size of {} does not suit {} columns and {} entries", size,
               whole->columns(), entries);
    }
    std::uint8_t* const indptr = index_memory(given.indptr, size, "indptr");
    // Without entries nothing goes to the other two, but a device checks the addresses.
    const zj::Destination place{
        .data = entries > 0 ? static_cast<std::uint8_t*>(given.data) : indptr,
        .strides = zj::strides_of(values, values.data_type.size, given.data, nullptr),
        .on_device = reading.is_on_device(values.data_type, given.device),
        .stream = given.stream,
        .compressed = std::make_shared<const zj::CompressedRows>(zj::CompressedRows{
            .matrix = whole,
            .rows = std::move(numbers),
            .stored_indices = std::move(indices),
            .indices = entries > 0 ? index_memory(given.indices, size, "indices") : indptr,
            .indptr = indptr,
            .index_size = static_cast<std::uint32_t>(size),
            .canonical = given.canonical})};
    return new zj_request(
        zj::start_read(reading, std::make_shared<const zj::View>(std::move(values)), place, false));
  });
}
