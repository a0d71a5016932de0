import json

from support import bleu_rows
from synmt.report.tables import RunResult, write_results


def result(system, seed, bleu, notes=()):
    scores = {"bleu": bleu, "chrf": 50.0, "bleu_signature": "a|b", "chrf_signature": "c"}
    return RunResult(system, seed, 1234, {"valid": scores}, {"valid": notes})


def test_tables_give_each_seed_their_mean_and_every_note(tmp_path):
    odd = 'a|<b>"x"'
    runs = [result("z", 1, 10.0), result(odd, 1, 5.0, ["no MIM updates"]), result("z", 2, 13.0), result(odd, 2, 5.0)]
    write_results(runs, {}, tmp_path / "results")

    rows = [(row["system"], row["seed"], row["input"], row["bleu"], row["note"]) for row in bleu_rows(tmp_path)]
    assert rows == [
        ("z", "1", "normal", "10.00", ""),
        (odd, "1", "normal", "5.00", "no MIM updates"),
        ("z", "2", "normal", "13.00", ""),
        (odd, "2", "normal", "5.00", ""),
    ]
    assert json.loads((tmp_path / "results" / "bleu.json").read_text()) == {"z": {"valid": 11.5}, odd: {"valid": 5.0}}
    page = (tmp_path / "results" / "tables.md").read_text()
    assert "| z | 1,234 | 11.50 ± 2.12 |" in page
    assert r'| a\|\<b\>"x" (no MIM updates) | 1,234 | 5.00 ± 0.00 |' in page
