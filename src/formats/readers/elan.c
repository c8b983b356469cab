/* ELAN's EAF format. An annotation is timed by two time slots, or references a parent
 * annotation. */
#include "formats/readers/tiers.h"

#include "base/symbol_table.h"

#include <expat.h>
#include <limits.h>

constexpr int MAX_REFERENCE_DEPTH = 32;

typedef struct {
    double start, end; /* a time slot has only `start`; NaN if untimed */
    uint32_t parent;
} xml_element;

typedef struct {
    sn_transcript_parser *parser;
    sn_annotation *annotation;
    XML_Parser xml;
    sn_symbol_table ids;            /* of time slots and annotations; unique in an XML file */
    SN_ARRAY(xml_element) elements; /* indexed as `ids` */
    sn_indices interval_elements;   /* element index of each interval */
    sn_chars value;
    double units_per_second;
    bool has_root;
    bool has_header_error; /* the parser's error is set */
    bool is_in_value;
} elan_parser;

static const char *get_attribute(const XML_Char **attributes, const char *name)
{
    for (; attributes[0]; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return "";
}

static sn_span copy_attribute(elan_parser *elan, const XML_Char **attributes, const char *name)
{
    return sn_parser_copy_text(elan->parser, sn_span_from_string(get_attribute(attributes, name)));
}

/* Returns the index of the element whose id is the attribute `name`, creating it on first use, or
 * SN_NONE on allocation failure. */
static uint32_t intern_element(elan_parser *elan, const XML_Char **attributes, const char *name)
{
    const char *id = get_attribute(attributes, name);
    const uint32_t element = sn_symbol_table_add(&elan->ids, id, strlen(id));
    return sn_parser_check_allocation(
               elan->parser,
               element != SN_NONE
                   && (element < elan->elements.count
                       || SN_PUSH(elan->elements,
                                  (xml_element){.start = NAN, .end = NAN, .parent = SN_NONE})))
               ? element
               : SN_NONE;
}

static void add_time_slot(elan_parser *elan, const XML_Char **attributes)
{
    const uint32_t slot = intern_element(elan, attributes, "TIME_SLOT_ID");
    double time;
    if (slot != SN_NONE
        && sn_parse_timestamp(sn_span_from_string(get_attribute(attributes, "TIME_VALUE")), &time))
        elan->elements.items[slot].start = time / elan->units_per_second;
}

static void add_annotation(elan_parser *elan, const XML_Char **attributes, bool is_timed)
{
    sn_annotation *annotation = elan->annotation;
    const uint32_t element_index = intern_element(elan, attributes, "ANNOTATION_ID");
    const uint32_t first_reference =
        intern_element(elan, attributes, is_timed ? "TIME_SLOT_REF1" : "ANNOTATION_REF");
    const uint32_t second_reference =
        is_timed ? intern_element(elan, attributes, "TIME_SLOT_REF2") : first_reference;
    if (element_index == SN_NONE || first_reference == SN_NONE || second_reference == SN_NONE
        || annotation->tiers.count == 0)
        return;
    xml_element *elements = elan->elements.items;
    elements[element_index] =
        is_timed ? (xml_element){.start = elements[first_reference].start,
                                 .end = elements[second_reference].start,
                                 .parent = SN_NONE}
                 : (xml_element){.start = NAN, .end = NAN, .parent = first_reference};
    const sn_interval interval = {.tier_index = (uint32_t)annotation->tiers.count - 1,
                                  .text = sn_span_from_string(""),
                                  .line_number = XML_GetCurrentLineNumber(elan->xml)};
    sn_parser_check_allocation(elan->parser, SN_PUSH(elan->interval_elements, element_index)
                                                 && SN_PUSH(annotation->intervals, interval));
}

/* Converts `url`, such as file:///C:/field%20work/a.wav, to a media path. */
static void add_media(elan_parser *elan, const char *url, double time_origin)
{
    url += strncmp(url, "file://", 7) == 0 ? 7 : strncmp(url, "file:", 5) == 0 ? 5 : 0;
    char *path = SN_NEW(&elan->parser->transcript->arena, char, strlen(url) + 1);
    for (char *output = path; output && *url; output++) {
        const bool is_escaped = url[0] == '%' && strspn(url + 1, "0123456789abcdefABCDEF") >= 2;
        *output = (char)(is_escaped ? strtol((char[]){url[1], url[2], '\0'}, nullptr, 16) : *url);
        url += is_escaped ? 3 : 1;
    }
    if (path && path[0])
        sn_parser_check_allocation(elan->parser, SN_PUSH(elan->parser->transcript->media,
                                                         (sn_media_reference){path, time_origin}));
}

static void reject_value(elan_parser *elan, const char *name, const char *value,
                         const char *expected)
{
    sn_fail(elan->parser->error, SENONE_ERROR_FORMAT, "%s:%zu: %s is \"%.80s\"; expected %s",
            elan->parser->path, (size_t)XML_GetCurrentLineNumber(elan->xml), name, value, expected);
    elan->has_header_error = true;
    XML_StopParser(elan->xml, XML_FALSE);
}

static void read_time_units(elan_parser *elan, const XML_Char **attributes)
{
    const char *units = get_attribute(attributes, "TIME_UNITS");
    if (strcmp(units, "PAL-frames") == 0)
        elan->units_per_second = 25;
    else if (strcmp(units, "NTSC-frames") == 0)
        elan->units_per_second = 30000.0 / 1001;
    else if (units[0] && strcmp(units, "milliseconds") != 0)
        reject_value(elan, "TIME_UNITS", units, "milliseconds, PAL-frames or NTSC-frames");
}

static void read_media_descriptor(elan_parser *elan, const XML_Char **attributes)
{
    const char *origin_text = get_attribute(attributes, "TIME_ORIGIN");
    double origin = 0;
    if (origin_text[0]
        && !(sn_parse_number(sn_span_from_string(origin_text), &origin) && fabs(origin) < 1e9)) {
        reject_value(elan, "TIME_ORIGIN", origin_text, "a number of time units");
        return;
    }
    origin /= elan->units_per_second;
    add_media(elan, get_attribute(attributes, "RELATIVE_MEDIA_URL"), origin);
    add_media(elan, get_attribute(attributes, "MEDIA_URL"), origin);
}

static void open_element(void *context, const XML_Char *name, const XML_Char **attributes)
{
    elan_parser *elan = context;
    if (elan->parser->transcript->arena.failed)
        return;
    if (!elan->has_root && strcmp(name, "ANNOTATION_DOCUMENT") != 0)
        reject_value(elan, "the root element", name,
                     "ELAN's ANNOTATION_DOCUMENT; export other XML as plain text or SRT");
    elan->has_root = true;
    elan->is_in_value = strcmp(name, "ANNOTATION_VALUE") == 0;
    elan->value.count = 0;
    if (strcmp(name, "TIME_SLOT") == 0) {
        add_time_slot(elan, attributes);
    } else if (strcmp(name, "ALIGNABLE_ANNOTATION") == 0 || strcmp(name, "REF_ANNOTATION") == 0) {
        add_annotation(elan, attributes, name[0] == 'A');
    } else if (strcmp(name, "MEDIA_DESCRIPTOR") == 0) {
        read_media_descriptor(elan, attributes);
    } else if (strcmp(name, "HEADER") == 0) {
        read_time_units(elan, attributes);
    } else if (strcmp(name, "TIER") == 0) {
        const sn_tier tier = {.name = copy_attribute(elan, attributes, "TIER_ID"),
                              .participant = copy_attribute(elan, attributes, "PARTICIPANT"),
                              .is_dependent = get_attribute(attributes, "PARENT_REF")[0] != '\0'};
        sn_parser_check_allocation(elan->parser, SN_PUSH(elan->annotation->tiers, tier));
    }
}

static void add_characters(void *context, const XML_Char *text, int length)
{
    elan_parser *elan = context;
    if (elan->is_in_value)
        sn_parser_check_allocation(elan->parser,
                                   sn_chars_append(&elan->value, text, (size_t)length));
}

static void close_element(void *context, const XML_Char *name)
{
    (void)name;
    elan_parser *elan = context;
    sn_annotation *annotation = elan->annotation;
    if (elan->is_in_value && elan->value.count > 0 && annotation->intervals.count > 0)
        annotation->intervals.items[annotation->intervals.count - 1].text =
            sn_parser_flush_text(elan->parser, &elan->value);
    elan->is_in_value = false;
}

/* ELAN declares no entities, and entity expansion can consume unbounded memory. */
static void reject_doctype(void *context, const XML_Char *name, const XML_Char *system_id,
                           const XML_Char *public_id, int has_subset)
{
    (void)name, (void)system_id, (void)public_id;
    if (has_subset)
        XML_StopParser(((elan_parser *)context)->xml, XML_FALSE);
}

static void inherit_times(elan_parser *elan)
{
    for (size_t i = 0; i < elan->annotation->intervals.count; i++) {
        const xml_element *timed_element = &elan->elements.items[elan->interval_elements.items[i]];
        for (size_t depth = 0; timed_element->parent != SN_NONE && depth < MAX_REFERENCE_DEPTH;
             depth++)
            timed_element = &elan->elements.items[timed_element->parent];
        elan->annotation->intervals.items[i].start = timed_element->start;
        elan->annotation->intervals.items[i].end = timed_element->end;
    }
}

static bool parse_xml(elan_parser *elan, sn_span text)
{
    const sn_transcript_parser *parser = elan->parser;
    XML_SetUserData(elan->xml, elan);
    XML_SetElementHandler(elan->xml, open_element, close_element);
    XML_SetCharacterDataHandler(elan->xml, add_characters);
    XML_SetStartDoctypeDeclHandler(elan->xml, reject_doctype);
    const enum XML_Status status =
        XML_Parse(elan->xml, text.text, (int)SN_MIN(text.length, (size_t)INT_MAX), XML_TRUE);
    const enum XML_Error error_code = XML_GetErrorCode(elan->xml);
    if (error_code == XML_ERROR_NO_MEMORY || parser->transcript->arena.failed)
        return sn_fail_memory(parser->error);
    if (elan->has_header_error)
        return false;
    return status == XML_STATUS_OK
           || sn_fail(parser->error, SENONE_ERROR_FORMAT,
                      "%s:%zu: this is not an ELAN file (%s); save it again from ELAN",
                      parser->path, (size_t)XML_GetCurrentLineNumber(elan->xml),
                      error_code == XML_ERROR_ABORTED ? "it has a DTD"
                                                      : XML_ErrorString(error_code));
}

bool sn_elan_parse(sn_transcript_parser *parser, sn_span text)
{
    sn_annotation annotation = {};
    elan_parser elan = {.parser = parser,
                        .annotation = &annotation,
                        .xml = XML_ParserCreate("UTF-8"),
                        .units_per_second = 1000};
    if (!elan.xml)
        return sn_fail_memory(parser->error);
    bool ok = parse_xml(&elan, text);
    if (ok && elan.interval_elements.count > 0)
        inherit_times(&elan);
    ok = ok && sn_add_transcript_tiers(parser, &annotation);
    XML_ParserFree(elan.xml);
    sn_symbol_table_free(&elan.ids);
    SN_FREE_ARRAYS(&elan.elements, &elan.interval_elements, &elan.value, &annotation.tiers,
                   &annotation.intervals);
    return ok;
}
