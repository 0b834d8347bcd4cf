"""Install from a wheel and from a git URL, away from the checkout; weigh the result and run the demo."""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from benchmarks.harness import CHECKOUT, Row, option_parser, report


def installed_mb(folder: Path, source: object) -> float:
    """The size of a new environment that holds `source`, once its demo has run."""
    venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", source], check=True)
    if any(folder.glob("lib/*/site-packages/torch")):
        raise SystemExit(f"{source} brought PyTorch with it")
    size_mb = sum(path.lstat().st_size for path in folder.rglob("*")) / 1e6
    subprocess.run([folder / "bin" / "overflight", "demo"], cwd=folder, check=True)
    return size_mb


def main() -> None:
    options = option_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(
            [sys.executable, "-m", "build", "--quiet", "--wheel", "-o", folder, CHECKOUT], check=True
        )
        (wheel,) = folder.glob("*.whl")
        sources = [wheel] if options.quick else [wheel, f"git+{CHECKOUT.as_uri()}"]
        size_mb = max(installed_mb(folder / f"venv-{number}", one) for number, one in enumerate(sources))
        rows = [
            Row("The wheel, with every bundled model", wheel.stat().st_size / 1e6, "MB", at_most=40),
            Row("A new environment with it, without extras", size_mb, "MB", at_most=1000),
        ]
    report("install", rows, save=not options.quick)


if __name__ == "__main__":
    main()
