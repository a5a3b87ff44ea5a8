"""Spots a column that is named like a word of SQL, behind a syntax error that points elsewhere."""

import re


def keyword_hint(sql: str) -> str:
    """A sentence to add to the error, if quoting one reserved word would mend the query."""
    import duckdb

    with duckdb.connect() as connection:
        reserved = connection.execute(
            "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', "
            "'type_function')"
        ).fetchall()
        # Those who write keywords in capitals do not write their columns so.
        for word in sorted({word for word in re.findall(r"\w+", sql) if not word.isupper()}):
            if (word.lower(),) in reserved:
                try:
                    connection.extract_statements(re.sub(rf'(?<!")\b{word}\b(?!")', f'"{word}"', sql))
                except duckdb.Error:
                    continue
                return f' {word} is a word of SQL: if it names a column, write "{word}".'
    return ""
