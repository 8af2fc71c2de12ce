/* Files that are read into, and written from, GPU memory. */
#ifndef ZARRJET_CUFILE_H
#define ZARRJET_CUFILE_H

#include <zarrjet/base.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __cplusplus
}
#endif

#endif /* ZARRJET_CUFILE_H */
