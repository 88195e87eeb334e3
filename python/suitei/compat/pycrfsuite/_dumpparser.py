"""A model's contents, as `Tagger.info` gives them."""


class ParsedDump:
    """Weights are rounded to six decimals.

    Attributes:
        header: The fields of the file's header, as text.
        labels, attributes: For each name its id, as text.
        transitions: Weights by previous label and label.
        state_features: Weights by attribute and label.
    """

    def __init__(self) -> None:
        self.header: dict[str, str] = {}
        self.labels: dict[str, str] = {}
        self.attributes: dict[str, str] = {}
        self.transitions: dict[tuple[str, str], float] = {}
        self.state_features: dict[tuple[str, str], float] = {}


class CRFsuiteDumpParser:
    """Reads the text of `Tagger.dump`, a line at a time, into `result`."""

    def __init__(self) -> None:
        self.state: str | None = None
        self.result = ParsedDump()

    def feed(self, line: str) -> None:
        entry = line.lstrip().rstrip("\r\n")
        if self.state is None:
            self.state = entry.removesuffix(" = {") or None
        elif entry == "}":
            self.state = None
        elif self.state == "FILEHEADER":
            key, _, value = entry.partition(": ")
            self.result.header[key] = value
        elif self.state in ("LABELS", "ATTRIBUTES"):
            index, _, name = entry.partition(": ")
            getattr(self.result, self.state.lower())[name] = index
        else:
            pair, _, weight = entry.partition(" ")[2].rpartition(": ")
            source, _, label = pair.rpartition(" --> ")
            getattr(self.result, self.state.lower())[source, label] = float(weight)
