#include "text/normalization/language.h"

static const sn_language languages[] = {
    {"en",
     "& and + plus = equals|equal|is @ at . dot * star|asterisk # pound|hash|number "
     "% percent|per_cent ° degree/degrees $ dollar/dollars € euro/euros £ pound/pounds ¢ "
     "cent/cents ¥ yen|yuan "
     "₹ rupee/rupees № number × times|by ± plus_or_minus",
     "st ordinal nd ordinal rd ordinal th ordinal",
     .subunits = "$ cent/cents € cent/cents £ penny/pence|p ₹ paisa/paise",
     .magnitudes = "hundred hundred thousand thousand million million billion billion "
                   "trillion trillion lakh lakh crore crore k thousand m million mn million b "
                   "billion bn billion tn trillion",
     .short_prefixes = "one a", .is_english = true, .has_single_quotes = true},
    {"es",
     "& y + más = igual @ arroba . punto * asterisco # numeral % por_ciento ° grado/grados "
     "$ dólar/dólares € euro/euros £ libra/libras",
     "º ordinal-masculine .º ordinal-masculine ª ordinal-feminine .ª ordinal-feminine "
     "er ordinal-masculine-adjective",
     .subunits = "$ centavo/centavos € céntimo/céntimos",
     .magnitudes = "mil mil millón millón_de millones millones_de", .has_cardinal_fractions = true,
     .has_single_quotes = true},
    {"fr",
     "& et + plus = égale @ arobase . point * étoile # dièse % pour_cent ° degré/degrés "
     "$ dollar/dollars € euro/euros £ livre/livres",
     "er ordinal-masculine e ordinal-masculine ème ordinal-masculine eme ordinal-masculine "
     "ième ordinal-masculine ᵉ ordinal-masculine re ordinal-feminine ère ordinal-feminine",
     .subunits = "$ cent/cents € centime/centimes",
     .magnitudes = "million million_de millions millions_de milliard milliard_de "
                   "milliards milliards_de",
     .has_cardinal_fractions = true, .has_single_quotes = true, .has_elision = true,
     .has_spaced_thousands = true},
    {"it",
     "& e + più = uguale @ chiocciola . punto * asterisco # cancelletto % per_cento "
     "° grado/gradi $ dollaro/dollari € euro £ sterlina/sterline",
     "º ordinal-masculine ª ordinal-feminine", .subunits = "€ centesimo/centesimi",
     .magnitudes = "mila mila milione milione_di milioni milioni_di miliardi miliardi_di",
     .has_cardinal_fractions = true, .has_single_quotes = true, .has_elision = true},
    {"pt",
     "& e + mais = igual @ arroba . ponto * asterisco % por_cento ° grau/graus $ dólar/dólares "
     "€ euro/euros £ libra/libras",
     "º ordinal-masculine .º ordinal-masculine ª ordinal-feminine .ª ordinal-feminine",
     .subunits = "$ centavo/centavos € cêntimo/cêntimos",
     .magnitudes = "mil mil milhão milhão_de milhões milhões_de bilhões bilhões_de",
     .has_cardinal_fractions = true, .has_single_quotes = true},
    {"de",
     "& und + plus = gleich @ at . punkt * stern # raute % prozent ° grad $ dollar € euro £ pfund",
     "te ordinal ten ordinal-n ter ordinal-r tes ordinal-s", .subunits = "$ cent € cent",
     .magnitudes = "million million millionen millionen mio millionen milliarde milliarde "
                   "milliarden milliarden mrd milliarden",
     .short_prefixes = "einh h eint t", .has_single_quotes = true, .has_spaced_thousands = true},
    {"nl", "& en + plus @ apenstaartje . punt % procent ° graad/graden $ dollar € euro £ pond",
     "e ordinal de ordinal ste ordinal", .subunits = "$ cent € cent",
     .magnitudes = "duizend duizend miljoen miljoen miljard miljard", .has_single_quotes = true},
    {"ru",
     "& и + плюс = равно @ собака . точка * звёздочка # решётка № номер "
     "% процент/процента/процентов ° градус/градуса/градусов $ доллар/доллара/долларов € евро "
     "₽ рубль/рубля/рублей",
     "-й ordinal-masculine -ый ordinal-masculine -я ordinal-feminine -ая ordinal-feminine "
     "-е ordinal-neuter -ое ordinal-neuter -го ordinal-masculine-genitive "
     "-му ordinal-masculine-dative -м ordinal-masculine-locative -ю ordinal-feminine-accusative "
     "-х ordinal-plural-genitive",
     .subunits = "₽ копейка/копейки/копеек $ цент/цента/центов € цент/цента/центов",
     .magnitudes = "тысяч тысяч тысячи тысячи миллион миллион миллиона миллиона "
                   "миллионов миллионов млн миллионов миллиарда миллиарда миллиардов миллиардов "
                   "млрд миллиардов",
     .year_nouns = "год ordinal-masculine года ordinal-masculine-genitive "
                   "году ordinal-masculine-locative годом ordinal-masculine-ablative "
                   "г ordinal-masculine-genitive",
     .short_prefixes = "одна _", .has_single_quotes = true, .has_spaced_thousands = true},
    {"ca", .has_single_quotes = true, .has_elision = true},
    {"tr", "& ve + artı = eşittir % yüzde ° derece $ dolar € avro ₺ lira",
     .percent_prefix = "yüzde", .has_attached_suffixes = true},
    {"ar", .symbols = "% بالمئة|بالمائة ٪ بالمئة|بالمائة $ دولار € يورو"},
    {"bg", "% процент/процента $ долар/долара € евро", .has_spaced_thousands = true},
    {"cs", "% procento/procenta/procent $ dolar/dolary/dolarů € euro/eura/eur",
     .has_spaced_thousands = true},
    {"da", .symbols = "& og % procent $ dollar € euro"},
    {"fa", .symbols = "% درصد ٪ درصد $ دلار € یورو"},
    {"fi", "& ja % prosentti/prosenttia $ dollari/dollaria € euro/euroa",
     .has_spaced_thousands = true},
    {"hi", .symbols = "% प्रतिशत $ डॉलर ₹ रुपया/रुपये"},
    {"hu", "& és % százalék $ dollár € euró", .has_spaced_thousands = true},
    {"id", .symbols = "& dan % persen $ dolar"},
    {"ko", .symbols = "% 퍼센트 $ 달러 € 유로 ₩ 원"},
    {"nb", "& og % prosent $ dollar € euro", .has_spaced_thousands = true},
    {"pl", "% procent $ dolar/dolary/dolarów € euro", .has_spaced_thousands = true},
    {"sv", "& och % procent $ dollar € euro", .has_spaced_thousands = true},
    {"uk", "% відсоток/відсотки/відсотків $ долар/долари/доларів € євро ₴ гривня/гривні/гривень",
     .has_spaced_thousands = true},
    {"vi", .symbols = "% phần_trăm $ đô_la ₫ đồng"},
    {"zh", "+ 加 ° 度 $ 美元 ¥ 元", .magnitudes = "万 万 亿 亿 萬 萬 億 億",
     .year_nouns = "年 numbering-year", .percent_prefix = "百分之", .has_han_numerals = true,
     .has_tone_digits = true},
    {"yue", "+ 加 ° 度 $ 蚊", .magnitudes = "萬 萬 億 億", .year_nouns = "年 numbering-year",
     .percent_prefix = "百分之", .has_han_numerals = true, .has_tone_digits = true},
    {"ja", "+ プラス % パーセント ° 度 $ ドル € ユーロ ¥ 円", .magnitudes = "万 万 億 億",
     .year_nouns = "", .decimal_word = "点", .has_han_numerals = true},
};

const char *sn_language_resolve_alias(const char *code)
{
    static const char *const aliases[][2] = {
        {"tl", "fil"}, {"mo", "ro"},  {"cmn", "zh"}, {"arb", "ar"}, {"pes", "fa"}, {"swh", "sw"},
        {"zsm", "ms"}, {"ger", "de"}, {"fre", "fr"}, {"dut", "nl"}, {"chi", "zh"}};
    for (size_t i = 0; i < SN_COUNT(aliases); i++)
        if (strcmp(aliases[i][0], code) == 0)
            return aliases[i][1];
    return code;
}

const sn_language *sn_language_find(const char *code)
{
    static const sn_language default_language = {.code = ""};
    for (size_t i = 0; i < SN_COUNT(languages); i++)
        if (strcmp(languages[i].code, code) == 0)
            return &languages[i];
    return &default_language;
}

sn_span sn_language_look_up_pair(const char *pairs, sn_span key)
{
    sn_span remaining = sn_span_from_string(pairs ? pairs : ""), candidate, value;
    while (sn_read_field(&remaining, &candidate) && sn_read_field(&remaining, &value))
        if (candidate.length == key.length && memcmp(candidate.text, key.text, key.length) == 0)
            return value;
    return sn_span_from_string("");
}
