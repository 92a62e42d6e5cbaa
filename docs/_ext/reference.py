"""Write a page of the reference for each name that a public module lists in ``__all__``."""

import importlib
import inspect
import pkgutil
from pathlib import Path

import masvm

FOLDER = Path(__file__).resolve().parents[1] / "_generated" / "reference"


def setup(app):
    """Register the extension."""
    app.connect("builder-inited", write_pages)
    app.connect("autodoc-process-signature", hide_fields)
    app.connect("autodoc-process-docstring", keep_colons, priority=100)
    app.connect("missing-reference", unlink_foreign_labels)
    return {"parallel_read_safe": True}


def write_pages(app):
    """Write a page for each public module, and one for each of its names."""
    inner = {module.name for module in pkgutil.iter_modules(masvm.__path__)}
    pages = {}
    for name in ["masvm", *(f"masvm.{name}" for name in sorted(inner) if name[0] != "_")]:
        module = importlib.import_module(name)
        members = {member: getattr(module, member) for member in module.__all__}
        members = {member: value for member, value in members.items() if callable(value)}
        rows = "".join(f"   {member}\n" for member in members)
        links = "".join(f"   {member} <{name}.{member}>\n" for member in members)
        pages[f"module-{name}"] = (
            f"{title(name)}.. automodule:: {name}\n\n.. autosummary::\n   :nosignatures:\n\n{rows}"
            f"\n.. toctree::\n   :hidden:\n\n{links}"
        )
        for member, value in members.items():
            directive = f".. autofunction:: {member}\n"
            if inspect.isclass(value):
                directive = f".. autoclass:: {member}\n   :members:\n"
                # An estimator's users need scikit-learn's methods, but not all of a pandas Series.
                bases = [
                    b for b in value.__mro__ if not b.__module__.startswith(("masvm", "sklearn"))
                ]
                directive += f"   :inherited-members: {', '.join(b.__name__ for b in bases)}\n"
            pages[f"{name}.{member}"] = f"{title(member)}.. currentmodule:: {name}\n\n{directive}"
    FOLDER.mkdir(parents=True, exist_ok=True)
    for stale in FOLDER.glob("*.rst"):
        stale.unlink()
    for name, text in pages.items():
        (FOLDER / f"{name}.rst").write_text(text, "utf-8")


def title(text):
    """Return a page's heading."""
    return f"{text}\n{'=' * len(text)}\n\n"


def hide_fields(app, what, name, obj, options, signature, returns):
    """Show no arguments for a class that only the package constructs."""
    if what == "class" and hasattr(obj, "__dataclass_fields__"):
        return "", None
    return None


def keep_colons(app, what, name, obj, options, lines):
    """Give a property an empty type, or Napoleon takes its words up to any colon for one."""
    if what in ("property", "attribute") and lines and ":" in lines[0]:
        lines[0] = f": {lines[0]}"


def unlink_foreign_labels(app, env, node, text):
    """Keep as text what inherited docstrings cite in their own project's manual."""
    if node["reftype"] in ("ref", "term") and node["refdoc"].startswith("_generated/reference"):
        return text
    return None
