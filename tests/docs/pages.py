"""The README and docs/, as text to test. docs/testing.md describes the marks that a page may use."""

import re
from dataclasses import dataclass
from pathlib import Path

from tests.support.program import ROOT

FENCE = re.compile(r"^```(\w*)\n(.*?)^```\n", re.M | re.S)


@dataclass(frozen=True)
class Step:
    script: str
    prints: str

    @property
    def exit_code(self) -> int:
        stated = re.search(r"# exits (\d)", self.script)
        return int(stated[1]) if stated else 0

    def missing_from(self, output: str) -> list[str]:
        """The lines shown that the output lacks, in their order. Times and rates may differ, and … is any text."""
        lines, missing = _steady(output).splitlines(), []
        for shown in _steady(self.prints).splitlines():
            pattern = ".*".join(map(re.escape, shown.split("…")))
            found = next((at for at, line in enumerate(lines) if re.fullmatch(pattern, line)), None)
            if found is None:
                missing.append(shown)
            else:
                del lines[: found + 1]
        return missing


def _steady(output: str) -> str:
    return re.sub(r"(?m) +$", "", re.sub(r"[\d.,]+ (s|ms|[kMG]?B(/s)?|rows/s)\b", "N", output))


@dataclass(frozen=True)
class Page:
    name: str

    @property
    def path(self) -> Path:
        return ROOT / self.name

    @property
    def text(self) -> str:
        return self.path.read_text()

    @property
    def prose(self) -> str:
        return FENCE.sub("", self.text)

    def steps(self) -> list[Step]:
        steps = []
        for block in FENCE.finditer(self.text):
            if block[1] == "sh":
                after = FENCE.match(self.text, block.end() + 1)
                steps.append(Step(block[2], after[2] if after and after[1] == "text" else ""))
            elif named := re.match(r"# (\S+\.yaml)\n", block[2]):
                steps.append(Step(f"cat > {named[1]} <<'END'\n{block[2]}END\n", ""))
        return steps

    def commands(self) -> list[str]:
        """Every line of its shell blocks and indented blocks, joined where it ends in a backslash."""
        blocks = [step.script for step in self.steps()] + re.findall(r"\n\n((?:    .*\n)+)", self.prose)
        return [line.strip() for block in blocks for line in block.replace("\\\n", "").splitlines()]

    def links(self) -> list[str]:
        return re.findall(r"\]\((?!\w+:)([^)]+)\)", self.prose)

    def anchors(self) -> set[str]:
        """As GitHub makes them."""
        headings = re.findall(r"^#+ (.+)", self.prose, re.M)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def quoted_failures(self) -> list[str]:
        section = self.prose.partition("## If it fails")[2]
        first_cells = re.findall(r"^\| (.+?) \|", section, re.M)
        return [phrase for cell in first_cells for phrase in re.findall(r"`(.+?)`", cell)]


def page_at(path: Path) -> Page:
    return Page(str(path.resolve().relative_to(ROOT.resolve())))


README = Page("README.md")
PAGES = [README, *map(page_at, sorted((ROOT / "docs").rglob("*.md")))]
