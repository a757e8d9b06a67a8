"""Tables for download."""

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def spreadsheet_csv(table: pd.DataFrame) -> bytes:
    """CSV in which no text can run as a formula, marked as UTF-8 for Excel."""

    def inert(value: object) -> object:
        is_formula = isinstance(value, str) and value.startswith(_FORMULA_STARTS)
        return f"'{value}" if is_formula else value

    safe = table.astype(object).map(inert).rename(columns=inert)
    return str(safe.to_csv(index=False)).encode("utf-8-sig")
