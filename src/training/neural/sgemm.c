#include "training/neural/sgemm.h"

#include "base/allocation_probe.h"
#include "base/parallel.h"

#include <dlfcn.h>

/* The serial build is not reentrant, so this is the threaded one, limited to the calling thread.
 * Each product is then computed the same way at any thread count. OpenBLAS maps a buffer for each
 * of its workers and callers, and spins forever if it cannot. */
bool sn_blas_open(sn_blas *blas, uint32_t thread_count, senone_error *error)
{
    constexpr size_t buffer_bytes = (size_t)140 << 20;
    const uint32_t buffer_count = thread_count + sn_resolve_thread_count(0);
    if (!sn_can_allocate(buffer_count * buffer_bytes))
        return sn_fail(error, SENONE_ERROR_MEMORY,
                       "OpenBLAS needs %zu MB of address space; raise the limit (ulimit -v)",
                       buffer_count * buffer_bytes >> 20);
    void *library = dlopen(SN_THREADED_OPENBLAS_FILE, RTLD_LAZY | RTLD_LOCAL);
    void *set_thread_count = library ? dlsym(library, "openblas_set_num_threads") : nullptr;
    void *sgemm = set_thread_count ? dlsym(library, "cblas_sgemm") : nullptr;
    if (!sgemm)
        return sn_fail(error, SENONE_ERROR_IO,
                       "a network needs OpenBLAS (on Debian, install libopenblas0-pthread): %s",
                       dlerror());
    (__extension__(typeof(openblas_set_num_threads) *) set_thread_count)(1);
    blas->sgemm = __extension__(typeof(cblas_sgemm) *) sgemm;
    return true;
}
