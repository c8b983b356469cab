#include "corpus/path_resolution.h"
#include "formats/fields.h"

#include <limits.h>
#include <sys/stat.h>
#include <unicode/unorm2.h>
#include <unicode/ustring.h>

const char *sn_path_get_directory(sn_corpus_reader *reader, const char *path)
{
    return sn_corpus_reader_format_string(reader, "%.*s", (int)(sn_path_get_basename(path) - path),
                                          path);
}

const char *sn_path_replace_extension(sn_corpus_reader *reader, const char *path,
                                      const char *extension)
{
    return sn_corpus_reader_format_string(
        reader, "%.*s%s", (int)(sn_path_get_extension(path) - path), path, extension);
}

const char *sn_path_make_absolute(sn_corpus_reader *reader, const char *path)
{
    const sn_span sources[] = {sn_span_from_string(path[0] == '/' ? "" : reader->working_directory),
                               sn_span_from_string(path)};
    char *absolute_path = SN_NEW(&reader->scratch, char, sources[0].length + sources[1].length + 3);
    if (!absolute_path)
        return "";
    size_t length = 0;
    for (size_t i = 0; i < SN_COUNT(sources); i++)
        for (sn_span remaining = sources[i], component;
             sn_consume_until(&remaining, '/', &component);) {
            if (sn_span_equals(component, "..")) {
                while (length > 0 && absolute_path[--length] != '/')
                    continue;
            } else if (component.length > 0 && !sn_span_equals(component, ".")) {
                absolute_path[length++] = '/';
                memcpy(absolute_path + length, component.text, component.length);
                length += component.length;
            }
        }
    absolute_path[length] = '\0';
    return length ? absolute_path : "/";
}

static bool has_file_with_extension(char path[PATH_MAX], const char *stem, const char *extension)
{
    return snprintf(path, PATH_MAX, "%s%s", stem, extension) < PATH_MAX && sn_path_is_file(path);
}

const char *sn_path_find_audio(sn_corpus_reader *reader, const char *stem)
{
    char path[PATH_MAX];
    for (size_t i = 0; sn_get_audio_extension(i); i++)
        if (has_file_with_extension(path, stem, sn_get_audio_extension(i)))
            return sn_corpus_reader_format_string(reader, "%s", path);
    return nullptr;
}

static bool is_directory(const char *directory, const char *search_directory)
{
    char path[PATH_MAX];
    struct stat status;
    return snprintf(path, sizeof path, "%s%s.", directory, search_directory) < PATH_MAX
           && stat(path, &status) == 0;
}

static const char *find_existing_audio(sn_corpus_reader *reader, const char *path)
{
    if (sn_path_is_file(path))
        return path;
    return sn_path_is_audio(path) ? nullptr : sn_path_find_audio(reader, path);
}

/* Returns the path of the audio file `name`, or nullptr if it is not found. */
static const char *search_audio(sn_corpus_reader *reader, const char *directory,
                                const char *const *search_directories, const char *name)
{
    const char *found_path = nullptr;
    for (; name[0] != '/' && *search_directories && !found_path; search_directories++)
        if (is_directory(directory, *search_directories))
            found_path = find_existing_audio(
                reader, sn_corpus_reader_format_string(reader, "%s%s%s", directory,
                                                       *search_directories, name));
    return found_path ? found_path : find_existing_audio(reader, name);
}

/* Returns `name` in the Unicode normalization `mode`, or nullptr if that is `name` itself. */
static const char *normalize_file_name(sn_corpus_reader *reader, const char *name,
                                       UNormalization2Mode mode)
{
    UChar utf16_name[PATH_MAX], normalized_name[PATH_MAX];
    char path[PATH_MAX];
    UErrorCode status = U_ZERO_ERROR;
    int32_t length = 0;
    u_strFromUTF8(utf16_name, PATH_MAX, &length, name, -1, &status);
    length = unorm2_normalize(unorm2_getInstance(nullptr, "nfc", mode, &status), utf16_name, length,
                              normalized_name, PATH_MAX, &status);
    u_strToUTF8(path, PATH_MAX - 1, &length, normalized_name, length, &status);
    return U_SUCCESS(status) && !sn_span_equals((sn_span){path, (size_t)length}, name)
               ? sn_corpus_reader_format_string(reader, "%.*s", (int)length, path)
               : nullptr;
}

const char *sn_path_resolve_audio(sn_corpus_reader *reader, const char *directory,
                                  const char *const *search_directories, sn_span name)
{
    /* macOS stores file names in NFD, whereas typed text is usually NFC. */
    static const UNormalization2Mode normalization_modes[] = {UNORM2_DECOMPOSE, UNORM2_COMPOSE};
    char *relative_path = sn_arena_copy_string(&reader->scratch, name.text, name.length);
    if (!relative_path)
        return "";
    for (char *separator = relative_path; (separator = strchr(separator, '\\'));
         separator++) /* Windows path separators */
        *separator = '/';
    const char *found_path = search_audio(reader, directory, search_directories, relative_path);
    for (size_t i = 0; i < SN_COUNT(normalization_modes) && !found_path; i++) {
        const char *normalized_name =
            normalize_file_name(reader, relative_path, normalization_modes[i]);
        found_path = normalized_name
                         ? search_audio(reader, directory, search_directories, normalized_name)
                         : nullptr;
    }
    for (; relative_path[0] != '/' && *search_directories && !found_path; search_directories++)
        if (is_directory(directory, *search_directories))
            found_path = sn_corpus_reader_format_string(reader, "%s%s%s", directory,
                                                        *search_directories, relative_path);
    found_path = found_path ? found_path : relative_path;
    return strcmp(found_path, "-") == 0 ? "./-"
                                        : found_path; /* in a manifest, "-" is not standard input */
}
