"""Users' text, made safe to show."""

import re


def printable(text: str) -> str:
    """``text`` on one line, with control characters spelled out so that terminals show them."""
    return re.sub(
        "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
        lambda match: ascii(match[0])[1:-1],
        text,
    )


def without_passwords(text: str) -> str:
    """``text`` without what stands before the @ of any address in it, however that was mistyped."""
    return re.sub(r"\b(\w\w+:[/\\]+)\S*@", r"\1", text)
