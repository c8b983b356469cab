/* Each rule replaces a substring. Most require a listed stem before it or a listed ending after it,
 * so that they never merge two different words, such as "four" and "for". */
#include "scoring/english/spelling.h"

#include "scoring/english/word_list.h"

typedef struct {
    const char *british, *american;
    const char *stems;   /* the text before, after an optional prefix; nullptr for any */
    const char *endings; /* the text after; nullptr for any */
    const char *excluded_stems;
    size_t min_stem_length;
} spelling_rule;

/* In a list of stems or endings, "-" is the empty string. */
static const char PREFIXES[] =
    "be bi centi counter de dis em en epi fore kilo lack micro milli mis multi "
    "nano non out over pre psycho re semi sub tri un under water";
static const char VERB_ENDINGS[] = "e es ed ing er ers able ably ingly ance ant ation ations "
                                   "ational ationally ement";
static const char RE_STEMS[] = "amphitheat calib cent fib goit lit lust meag met mit nit och "
                               "reconnoit sab scept sepulch somb spect theat";

static const spelling_rule RULES[] = {
    {"our", "or",
     .stems = "arb ard arm behavi cand clam col demean endeav fav ferv flav glam harb hon hum lab "
              "misdemean neighb od parl ranc rig rum sav savi splend succ tum val vap vig"},
    {"is", "iz", .endings = VERB_ENDINGS, .min_stem_length = 3,
     .excluded_stems = "adv advert anticlockw appra appr bra bru chast chem circumc clockw compr "
                       "comprom conc cru dem desp dev disgu enterpr exc exerc expert franch impr "
                       "improv inc likew lengthw malai mala merchand otherw parad porpo pra prec "
                       "prem prom repr rev sunr superv surm surpr telev torto treat turquo upr"},
    {"lys", "lyz", .stems = "ana cata dia electro hydro para breatha", .endings = VERB_ENDINGS},
    {"re", "er", .stems = RE_STEMS, .endings = "- s ly board glass fold piece pieces"},
    {"red", "ered", .stems = RE_STEMS, .endings = "-"},
    {"ring", "ering", .stems = RE_STEMS, .endings = "-"},
    {"ence", "ense", .stems = "def lic off pret", .endings = "- s d less"},
    {"ll", "l",
     .stems = "barre beve cance channe chise counci counse crue dia disheve drive due ename equa "
              "fue funne grave grove initia jewe kenne labe leve libe marsha marve mode pane "
              "parce peda penci pumme quarre rave reve riva shove shrive signa snorke spira "
              "stenci swive tasse tota towe trave tunne woo yode",
     .endings = "ed ing ings er ers or ors est ous ously en ist ists"},
    {"l", "ll", .stems = "appa disti enro enthra fulfi insta insti", .endings = "- s ment ments"},
    {"lful", "llful", .stems = "ski wi"},
    {"ogue", "og", .stems = "anal catal dial epil homol monol prol travel", .endings = "- s"},
    {"ogu", "og", .stems = "catal", .endings = "ed ing"},
    {"gement", "gment", .stems = "abrid acknowled jud lod"},
    {"mme", "m", .stems = "gra progra", .endings = "- s"},
    {"ss", "s", .stems = "bia focu", .endings = "ed es ing"},
    {"aem", "em", .stems = "an h isch leuk septic tox"},
    {"ae", "e", .stems = "an arch c chim encyclop f gyn hy medi orthop p pal prim",
     .endings = "an cal ces cology cologist cological dia dias dic dics diatric diatrics "
                "diatrician diatricians dophile dophiles dophilia na nas ology ological ologist "
                "ologists ontology ontologist olithic ra sarean sium sthesia sthetic sthetics "
                "sthetist sthetists sthetize sthetized val"},
    {"oe", "e", .stems = "- diarrh f gonorrh hom",
     .endings = "a al dema sophagus strogen tal tus tuses opathy opathic"},
    {"aeroplane", "airplane", .stems = "-"},
    {"ageing", "aging", .stems = "-"},
    {"aluminium", "aluminum", .stems = "-"},
    {"annexe", "annex", .stems = "-", .endings = "-"},
    {"artefact", "artifact", .stems = "-"},
    {"axe", "ax", .stems = "-", .endings = "-"},
    {"behove", "behoove", .stems = "-"},
    {"carburettor", "carburetor", .stems = "-"},
    {"cheque", "check", .stems = "- pay", .endings = "- s book books"},
    {"chequer", "checker", .stems = "-"},
    {"chilli", "chili", .stems = "-", .endings = "- es"},
    {"connexion", "connection", .stems = "-"},
    {"cos", "coz", .stems = "-", .endings = "y ier iest ily iness"},
    {"cypher", "cipher", .stems = "-"},
    {"disc", "disk", .stems = "-", .endings = "- s"},
    {"doughnut", "donut", .stems = "-"},
    {"draught", "draft", .stems = "-"},
    {"enquir", "inquir", .stems = "-"},
    {"gaol", "jail", .stems = "-"},
    {"grey", "gray", .stems = "-", .endings = "- s ed er est ing ish ness"},
    {"jewellery", "jewelry", .stems = "-"},
    {"kerb", "curb", .stems = "-", .endings = "- s side stone stones"},
    {"learnt", "learned", .stems = "-"},
    {"likeable", "likable", .stems = "-"},
    {"liquorice", "licorice", .stems = "-"},
    {"manoeuvre", "maneuver", .stems = "-", .endings = "- s"},
    {"manoeuvr", "maneuver", .stems = "-"},
    {"mollusc", "mollusk", .stems = "-"},
    {"mould", "mold", .stems = "- s", .endings = "- s y ed ing ings er ers ered ering"},
    {"moult", "molt", .stems = "-", .endings = "- s ed ing"},
    {"moustache", "mustache", .stems = "-"},
    {"omelette", "omelet", .stems = "-"},
    {"plough", "plow", .stems = "- snow"},
    {"practiz", "practic", .stems = "-"}, /* "practis" after the rule for -ise */
    {"pyjama", "pajama", .stems = "-"},
    {"sceptic", "skeptic", .stems = "-"},
    {"sizeable", "sizable", .stems = "-"},
    {"speciality", "specialty", .stems = "-"},
    {"specialities", "specialties", .stems = "-"},
    {"spelt", "spelled", .stems = "-"},
    {"storeys", "stories", .stems = "-"},
    {"storey", "story", .stems = "-", .endings = "-"},
    {"sulph", "sulf", .stems = "- bi di"},
    {"tonne", "ton", .stems = "-", .endings = "- s"},
    {"tranquilli", "tranquili", .stems = "-"},
    {"tyre", "tire", .stems = "-", .endings = "- s"},
    {"whisky", "whiskey", .stems = "-", .endings = "-"},
    {"yoghurt", "yogurt", .stems = "-"},
};

constexpr size_t MAX_WORD_LENGTH = 40; /* longer words are copied unchanged */
constexpr size_t MAX_GROWTH_PER_RULE = 2;

static bool has_affix(const char *list, sn_span affix)
{
    return sn_is_in_word_list(list, affix.length ? affix : sn_span_from_string("-"));
}

static bool has_stem(const char *list, sn_span stem)
{
    for (size_t i = 2; i <= stem.length; i++)
        if (sn_is_in_word_list(PREFIXES, sn_span_slice(stem, 0, i))
            && has_affix(list, sn_span_slice(stem, i, stem.length)))
            return true;
    return has_affix(list, stem);
}

static bool is_rule_applicable(const spelling_rule *rule, sn_span stem, sn_span ending)
{
    return stem.length >= rule->min_stem_length
           && (!rule->endings || has_affix(rule->endings, ending))
           && (!rule->stems || has_stem(rule->stems, stem))
           && (!rule->excluded_stems || !has_stem(rule->excluded_stems, stem));
}

/* Applies `rule` to its first applicable match in the null-terminated `word`. */
static void apply_rule(const spelling_rule *rule, char *word)
{
    for (char *match = word; (match = strstr(match, rule->british)); match++) {
        const sn_span ending = sn_span_from_string(match + strlen(rule->british));
        if (!is_rule_applicable(rule, (sn_span){word, (size_t)(match - word)}, ending))
            continue;
        const size_t length = strlen(rule->american);
        assert(length <= strlen(rule->british) + MAX_GROWTH_PER_RULE);
        memmove(match + length, ending.text, ending.length + 1);
        memcpy(match, rule->american, length);
        return;
    }
}

bool sn_append_american_spelling(sn_span word, sn_chars *output)
{
    if (word.length > MAX_WORD_LENGTH)
        return sn_chars_append(output, word.text, word.length);
    char spelling[MAX_WORD_LENGTH + MAX_GROWTH_PER_RULE * SN_COUNT(RULES) + 1] = {};
    memcpy(spelling, word.text, word.length);
    for (size_t i = 0; i < SN_COUNT(RULES); i++)
        apply_rule(&RULES[i], spelling);
    return sn_chars_append(output, spelling, strlen(spelling));
}
