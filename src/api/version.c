#include <senone/common.h>

const char *senone_version(void)
{
    return SENONE_VERSION;
}
