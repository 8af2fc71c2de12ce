/* Matrices that are stored as compressed sparse rows (CSR), in anndata's encoding. */
#ifndef ZARRJET_SPARSE_H
#define ZARRJET_SPARSE_H

#include <zarrjet/request.h>

typedef struct zj_sparse zj_sparse;

/* Opens the matrices in `count` groups as one, each below the one before. They must have equally
 * many columns, and the same genes in the same order where anndata's "var" names them. It reads and
 * checks every "indptr", and keeps 8 bytes for each row. The values are converted to the zj_kind
 * `kind` of `size` bytes, as by zj_view_astype. A size of 0 stands for the stored type, which all
 * must then share. zj_set_interrupt_check applies. */
ZJ_API zj_status zj_sparse_open(zj_context* context, const zj_node* const* groups, size_t count,
                                int32_t kind, size_t size, zj_sparse** matrix, zj_error* error);
ZJ_API void zj_sparse_free(zj_sparse* matrix);

/* The whole matrix as a dense view, which gives its shape and data type too. Select rows from it:
 * only their entries are read. Entries of one row and column are added up. A column index outside
 * the matrix, in a row that is read, is ZJ_ERROR_CORRUPT_CHUNK. */
ZJ_API zj_status zj_sparse_dense(const zj_sparse* matrix, zj_view** view, zj_error* error);

/* How many entries the `count` rows have. Rows may repeat and come in any order, and negative ones
 * count from the end. */
ZJ_API zj_status zj_sparse_count_entries(const zj_sparse* matrix, const int64_t* rows, size_t count,
                                         int64_t* entries, zj_error* error);

/* The three arrays of a CSR matrix. The first two may be NULL if there are no entries. */
typedef struct zj_csr_destination {
  size_t struct_size;
  void* data;        /* a value of the matrix's type for each entry */
  void* indices;     /* an index for each entry, aligned to its size */
  void* indptr;      /* likewise, one more than there are rows */
  size_t index_size; /* 4 for int32, if that holds the columns and the entries; or 8 for int64 */
  int32_t device;    /* of all three, as in zj_destination */
  void* stream;      /* as in zj_destination */
  /* NULL, or host memory that learns whether the indices of every row strictly ascend. */
  int32_t* canonical;
} zj_csr_destination;

/* As zj_read_async, for rows that stay compressed. Their entries come as they are stored, with the
 * column indices checked as above. */
ZJ_API zj_status zj_sparse_read_async(zj_context* context, const zj_sparse* matrix,
                                      const int64_t* rows, size_t count,
                                      const zj_csr_destination* destination, zj_request** request,
                                      zj_error* error);

#endif /* ZARRJET_SPARSE_H */
