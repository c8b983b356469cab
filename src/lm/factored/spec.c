#include "lm/factored/spec.h"

#define fail_spec(error, ...) sn_fail(error, SENONE_ERROR_ARGUMENT, __VA_ARGS__)

static char peek_character(const char **cursor)
{
    *cursor += strspn(*cursor, " \t\r\n,");
    return **cursor;
}

static bool parse_factor(sn_flm_spec *spec, const char **cursor, uint32_t *factor,
                         senone_error *error)
{
    const char letter = peek_character(cursor);
    if (letter < 'a' || letter > 'z')
        return fail_spec(error, "expected a factor's letter at \"%.20s\"", *cursor);
    ++*cursor;
    for (*factor = 0; *factor < spec->factor_count; ++*factor)
        if (spec->letters[*factor] == letter)
            return true;
    if (spec->factor_count == SN_MAX_FACTORS)
        return fail_spec(error, "factor %c exceeds the limit of %d factors", letter,
                         SN_MAX_FACTORS);
    spec->letters[spec->factor_count++] = letter;
    return true;
}

static bool parse_backoff_path(sn_flm_spec *spec, const char **cursor, sn_backoff_path backoff_path,
                               senone_error *error)
{
    while (!strchr("|;", peek_character(cursor))) { /* also matches the terminating NUL */
        sn_flm_parent parent;
        if (!parse_factor(spec, cursor, &parent.factor, error))
            return false;
        *cursor += **cursor == '-';
        if (**cursor < '1' || **cursor > '0' + SN_MAX_DISTANCE)
            return fail_spec(error, "%c needs a distance from 1 to %d",
                             spec->letters[parent.factor], SN_MAX_DISTANCE);
        parent.distance = (uint32_t)(*(*cursor)++ - '0');
        if (backoff_path.parent_count == SN_MAX_PARENTS)
            return fail_spec(error, "more than %d parents in a back-off path", SN_MAX_PARENTS);
        backoff_path.parents[backoff_path.parent_count++] = parent;
    }
    if (spec->path_count == SN_MAX_BACKOFF_PATHS)
        return fail_spec(error, "more than %d back-off paths", SN_MAX_BACKOFF_PATHS);
    spec->paths[spec->path_count++] = backoff_path;
    return true;
}

static bool parse_conditionals(sn_flm_spec *spec, const char *cursor, senone_error *error)
{
    sn_backoff_path backoff_path = {}; /* the members common to one conditional's paths */
    do {
        if (!parse_factor(spec, &cursor, &backoff_path.child, error))
            return false;
        for (uint32_t i = 0; i < backoff_path.parent_count; i++)
            if (backoff_path.parents[i].factor == backoff_path.child)
                return fail_spec(error, "%c is predicted twice", spec->letters[backoff_path.child]);
        if (peek_character(&cursor) != ':')
            return fail_spec(error, "expected \":\" after %c", spec->letters[backoff_path.child]);
        do {
            cursor++;
            if (!parse_backoff_path(spec, &cursor, backoff_path, error))
                return false;
        } while (*cursor == '|');
        backoff_path.parents[backoff_path.parent_count++] =
            (sn_flm_parent){.factor = backoff_path.child, .distance = 0};
        spec->conditional_count = ++backoff_path.conditional_index;
        cursor += *cursor == ';';
    } while (backoff_path.child != 0 && peek_character(&cursor));
    return (backoff_path.child == 0 && !peek_character(&cursor))
           || fail_spec(error, "the last conditional must predict w");
}

bool sn_flm_spec_parse(sn_flm_spec *spec, const char *text, senone_error *error)
{
    *spec = (sn_flm_spec){.letters = "w", .factor_count = 1};
    return parse_conditionals(spec, text, error)
           || sn_fail_with_location(error, "in the routes (such as \"c: c1 c2 | w1; w: w1\"): ");
}

uint32_t sn_flm_spec_get_history_length(const sn_flm_spec *spec)
{
    uint32_t history_length = 0;
    for (const sn_backoff_path *backoff_path = spec->paths;
         backoff_path < spec->paths + spec->path_count; backoff_path++)
        for (uint32_t i = 0; i < backoff_path->parent_count; i++)
            history_length = SN_MAX(history_length, backoff_path->parents[i].distance);
    return history_length;
}
