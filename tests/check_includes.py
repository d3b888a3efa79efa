"""Checks that includes run one way, and that the engine stays free of the server's libraries."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include itself and the folders of earlier layers.
LAYERS = [
    ["engine/base"],
    ["engine/math"],
    ["engine/diag", "engine/mcmc"],
    ["engine/graph"],
    ["engine/vm"],
    ["engine/lib"],
    ["engine/lang"],
    ["engine/trace"],
    ["engine/model"],
    ["server/util"],
    ["server/db", "server/http"],
    ["server/store"],
    ["server/table"],
    ["server/spec", "server/plot"],
    ["server/run"],
    ["server/api"],
    ["server"],
]
RANK = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}

# The only places that may use each of these libraries.
CONFINED = {
    "microhttpd.h": "server/http/",
    "sqlite3.h": "server/db/",
    "libpq-fe.h": "server/db/",
    "csv.h": "server/table/",
    "cJSON.h": "server/",
    "pthread.h": "server/",
    "threads.h": "server/",
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def folder_of(path: Path) -> str:
    return "/".join(path.parent.parts[:2])


def find_header(name: str, includer: Path) -> Path | None:
    roots = (includer.parent, Path("engine"), Path("server"), Path("tests"))
    found = next((root / name for root in roots if (root / name).exists()), None)
    return found.resolve().relative_to(Path.cwd()) if found else None


def faults(path: Path) -> Iterator[str]:
    own = folder_of(path)
    if own not in RANK:
        yield f"{path}: {own} has no place in LAYERS"
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        name = match[1]
        if header := find_header(name, path):
            other = folder_of(header)
            if other != own and RANK.get(other, len(LAYERS)) >= RANK[own]:
                yield f"{path}:{number}: {own} may not include {header}"
        elif not str(path).startswith(place := CONFINED.get(Path(name).name, "")):
            yield f"{path}:{number}: {name} belongs in {place}"


def main() -> int:
    paths = sorted(path for root in ("engine", "server") for path in Path(root).rglob("*.[ch]"))
    found = [fault for path in paths for fault in faults(path)]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
