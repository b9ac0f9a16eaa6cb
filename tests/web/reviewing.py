"""The review page as a person uses it."""

from urllib.parse import urlencode

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


class Review:
    def __init__(self, page, http, **view):
        self.page = page
        page.goto(f"{http}/?{urlencode(view)}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def tile(self, id):
        return self.page.locator(".tile").nth(self.ids().index(id))

    def ids(self):
        """In the grid's order, once it has stopped updating."""
        self.page.locator(".tile").first.wait_for()
        expect(self.page.locator("#grid")).to_have_attribute("aria-busy", "false")
        return self.page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.dataset.id)")

    def mark(self, id, mark):
        self.tile(id).get_by_role("button", name=mark, exact=True).click()

    def hold(self, pattern):
        """Keep the requests that match from the service, until the function that this gives is called."""
        held = []
        self.page.route(pattern, lambda route: held.append(route))

        def release():
            self.page.route(pattern, lambda route: route.continue_())
            for route in held:
                route.continue_()

        return release

    def sign(self, name):
        self.page.get_by_label("Reviewer").fill(name)
        self.page.get_by_label("Reviewer").blur()

    def expect_counts(self, positive, negative):
        expect(self.page.locator("#positive-count")).to_have_text(str(positive))
        expect(self.page.locator("#negative-count")).to_have_text(str(negative))
