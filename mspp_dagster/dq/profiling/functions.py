"""The functions that a rule may call. Each depends on its arguments alone, or on the clock.

Whatever a new DuckDB adds is refused until it is listed here.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_OPERATORS = _names("+ - * / // % ** ^ & | ~ << >> @ || && @> <@ ^@ ~~ !~~ ~~* !~~* ~~~ ->> !__postfix")
_NUMBERS = _names("""
    abs acos acosh add asin asinh atan atan2 atanh bit_count cbrt ceil ceiling cos cosh cot degrees divide
    even exp factorial fdiv floor fmod gamma gcd greatest isfinite isinf isnan lcm least lgamma ln log log10
    log2 mod multiply pi pow power radians round round_even roundbankers sign signbit sin sinh sqrt subtract
    tan tanh trunc xor
""")
_TEXT = _names("""
    ascii base64 bin bit_length char_length character_length chr concat concat_ws contains
    damerau_levenshtein decode editdist3 encode ends_with format from_base64 from_hex hamming hash hex
    ilike_escape instr jaccard jaro_similarity jaro_winkler_similarity lcase left left_grapheme len length
    length_grapheme levenshtein like_escape lower lpad ltrim md5 mismatches nfc_normalize not_ilike_escape
    not_like_escape octet_length ord overlay position prefix printf regexp_escape regexp_extract
    regexp_extract_all regexp_full_match regexp_matches regexp_replace regexp_split_to_array repeat replace
    reverse right right_grapheme rpad rtrim sha1 sha256 split split_part starts_with str_split
    str_split_regex string_split string_split_regex string_to_array strip_accents strlen strpos substr
    substring substring_grapheme suffix to_base to_base64 to_hex translate trim ucase unhex unicode upper
    url_decode url_encode
""")
_TIME = _names("""
    age century current_date current_localtime current_localtimestamp date_add date_diff date_part date_sub
    date_trunc datediff datepart datesub datetrunc day dayname dayofmonth dayofweek dayofyear days_in_month
    decade epoch epoch_ms epoch_ns epoch_us era get_current_timestamp hour isodow isoyear julian last_day
    make_date make_time make_timestamp make_timestamptz microsecond millennium millisecond minute month
    monthname now quarter second strftime strptime time_bucket timezone timezone_hour timezone_minute
    to_centuries to_days to_decades to_hours to_microseconds to_millennia to_milliseconds to_minutes
    to_months to_quarters to_seconds to_timestamp to_weeks to_years today try_strptime week weekday
    weekofyear year yearweek
""")
_NESTED = _names("""
    array_contains array_extract array_has array_has_all array_has_any array_length array_position
    array_slice array_to_string array_value cardinality element_at flatten generate_series json_array_length
    json_contains json_exists json_extract json_extract_string json_keys json_type json_valid json_value
    list_any_value list_append list_apply list_avg list_bool_and list_bool_or list_concat list_contains
    list_count list_distinct list_dot_product list_element list_extract list_filter list_first list_has
    list_has_all list_has_any list_indexof list_inner_product list_intersect list_last list_max list_median
    list_min list_mode list_pack list_position list_prepend list_product list_reduce list_reverse
    list_reverse_sort list_select list_slice list_sort list_sum list_transform list_unique list_value
    list_where list_zip map map_contains map_entries map_extract map_keys map_values range row
    struct_extract struct_pack
""")
_CHOICES = _names("if nullif typeof")

EXACT_AGGREGATES = _names("bit_and bit_or bit_xor bool_and bool_or count count_if count_star countif max min")
ORDERED_AGGREGATES = _names("""
    any_value approx_count_distinct approx_quantile arbitrary arg_max arg_max_null arg_min arg_min_null
    argmax argmin array_agg avg corr covar_pop covar_samp entropy favg first fsum geomean geometric_mean
    group_concat histogram kahan_sum kurtosis kurtosis_pop last list listagg mad max_by mean median min_by
    mode product quantile quantile_cont quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2
    regr_slope regr_sxx regr_sxy regr_syy sem skewness stddev stddev_pop stddev_samp string_agg sum
    sumkahan var_pop var_samp variance wavg weighted_avg
""")
"""Their result may depend on the order in which rows arrive, if only in a float's last digit."""
COUNTING_WINDOWS = _names("lag lead ntile row_number")
"""They tell apart rows that their ORDER BY does not."""
_WINDOWS = _names("cume_dist dense_rank fill first_value last_value nth_value percent_rank rank rank_dense")
ROW_MAKERS = _names("generate_subscripts regexp_split_to_table unlist unnest")

AGGREGATES = EXACT_AGGREGATES | ORDERED_AGGREGATES
SUMS = _names("avg favg fsum kahan_sum mean sum sumkahan")
ROW_PICKERS = _names("first_value lag last_value lead nth_value")
"""Windows that give the value of one row."""
LIST_MAPPERS = _names("list_apply list_filter list_transform")
FINITE = _names("""
    any_value arbitrary arg_max arg_min argmax argmin ceil ceiling first floor greatest last least max max_by
    median min min_by mode nullif quantile quantile_cont quantile_disc round round_even trunc
""")
"""Their result is finite if their arguments are."""
EXACT = frozenset().union(
    _names("+ - * || ~~ !~~ ~~* !~~* abs date_diff day month round row sum year"),
    _TEXT - _names("jaccard jaro_similarity jaro_winkler_similarity"),
    EXACT_AGGREGATES,
    COUNTING_WINDOWS,
)
"""Common functions that neither divide nor make a floating-point value out of others."""
EXACT_TYPES = ("bigint", "bool", "date", "decimal", "int", "text", "time", "varchar")
"""How the names of some types without floating-point values start."""

ALLOWED = frozenset().union(
    *(_OPERATORS, _NUMBERS, _TEXT, _TIME, _NESTED, _CHOICES),
    *(EXACT_AGGREGATES, ORDERED_AGGREGATES, COUNTING_WINDOWS, _WINDOWS, ROW_MAKERS),
)
