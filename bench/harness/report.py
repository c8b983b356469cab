"""Markdown output."""

from pathlib import Path


class Report:
    """Prints each line at once, and retains it for `save`."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def add_text(self, text: str) -> None:
        self.lines.append(text)
        print(text, flush=True)

    def add_table(self, caption: str, *columns: str) -> None:
        self.add_text(f"\n{caption}\n")
        self.add_row(*columns)
        self.add_text("|" + "---|" * len(columns))

    def add_row(self, *cells: object) -> None:
        self.add_text("| " + " | ".join(map(str, cells)) + " |")

    def add_listing(self, caption: str, text: str) -> None:
        self.add_text(f"\n{caption}\n\n```\n{text.rstrip()}\n```")

    def save(self, path: Path) -> None:
        """Writes the lines added since the last call."""
        path.write_text("\n".join(self.lines) + "\n")
        self.lines.clear()
