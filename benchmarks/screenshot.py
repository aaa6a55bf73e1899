"""Makes the picture at the top of the README, from the running demo."""

import argparse
import io
import sys
from pathlib import Path

from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.browser import chromium, tab, wait_for_state
from support.viewing import Demo


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "live-view.png")
    parser.add_argument("--cache", help="the demo's cache folder")
    parser.add_argument("--frame", type=int, default=850, help="the picture is taken soon after this one")
    given = parser.parse_args()
    options = ["--port", 0, "--no-browser", *(["--cache", given.cache] if given.cache else [])]
    with Demo(*options) as demo, chromium() as browser, tab(browser, viewport={"width": 1400, "height": 880}) as page:
        page.goto(f"{demo.url}/#layer=vorticity&points=1.5,-0.1")
        wait_for_state(page, "live")
        reached = "frame => document.querySelector('#clock').textContent.replace(/.*#|,/g, '') >= frame"
        while not page.evaluate(reached, given.frame):
            page.wait_for_timeout(50)
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        assert not page.errors, page.errors
        demo.stop()
    picture.save(given.out, optimize=True)
    print(f"Wrote {given.out}, {given.out.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
