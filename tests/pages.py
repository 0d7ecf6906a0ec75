"""What the tests of the console's page share."""

from playwright.sync_api import expect

LOW_CONTRAST = """() => {
  const channels = (colour) => [...colour.match(/[\\d.]+/g).map(Number), 1].slice(0, 4);
  const over = (top, below) => below.map((value, i) => top[3] * top[i] + (1 - top[3]) * value);
  const behind = (node) => node
    ? over(channels(getComputedStyle(node).backgroundColor), behind(node.parentElement))
    : [0, 0, 0];
  const opacity = (node) => node ? getComputedStyle(node).opacity * opacity(node.parentElement) : 1;
  const linear = (v) => v <= 10 ? v / 3294 : ((v / 255 + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.05 + 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
  return [...document.body.querySelectorAll("*")].filter((node) => {
    const texts = [...node.childNodes].filter((each) => each.nodeType === 3 && each.data.trim());
    if (!texts.length || !node.checkVisibility()) return false;
    const ink = [...channels(getComputedStyle(node).color).slice(0, 3), opacity(node)];
    const [a, b] = [light(over(ink, behind(node))), light(behind(node))];
    return Math.max(a, b) / Math.min(a, b) < 4.5;
  }).map((node) => node.textContent);
}"""


def assert_readable(page):
    assert page.evaluate(LOW_CONTRAST) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def ready(page):
    expect(page.locator("#toggle")).to_contain_text("Start")
    expect(page.locator("#toggle")).to_be_enabled()


def start(page, job, steps=3, press=None, until_stoppable=True):
    """On a busy machine a Start may be refused or dropped, and a person would press again."""
    while True:
        ready(page)
        kept = job.status()["kept_episodes"]
        press() if press else page.keyboard.press("Enter")
        page.wait_for_timeout(200)
        status = job.status(lambda s: s["episode_steps"] >= steps or s["mode"] == "idle")
        if status["mode"] != "idle" or status["kept_episodes"] > kept:
            break
    if until_stoppable:
        expect(page.locator("#toggle")).to_contain_text("Stop")


def centre(page, selector):
    box = page.locator(selector).bounding_box()
    return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}


class Finger:
    """Touches as a screen makes them, so that the browser decides what is a tap or a scroll."""

    def __init__(self, page):
        self._page, self._protocol = page, page.context.new_cdp_session(page)

    def press(self, selector):
        self._at = centre(self._page, selector)
        self._send("touchStart", self._at)

    def slide(self, down_px):
        for step in range(1, 4):
            self._send("touchMove", self._at | {"y": self._at["y"] + down_px * step / 3})

    def lift(self):
        self._send("touchEnd")

    def _send(self, kind, *points):
        self._protocol.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [*points]})
