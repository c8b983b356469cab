#include "training/eigen.h"

#include "base/allocation_probe.h"
#include "base/memory.h"

#include <cblas.h>
#include <dlfcn.h>
#include <lapack.h>
#include <pthread.h>
#include <string.h>

/* The serial build shares one buffer among its callers, with no lock of its own. */
static pthread_mutex_t blas_lock = PTHREAD_MUTEX_INITIALIZER;

/* OpenBLAS maps a buffer of 128 MiB, and retries indefinitely if that fails. */
static bool check_blas_memory(senone_error *error)
{
    return sn_can_allocate((size_t)140 << 20) || sn_fail_memory(error);
}

/* The library is loaded on first use and never unloaded, so that other commands avoid its start-up
 * time and address space. The first check distinguishes low memory from a missing library. */
static void *load_blas_function(const char *name, senone_error *error)
{
    if (!check_blas_memory(error))
        return nullptr;
    void *library = dlopen(SN_OPENBLAS_FILE, RTLD_LAZY | RTLD_LOCAL);
    void *function = library ? dlsym(library, name) : nullptr;
    if (!function)
        sn_fail(error, SENONE_ERROR_IO,
                "training needs OpenBLAS (on Debian, install libopenblas0-serial): %s", dlerror());
    return function && check_blas_memory(error) ? function : nullptr;
}

#define LOAD_BLAS_FUNCTION(name, error)                                                            \
    (__extension__(typeof(name) *) load_blas_function(#name, error))

bool sn_compute_scatter_matrix(const float *rows, size_t row_count, size_t stride, uint32_t size,
                               float *scatter, senone_error *error)
{
    typeof(cblas_ssyrk) *const ssyrk = LOAD_BLAS_FUNCTION(cblas_ssyrk, error);
    if (!ssyrk)
        return false;
    pthread_mutex_lock(&blas_lock);
    ssyrk(CblasRowMajor, CblasLower, CblasTrans, (blasint)size, (blasint)row_count, 1, rows,
          (blasint)stride, 0, scatter, (blasint)size);
    pthread_mutex_unlock(&blas_lock);
    return true;
}

bool sn_compute_top_eigenvectors(float *matrix_a, float *matrix_b, uint32_t size,
                                 uint32_t vector_count, float *values, float *vectors,
                                 bool *is_solved, senone_error *error)
{
    const lapack_int problem_type = 1, n = (lapack_int)size,
                     first_index = n - (lapack_int)vector_count + 1, work_size = 72 * n;
    const float unused = 0;
    lapack_int found_count = 0, status = 0;
    SN_AUTO_ARENA sn_arena scratch = {};
    float *ascending_values = SN_NEW(&scratch, float, size),
          *work = SN_NEW(&scratch, float, work_size);
    float *columns = SN_NEW(&scratch, float, (size_t)size *size);
    lapack_int *indices = SN_NEW(&scratch, lapack_int, 6 * (size_t)size);
    typeof(ssygvx_) *const ssygvx = LOAD_BLAS_FUNCTION(ssygvx_, error);
    const bool ok = ssygvx && (!scratch.failed || sn_fail_memory(error));
    pthread_mutex_lock(&blas_lock);
    if (ok) /* a row-major lower triangle is a column-major upper triangle */
        ssygvx(&problem_type, "V", "I", "U", &n, matrix_a, &n, matrix_b, &n, &unused, &unused,
               &first_index, &n, &unused, &found_count, ascending_values, columns, &n, work,
               &work_size, indices, indices + 5 * (size_t)size, &status, 1, 1, 1);
    pthread_mutex_unlock(&blas_lock);
    *is_solved = ok && status == 0 && found_count == (lapack_int)vector_count;
    for (size_t i = 0; *is_solved && i < vector_count; i++) {
        values[i] = ascending_values[vector_count - 1 - i];
        memcpy(vectors + i * size, columns + (vector_count - 1 - i) * size, size * sizeof *vectors);
    }
    return ok;
}
