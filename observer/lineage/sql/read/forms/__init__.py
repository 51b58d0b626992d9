"""The kinds of statement that are read from tokens, since the parser knows too few of them."""
