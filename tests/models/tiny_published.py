"""Small random models, saved in the layouts in which T5, Marian, M2M-100, NLLB and BERT are published."""

import json
from pathlib import Path

import sentencepiece
import torch
import transformers

BART_LIKE = {"d_model": 16, "encoder_layers": 2, "decoder_layers": 2, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
BART_LIKE |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "init_std": 0.5}


def pieces_of(lines, path, **ids):
    with path.open("wb") as file:
        options = {"vocab_size": 90, "hard_vocab_limit": False, "minloglevel": 2, "character_coverage": 1.0}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(lines), model_writer=file, **options, **ids)
    model = sentencepiece.SentencePieceProcessor(model_file=str(path))
    return [model.id_to_piece(number) for number in range(len(model))]


def write_vocabulary(folder, tokens):
    (folder / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(dict.fromkeys(tokens))}))
    return str(folder / "vocab.json")


def write_model(kind, folder, lines):
    folder.mkdir()
    torch.manual_seed(0)
    if kind == "t5":
        pieces_of([*lines, "to German:"], folder / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
        tokenizer = transformers.T5TokenizerFast(str(folder / "spiece.model"), extra_ids=2)
        tasks = {"translation_en_to_de": {"prefix": "to German: "}}
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
        config = transformers.T5Config(len(tokenizer), **sizes, decoder_start_token_id=0, task_specific_params=tasks)
    elif kind == "marian-two-vocabularies":
        files = []
        for name, its_lines in {"source": lines[::2], "target": lines[1::2]}.items():
            tokens = ["</s>", "<unk>", *pieces_of(its_lines, folder / f"{name}.spm")]
            tokens.insert(9 if name == "source" else 20, "<pad>")
            files.append(Path(write_vocabulary(folder, tokens)).rename(folder / f"{name}.json"))
        models = str(folder / "source.spm"), str(folder / "target.spm")
        tokenizer = transformers.MarianTokenizer(*models, *map(str, files), separate_vocabs=True)
        sizes = {"decoder_vocab_size": 100, "share_encoder_decoder_embeddings": False}
        config = transformers.MarianConfig(100, **sizes, **BART_LIKE, pad_token_id=20, decoder_start_token_id=20)
    elif kind == "marian":
        pieces = [*pieces_of(lines, folder / "source.spm"), *pieces_of(lines[1::2], folder / "target.spm")]
        tokens = ["</s>", "<unk>", ">>deu<<", ">>nld<<", *pieces, "<pad>"]
        files = str(folder / "source.spm"), str(folder / "target.spm"), write_vocabulary(folder, tokens)
        tokenizer = transformers.MarianTokenizer(*files)
        ids = dict.fromkeys(("pad_token_id", "decoder_start_token_id"), tokenizer.pad_token_id)
        config = transformers.MarianConfig(len(tokenizer), **BART_LIKE, **ids, max_position_embeddings=128)
    else:
        pieces = pieces_of(lines, model := folder / "sentencepiece.bpe.model")
        if kind == "nllb":
            tokenizer = transformers.NllbTokenizerFast(str(model))
        else:
            vocabulary = write_vocabulary(folder, ["<s>", "<pad>", "</s>", "<unk>", *pieces])
            tokenizer = transformers.M2M100Tokenizer(vocabulary, str(model))
        config = transformers.M2M100Config(len(tokenizer) + 110, **BART_LIKE, encoder_layerdrop=0.5)
    network = transformers.AutoModelForSeq2SeqLM.from_config(config)
    if kind == "marian":
        network.final_logits_bias.normal_()
    network.save_pretrained(folder, safe_serialization=kind != "nllb")
    tokenizer.save_pretrained(folder)


def write_bert(folder):
    folder.mkdir(parents=True)
    letters = "abcdefghijklmnopqrstuvwxyz"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    (folder / "vocab.txt").write_text("\n".join(tokens))
    transformers.BertTokenizerFast(str(folder / "vocab.txt")).save_pretrained(folder)
    torch.manual_seed(0)
    bert = transformers.BertModel(transformers.BertConfig(len(tokens), 64, 9, 2, 16))
    bert.embeddings.position_embeddings.weight.data.zero_()  # so that equal words have like states anywhere
    bert.save_pretrained(folder)
