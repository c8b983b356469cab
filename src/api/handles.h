/* Definitions of the opaque public handles that several files use. */
#ifndef SN_API_HANDLES_H
#define SN_API_HANDLES_H

#include "model/search_resource.h"

#include <senone/model.h>

struct senone_model {
    sn_model model;
    sn_search_resource *search_resource; /* owned; selected by senone_model_options */
    char path[];
};

#endif
