import functools
import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from w2vjax.cli.main import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A command ends with its line, its inline code, a comment or a shell operator.
COMMAND = re.compile(rf"\bw2vjax ({'|'.join(COMMANDS)})\b((?:(?! [#|&;] | && )[^`\n])*)")


def read(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    """Each Python block, padded so that a traceback gives the page's line numbers."""
    text = read(page)
    blocks = [block for block in FENCED.finditer(text) if block[1] == "python"]
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in blocks]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", read(page)))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def unknown_flags(page, flags_of):
    for command, arguments in COMMAND.findall(read(page).replace("\\\n", " ")):
        for flag in re.findall(r"(?<![\w-])--([\w-]+)", arguments):
            if flag not in flags_of(command):
                yield f"{command} --{flag}"


@pytest.fixture(scope="module")
def flags_of(cli):
    @functools.cache
    def listed_in_help(command):
        found = re.findall(r"^ +--(?:\[(no)\])?(\w+):", cli(command, "--help").stdout, re.MULTILINE)
        return {"help"} | {prefix + name for no, name in found for prefix in ("", no)}

    return listed_in_help


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_and_flags_exist(page, flags_of):
    assert list(broken_links(page)) == []
    assert list(unknown_flags(page, flags_of)) == []


def test_the_checks_find_faults(tmp_path, flags_of):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n[a](#a-title) [b](page.md#gone) [c](gone.md) [d](https://example.org)\n"
        "```sh\nw2vjax train --nosymmetric \\\n  --dim=5 --seed=1 | sort --stable\n```\n"
    )
    assert list(broken_links(page)) == ["page.md#gone", "gone.md"]
    assert list(unknown_flags(page, flags_of)) == ["train --dim"]
