"""Running commands in a root: a `/` that looks like the board's and compiles at x86 speed."""

from xjetson.root.root import Root, open_root
from xjetson.root.view import PATH, View

__all__ = ["PATH", "Root", "View", "open_root"]
