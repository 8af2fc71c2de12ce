/* The values of a store as plain bytes, for the files that lie beside its arrays. These calls
 * block. A key is a path such as "OME/METADATA.ome.xml". */
#ifndef ZARRJET_KEYS_H
#define ZARRJET_KEYS_H

#include <zarrjet/node.h>

typedef struct zj_keys zj_keys;

/* The keys below `path`, which is as for zj_open but need not be a node's. `options` may be NULL.
 */
ZJ_API zj_status zj_keys_open(const char* path, const zj_open_options* options, zj_keys** keys,
                              zj_error* error);
ZJ_API void zj_keys_free(zj_keys* keys);

/* Calls `visit` with each key, in any order. It is ZJ_ERROR_UNSUPPORTED where the store cannot list
 * them, or a server denies that. */
ZJ_API zj_status zj_keys_list(const zj_keys* keys, void (*visit)(const char* key, void* user),
                              void* user, zj_error* error);
/* Calls `visit` once, with a value of at most 256 MiB. An absent key is ZJ_ERROR_NOT_FOUND, and so
 * is one that a server denies, which is how some answer for an absent one. */
ZJ_API zj_status zj_keys_read(const zj_keys* keys, const char* key,
                              void (*visit)(const void* data, size_t size, void* user), void* user,
                              zj_error* error);
/* Atomically gives `key` in `target` the value that it has in `source`, of any size. */
ZJ_API zj_status zj_keys_copy(const zj_keys* source, const zj_keys* target, const char* key,
                              zj_error* error);
/* An absent key is no error. */
ZJ_API zj_status zj_keys_erase(const zj_keys* keys, const char* key, zj_error* error);

typedef struct zj_lock zj_lock;

/* Waits for the lock that creating a node at the keys' path takes too, and holds it until it is
 * freed. It holds up only those who want it too, even on this thread. If it is lost in a bucket,
 * changes through `keys` fail. A directory or a prefix in a bucket that is not there is
 * ZJ_ERROR_NOT_FOUND. zj_set_interrupt_check applies. */
ZJ_API zj_status zj_keys_lock(const zj_keys* keys, zj_lock** lock, zj_error* error);
ZJ_API void zj_lock_free(zj_lock* lock);

#endif /* ZARRJET_KEYS_H */
