import pytest
from hypothesis import given
from hypothesis import strategies as st

from synmt.models.stock.codec import leaf_ranges


@pytest.mark.parametrize(
    ("leaves", "pieces", "ranges"),
    [
        ("the teacher .", "the te@@ ach@@ er .", [(0, 0), (1, 3), (4, 4)]),
        ("the teacher .", "▁the ▁ teach er .", [(0, 0), (1, 3), (4, 4)]),
        ("the teacher .", "the teach￭ er ￭.", [(0, 0), (1, 2), (3, 3)]),
        ("The STRASSE", "｟mrk_case_modifier_C｠ the straße", [(0, 1), (2, 2)]),
        ("it 's R&D", "it &ap@@ os;@@ s R &amp; D", [(0, 0), (1, 3), (4, 6)]),
        ("[ | &amp;", "&#91; &#124; &amp;amp;", [(0, 0), (1, 1), (2, 2)]),
        ("-LSB- a -RCB- (", "[ a } -l@@ rb-", [(0, 0), (1, 1), (2, 2), (3, 4)]),
        ("`` 1\\/2 ''", "&quot; 1/2 ”", [(0, 0), (1, 1), (2, 2)]),
        ("well-known", "well @@@ -@@ @ known", [(0, 4)]),
        ("do n't go .", "▁don ' t ▁go.", [(0, 0), (0, 2), (3, 3), (3, 3)]),
        ("ﬁn … é", "▁fi n ▁... ▁e\u0301", [(0, 1), (2, 2), (3, 3)]),
        ("5 €", "▁5 ▁ <0xE2> <0x82> <0xAC>", [(0, 0), (1, 4)]),
        ("a \u200b b", "▁a ▁b", [(0, 0), (0, 0), (1, 1)]),
        ("@@ a", "@@ a", [(0, 0), (1, 1)]),
    ],
)
def test_leaves_are_found_by_their_characters(leaves, pieces, ranges):
    assert leaf_ranges(leaves.split(" "), pieces.split(" ")) == ranges


@pytest.mark.parametrize(
    ("leaves", "pieces", "message"),
    [
        ("the cat", "the d@@ og", "the tree has 'cat' where the line has 'd@@'"),
        ("the", "the dog", "the tree has ended where the line has 'dog'"),
        ("the dog", "the", "the tree has 'dog' where the line has ended"),
        ("schon", "schön", "the tree has 'schon' where the line has 'schön'"),
    ],
)
def test_other_words_are_refused(leaves, pieces, message):
    with pytest.raises(ValueError, match=message):
        leaf_ranges(leaves.split(), pieces.split())


@given(st.lists(st.lists(st.text("abÄß.'", min_size=1), min_size=1), min_size=1))
def test_any_segmentation_gives_each_word_its_own_pieces(words):
    pieces = [piece for word in words for piece in [*(f"{piece}@@" for piece in word[:-1]), word[-1]]]
    ranges = leaf_ranges(["".join(word) for word in words], pieces)
    assert [last - first + 1 for first, last in ranges] == [len(word) for word in words]
    assert [first for first, _ in ranges] == [0, *(last + 1 for _, last in ranges[:-1])]
