"""Finds what a file held at a git revision, and what its repository calls it."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from pilot.core.errors import RefusedError


def read_at_revision(path: Path, revision: str) -> bytes | None:
    """None if the file is new since then. A file that git sees as moved is read from where it was."""
    path = path.resolve()
    if (root := _root(path.parent)) is None:
        raise RefusedError("not_in_git", "is not in a git repository that this user may read")
    found = _git(root, "rev-parse", "--verify", "--end-of-options", revision)
    tree = found and _git(root, "rev-parse", "--verify", "--end-of-options", f"{found.decode().strip()}^{{tree}}")
    if not tree:
        if revision == "HEAD":  # there is no commit yet
            return None
        raise RefusedError("unknown_revision", "git does not know the --against revision; in a shallow clone, fetch it")
    base, name = tree.decode().strip(), path.relative_to(root).as_posix()
    if _must(root, "ls-tree", base, "--", name):
        return _must(root, "cat-file", "blob", f"{base}:{name}")
    moves = _must(root, "diff", "--find-renames", "--diff-filter=R", "--name-status", "-z", base, "--").split(b"\0")
    for old, new in zip(moves[1::3], moves[2::3], strict=False):
        if os.fsdecode(new) == name:
            return _must(root, "cat-file", "blob", f"{base}:{os.fsdecode(old)}")
    return None


def name_in_repository(file: str) -> str:
    """The path from the repository's root; outside one, or without git, the name as given."""
    path = Path(file).resolve()
    with suppress(RefusedError, ValueError):
        if root := _root(path.parent):
            return path.relative_to(root).as_posix()
    return file


def _root(folder: Path) -> Path | None:
    top = _git(folder, "rev-parse", "--show-toplevel")
    return Path(os.fsdecode(top.removesuffix(b"\n"))).resolve() if top else None


def _must(folder: Path, *words: str) -> bytes:
    # A failure must not pass for "the file is new", which is always accepted.
    if (output := _git(folder, *words)) is None:
        raise RefusedError("git_failed", f"`git {words[0]}` failed on the --against revision")
    return output


def _git(folder: Path, *words: str) -> bytes | None:
    # In a hook, git sets these relative to the top of the work tree, which is not where this may run.
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        done = subprocess.run(["git", "--literal-pathspecs", *words], cwd=folder, env=environment, capture_output=True)
    except OSError:
        raise RefusedError("no_git", "--against needs git on the PATH") from None
    return done.stdout if done.returncode == 0 else None
