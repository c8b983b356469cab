/* Output files that appear atomically, by renaming a complete temporary file. */
#include "base/compression.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/output_stamp.h"
#include "base/path.h"
#include "base/temporary_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr uint32_t MAX_NAME_ATTEMPTS = 1000;

/* Output goes to an anonymous file if the file system supports one, so that even SIGKILL leaves no
 * partial file. Anonymous or not, the file has a temporary name when it is renamed to `path`. */
struct senone_output {
    FILE *stream;
    sn_compressor compressor; /* writes to `stream`, if the path names a compressed file */
    char path[PATH_MAX];
    char temporary_path[PATH_MAX + 48]; /* empty unless that file exists */
    char descriptor_path[32];           /* an anonymous file's link in /proc; otherwise empty */
};

static bool fail_to_write(const char *path, senone_error *error)
{
    if (errno == ENOMEM)
        return sn_fail_memory(error);
    return sn_fail(error, SENONE_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
}

static bool is_same_file(const struct stat *first_status, const struct stat *second_status)
{
    return first_status->st_dev == second_status->st_dev
           && first_status->st_ino == second_status->st_ino;
}

static int get_directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Links the anonymous file, or creates a new file, under an unused name in the output directory. */
static bool create_temporary_name(senone_output *output)
{
    for (uint32_t attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
        snprintf(output->temporary_path, sizeof output->temporary_path, "%.*ssenone-%d-%u.part",
                 get_directory_length(output->path), output->path, (int)getpid(), attempt);
        if (output->descriptor_path[0]
                ? linkat(AT_FDCWD, output->descriptor_path, AT_FDCWD, output->temporary_path,
                         AT_SYMLINK_FOLLOW)
                      == 0
                : (output->stream = fopen(output->temporary_path, "wbxe")) != nullptr)
            return true;
        if (errno != EEXIST)
            break;
    }
    output->temporary_path[0] = '\0';
    return false;
}

static bool open_anonymous_file(senone_output *output)
{
    char directory[PATH_MAX + 1];
    snprintf(directory, sizeof directory, "%.*s.", get_directory_length(output->path),
             output->path);
    const int descriptor = sn_open_anonymous_file(directory, 0666);
    if (descriptor < 0)
        return false;
    snprintf(output->descriptor_path, sizeof output->descriptor_path, "/proc/self/fd/%d",
             descriptor);
    if (access(output->descriptor_path, F_OK) == 0 && (output->stream = fdopen(descriptor, "wb")))
        return true;
    output->descriptor_path[0] = '\0';
    close(descriptor);
    return false;
}

static void open_temporary_file(senone_output *output, const struct stat *replaced_status)
{
    /* Preserve the permissions of the file being replaced. */
    if ((open_anonymous_file(output) || create_temporary_name(output)) && replaced_status)
        fchmod(fileno(output->stream), replaced_status->st_mode & 0777);
}

/* Returns the descriptor that `path` refers to, as /dev/stdout and /dev/fd/3 do, or -1. Replacing
 * or truncating that file would discard what the shell's redirection has written to it. */
static int find_redirected_descriptor(const char *path, const struct stat *status)
{
    char *end;
    const long number = strtol(sn_path_get_basename(path), &end, 10);
    const int descriptors[] = {!*end && number > 0 && number <= INT_MAX ? (int)number : -1,
                               STDOUT_FILENO, STDERR_FILENO};
    for (size_t i = 0; i < SN_COUNT(descriptors); i++) {
        struct stat descriptor_status;
        if (descriptors[i] >= 0 && fstat(descriptors[i], &descriptor_status) == 0
            && is_same_file(&descriptor_status, status)
            && (fcntl(descriptors[i], F_GETFL) & O_ACCMODE) != O_RDONLY)
            return descriptors[i];
    }
    return -1;
}

static FILE *open_duplicate_stream(int descriptor)
{
    if (descriptor == STDOUT_FILENO)
        return stdout;
    const int duplicate = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = duplicate < 0 ? nullptr : fdopen(duplicate, "wb");
    if (!stream && duplicate >= 0)
        close(duplicate);
    return stream;
}

senone_output *senone_output_open(const char *path, senone_error *error)
{
    senone_output *output = calloc(1, sizeof *output);
    if (!output) {
        sn_fail_memory(error);
        return nullptr;
    }
    if (!path || strcmp(path, "-") == 0) {
        snprintf(output->path, sizeof output->path, "standard output");
        output->stream = stdout;
        return output;
    }
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    const bool is_new = !exists && errno == ENOENT && path[0];
    if (!exists || !realpath(path, output->path)) /* replace a symlink's target, not the symlink */
        snprintf(output->path, sizeof output->path, "%s", path);
    const int descriptor = exists ? find_redirected_descriptor(path, &status) : -1;
    if (descriptor >= 0)
        output->stream = open_duplicate_stream(descriptor);
    else if (exists && !S_ISREG(status.st_mode))
        output->stream = fopen(path, "wbe");
    else if (is_new || access(path, W_OK) == 0)
        open_temporary_file(output, exists ? &status : nullptr);
    const sn_compression compression = sn_get_path_compression(path);
    if (output->stream
        && (compression == SN_COMPRESSION_NONE
            || sn_compressor_open(&output->compressor, compression, output->stream)))
        return output;
    fail_to_write(path, error);
    senone_output_discard(output);
    return nullptr;
}

FILE *senone_output_stream(senone_output *output)
{
    return output->compressor.stream ? output->compressor.stream : output->stream;
}

bool senone_output_commit(senone_output *output, senone_error *error)
{
    bool ok = (!output->compressor.stream || sn_compressor_finish(&output->compressor))
              && fflush(output->stream) == 0 && !ferror(output->stream);
    if (ok && (output->temporary_path[0] || output->descriptor_path[0])) {
        ok = fsync(fileno(output->stream)) == 0;
        if (ok) /* NFS updates the modification time during fsync */
            sn_stamp_output(fileno(output->stream));
        ok = ok && (output->temporary_path[0] || create_temporary_name(output))
             && rename(output->temporary_path, output->path) == 0;
        if (ok)
            output->temporary_path[0] = '\0';
    }
    if (!ok)
        fail_to_write(output->path, error);
    senone_output_discard(output);
    return ok;
}

void senone_output_discard(senone_output *output)
{
    if (!output)
        return;
    sn_compressor_close(&output->compressor);
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->temporary_path[0])
        unlink(output->temporary_path);
    free(output);
}

bool senone_output_is_unmodified(const char *path)
{
    return sn_is_unmodified_output(path);
}

bool senone_output_differs(const char *output_path, const char *input_path, senone_error *error)
{
    struct stat output_status, input_status;
    if (!output_path || !input_path || stat(output_path, &output_status) != 0
        || !S_ISREG(output_status.st_mode)
        || (strcmp(input_path, "-") == 0 ? fstat(STDIN_FILENO, &input_status)
                                         : stat(input_path, &input_status))
               != 0
        || !is_same_file(&output_status, &input_status))
        return true;
    return sn_fail(error, SENONE_ERROR_ARGUMENT,
                   "%s is both an input and the output; choose a different output path",
                   output_path);
}
