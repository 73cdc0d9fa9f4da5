"""Users' text on its way to a terminal."""


def printable(text: str) -> str:
    """Spell out control characters, so that a typed string cannot move the cursor or recolour the screen."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
