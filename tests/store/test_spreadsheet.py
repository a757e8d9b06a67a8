import pandas as pd

from recsys_core.store.spreadsheet import spreadsheet_csv


def test_text_cannot_be_a_formula_and_numbers_stay_numbers():
    table = pd.DataFrame({"=head": ["=1+1", "@x", "-y", "é"], "gap": [-0.5, 1.0, None, 2.0]})
    lines = spreadsheet_csv(table).decode("utf-8-sig").splitlines()
    assert lines == ["'=head,gap", "'=1+1,-0.5", "'@x,1.0", "'-y,", "é,2.0"]
