from collections import Counter

import pytest

from support import AWKWARD, lines
from synmt.base.errors import SynmtError
from synmt.subwords.arrays import Rows, row_writer
from synmt.subwords.segmenters import count_pieces, join_pieces, learn_segmenter, open_segmenter
from synmt.subwords.vocabulary import SPECIALS, UNKNOWN, Vocabulary


def learned(counts, merges, folder, kind="bpe"):
    learn_segmenter(kind, counts, merges, folder)
    vocabulary = Vocabulary.from_counts(count_pieces(counts, open_segmenter(folder)))
    return vocabulary, open_segmenter(folder, set(vocabulary.tokens))


def test_the_most_frequent_pairs_merge_and_new_words_are_spelled_with_known_pieces(tmp_path):
    vocabulary, segmenter = learned({"abc": 5, "d": 1}, 2, tmp_path)
    assert lines(tmp_path / "codes.txt")[1:] == ["b c</w>", "a bc</w>"]
    assert segmenter.segment("abc") == ("abc",)
    assert segmenter.segment("dbc") == ("d@@", "b@@", "c")  # "bc" never stood alone in training
    assert UNKNOWN not in vocabulary.encode(segmenter.segment("cdba"))


@pytest.mark.parametrize("merges", [1, 30, 1000])
@pytest.mark.parametrize("kind", ["bpe", "sentencepiece-unigram", "sentencepiece-bpe"])
def test_words_that_look_like_markup_stay_words(tmp_path, merges, kind):
    sentences = [line.split() for line in AWKWARD] + [["a@", "▁a▁", "@@@", "x</w>y", "｟newline｠"]]
    vocabulary, segmenter = learned(Counter(word for words in sentences * 2 for word in words), merges, tmp_path, kind)
    assert len(set(vocabulary.tokens)) == len(vocabulary)
    for words in sentences:
        ids = vocabulary.encode(piece for word in words for piece in segmenter.segment(word))
        assert all(number >= len(SPECIALS) for number in ids)
        assert join_pieces(vocabulary.decode(ids)) == words


def test_a_joiner_at_the_end_of_a_hypothesis_is_stripped():
    assert join_pieces(["a", "b@@", "c@@"]) == ["a", "bc"]


@pytest.mark.parametrize("counts", [{"a": 5}, {"ab": 1}])
def test_nothing_to_merge_is_an_error(tmp_path, counts):
    with pytest.raises(SynmtError, match="too small"):
        learn_segmenter("bpe", counts, 10, tmp_path)


@pytest.mark.parametrize("rows", [[[1, 2], [], [70_000]], [[]]])
def test_rows_read_back(tmp_path, rows):
    with row_writer(tmp_path / "rows") as write:
        for row in rows:
            write(row)
    read = Rows.open(tmp_path / "rows")
    assert [read[n].tolist() for n in range(len(read))] == rows
    assert read.lengths().tolist() == [len(row) for row in rows]
