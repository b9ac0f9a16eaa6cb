"""From a click on the review page to the updated grid, beside two HTTP round trips plus the service's freshness.

Usage: python -m tests.benchmarks.review [IMAGES]
"""

import io
import sys

import numpy as np
from PIL import Image

from tests.benchmarks import fashion, rig
from tests.web.browser import chromium
from tests.web.reviewing import Review

CLICKS = 60
LABEL = "sneaker"

# Each gives milliseconds, by the browser's clock.
ROUND_TRIP = """async () => {
  const started = performance.now();
  await (await fetch("v1/collections")).json();
  return performance.now() - started;
}"""
CLICK = """(button) => new Promise((resolve) => {
  const grid = document.getElementById("grid");
  performance.clearResourceTimings();
  const started = performance.now();
  new MutationObserver((_, observer) => {
    if (grid.ariaBusy === "true") return;
    observer.disconnect();
    document.body.offsetHeight; // lays the new grid out
    const drawn = performance.now();
    const answer = performance.getEntriesByType("resource").findLast(({ name }) => name.includes("/browse"));
    resolve([drawn - started, drawn - (answer?.responseEnd ?? NaN)]);
  }).observe(grid, { attributes: true });
  button.click();
})"""


def add_pictures(collection, ids):
    """Straight into Redis, and in no particular order: they are only here for the page to draw."""
    pictures = {}
    for id, pixels in zip(ids, fashion.pixels()[0], strict=False):
        Image.fromarray(pixels.reshape(28, 28)).save(jpeg := io.BytesIO(), "JPEG")
        pictures[id] = jpeg.getvalue()
    collection.redis.hset(collection.keys.thumbnails, mapping=pictures)


def measure(review, collection, truth):
    """One of each in turn, each on a service at rest. Verdicts are true ones, on unlabelled items of the first page."""
    page = review.page

    def unlabelled(at):
        collection.wait(collection.end(), settled=True)
        review.ids()
        page.wait_for_function("() => !document.querySelector('.picture:empty')")
        page.evaluate("() => new Promise((idle) => requestIdleCallback(idle))")
        tile = page.locator(".tile[data-verdict=unlabelled]").nth(at)
        id = tile.get_attribute("data-id")
        return tile, id, "positive" if truth[id] == LABEL else "negative"

    for _ in range(CLICKS):
        tile, _, mark = unlabelled(10)
        click, drawing = tile.locator(f"[data-mark={mark}]").evaluate(CLICK)
        _, id, mark = unlabelled(20)
        round_trip = page.evaluate(ROUND_TRIP)
        freshness = 1000 * rig.timed(
            lambda verdict: collection.wait(collection.push_verdicts(LABEL, **verdict)), {mark: [id]}
        )
        yield click, drawing, round_trip, freshness


def main(count=70_000):
    data = fashion.load(int(count))
    truth = {id: fashion.LABELS[kind] for id, kind in zip(data.ids, data.truth, strict=True)}
    with rig.service() as (redis, serve), chromium() as browser:
        producer, collection = rig.Producer(redis, "fashion"), serve.client.collection("fashion")
        producer.create(exclusive=True)
        producer.wait(producer.add(data, 0, len(data.ids)), "settled")
        add_pictures(collection, data.ids)
        rig.quiet(serve)
        page = browser.new_page(viewport={"width": 1366, "height": 800})
        review = Review(page, serve.http, collection="fashion", label=LABEL, hide="true")
        times = np.array(list(measure(review, collection, truth)))
    for name, column in zip(
        ["click to grid", "of which drawing", "HTTP round trip", "freshness"], times.T, strict=True
    ):
        print(f"{name:16} median {np.nanmedian(column):6.1f} ms   p90 {np.nanquantile(column, 0.9):6.1f} ms")
    click, _, round_trip, freshness = np.median(times, axis=0)
    floor = 2 * round_trip + freshness
    print(f"at {len(data.ids):,} images: {click / floor:.2f} times two round trips plus freshness ({floor:.1f} ms)")


if __name__ == "__main__":
    main(*sys.argv[1:])
