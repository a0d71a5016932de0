"""A few sentences of our own in SMULTRON's layout."""


def write_treebank(path, sentences):
    text = ""
    for name, (words, nodes) in sentences.items():
        leaves = [f'<t id="{name}_{n}" word="{w}" pos="{"-NONE-" * (w == "*")}"/>' for n, w in enumerate(words.split())]
        edges = {node: "".join(f'<edge idref="{name}_{n}"/>' for n in own) for node, own in nodes.items()}
        inner = [f'<nt id="{name}_{node}">{own}</nt>' for node, own in edges.items()]
        text += f'<s id="{name}">{"".join(leaves + inner)}</s>'
    path.write_text(f"<corpus>{text}</corpus>", encoding="utf-8")


def write_smultron(folder):
    folder.mkdir(exist_ok=True)
    german = {"s1": ("&lt;p&gt; Der Hund hat , was gesehen", {500: [1, 2], 501: [3, 6], 502: [500, 3, 5, 6]})}
    english = {"s7": ("The dog * saw things", {500: [0, 1], 501: [2, 3], 502: [500, 501, 4]})}
    write_treebank(folder / "smultron_de_banana.xml", german | {"s2": ("Ja", {}), "s3": ("Nein", {})})
    write_treebank(folder / "smultron_en_banana.xml", english | {"s8": ("Yes no", {})})
    links = [("s1_500", "s7_500"), ("s1_501", "s7_501"), ("s1_502", "s7_502"), ("s2_0", "s8_0"), ("s3_0", "s8_1")]
    nodes = '<align><node treebank_id="de" node_id="{}"/><node treebank_id="en" node_id="{}"/></align>'
    (folder / "alignments_banana_de_en.xml").write_text(f"<a>{''.join(nodes.format(*link) for link in links)}</a>")
