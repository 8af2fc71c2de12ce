/* Stores that the caller implements, and credentials for remote ones. */
#ifndef ZARRJET_STORE_H
#define ZARRJET_STORE_H

#include <zarrjet/base.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __cplusplus
}
#endif

#endif /* ZARRJET_STORE_H */
