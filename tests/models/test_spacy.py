"""On equal tokens, the trees are those that the pipeline gives raw text."""

import spacy

from synmt.corpus.tokenizers import make_tokenizer
from synmt.plugin.parser import SpacedWords, parse_all
from synmt_plugins.parsers.spacy.parsing import load_parser

LINES = ["I can't see it, and she won't.", "We're here (not there), so go!", "It's 5 % - or 5%.", "It's 5% - or 5 %."]


def test_a_pipeline_gets_its_tokenisers_normal_forms_and_the_texts_spaces(tmp_path):
    spacy.util.fix_random_seed(0)
    pipeline = spacy.blank("en")
    embedding = {"@architectures": "spacy.MultiHashEmbed.v2", "width": 96, "include_static_vectors": False}
    embedding |= {"attrs": ["NORM", "SPACY"], "rows": [500, 10]}
    encoder = {"@architectures": "spacy.MaxoutWindowEncoder.v2", "width": 96}
    encoder |= {"depth": 1, "window_size": 1, "maxout_pieces": 2}
    model = {"@architectures": "spacy.Tok2Vec.v2", "embed": embedding, "encode": encoder}
    pipeline.add_pipe("tok2vec", config={"model": model})
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 96}
    tagger = pipeline.add_pipe("tagger", config={"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": listener}})
    pipeline.add_pipe("parser").add_label("dep")
    for number in range(20):
        tagger.add_label(f"T{number}")
    pipeline.initialize()
    weights = tagger.model.get_ref("softmax").get_param("W")
    weights += tagger.model.ops.xp.random.default_rng(0).normal(size=weights.shape)  # they start at zero
    pipeline.to_disk(tmp_path)

    sentences = [SpacedWords(make_tokenizer("auto", "en")(line), line) for line in LINES]
    trees = parse_all(load_parser(tmp_path, "en", 100), sentences)
    for tree, doc in zip(trees, pipeline.pipe(LINES), strict=True):
        assert list(zip(tree.words, tree.tags, strict=True)) == [(token.text, token.tag_) for token in doc]
    assert trees[2].words == trees[3].words
    assert trees[2].tags != trees[3].tags
