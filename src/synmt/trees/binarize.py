"""Binary trees from any, factored to the right."""

from dataclasses import replace

from synmt.trees.tree import Span, Tree


def binarize(tree: Tree) -> Tree:
    """(X a b c) becomes (X a (@X b c)). A flat tree stays flat, since that marks a failed parse."""
    if tree.is_flat or not tree.words:
        return tree
    nodes = [Span("ROOT", 0, len(tree.words) - 1), *tree.phrases]
    starts: list[list[int]] = [[] for _ in nodes]  # the first word of each node's children, words among them
    enclosing, following = [0], 1
    for word in range(len(tree.words)):
        while nodes[enclosing[-1]].last < word:
            enclosing.pop()
        while following < len(nodes) and nodes[following].first == word:
            starts[enclosing[-1]].append(word)
            enclosing.append(following)
            following += 1
        starts[enclosing[-1]].append(word)
    added = [
        Span(f"@{node.label}", start, node.last)
        for node, children in zip(nodes, starts, strict=True)
        for start in children[1:-1]
    ]
    return replace(tree, phrases=tuple(sorted([*tree.phrases, *added], key=lambda span: (span.first, -span.last))))
