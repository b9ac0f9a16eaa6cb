"""The review page in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from refiner.events import Thumbnail
from refiner.questions import Browse, ListVerdicts
from refiner.store import placement
from tests.support.processes import Serve, until
from tests.web.calling import BIRDS, CATS, DOGS, HOSTILE, IDS, MISLABELLED, TOKEN, add_pets
from tests.web.reviewing import Review

PICTURE = b"P5 2 2 255\n\x00\xff\xff\x00"
WRITES = re.compile(r"/(events|browse)\?")


@pytest.fixture
def review(page, service, pets):
    review = Review(page, service.http, collection=pets.name, label="cat")
    review.sign("ann")
    return review


def standing(collection):
    collection.wait(collection.end())
    return {(each.id, each.label, each.positive, each.by) for each in collection.ask(ListVerdicts())}


def test_verdicts_change_the_ranking_and_undo_takes_one_back(review, pets):
    before = review.ids()
    best, last = before[0], before[-1]
    review.mark(best, "Negative")
    review.mark(last, "Positive")
    assert review.ids()[0] == last and best not in review.ids()
    review.expect_counts(1, 1)
    expect(review.tile(last)).to_contain_text("1.000")
    assert standing(pets) == {(best, "cat", False, "ann"), (last, "cat", True, "ann")}

    review.button("Undo").click()
    assert review.ids()[0] != last
    review.expect_counts(0, 1)
    assert standing(pets) == {(best, "cat", False, "ann")}


def test_a_picture_opens_its_explanation_and_a_neighbour_opens_its_own(review, pets):
    why = pets.explain(CATS[0], "cat")
    review.button(f"Explain {CATS[0]}").click()
    drawer = review.page.get_by_role("dialog", name=f"{CATS[0]} as cat")
    expect(drawer.get_by_role("row").last).to_contain_text(f"classifier{why.said[0].score:.4g}")
    expect(drawer.locator(".neighbours .picture")).to_have_text([neighbour.id for neighbour in why.neighbours])
    drawer.locator(".neighbours button").first.click()
    expect(review.page.get_by_role("dialog", name=f"{why.neighbours[0].id} as cat")).to_be_visible()


def test_the_keyboard_marks_moves_on_undoes_and_explains(review, pets):
    review.page.get_by_label("Instant update").uncheck()
    ids = review.ids()
    for key in ["p", "ArrowRight", "p", "n", "n", "z", "Enter"]:  # the first key only shows the cursor
        review.page.keyboard.press(key)
    expect(review.page.get_by_role("dialog", name=f"{ids[4]} as cat")).to_be_visible()
    assert standing(pets) == {(ids[1], "cat", True, "ann"), (ids[2], "cat", False, "ann")}


def test_keys_that_outrun_the_service_mark_one_item_each(review, pets):
    review.page.get_by_label("Hide labelled").check()
    ids = review.ids()
    release = review.hold(WRITES)
    for key in "ppnpnz":  # the first key only shows the cursor
        review.page.keyboard.press(key)
    release()
    review.expect_counts(2, 1)
    first = review.ids()[0]
    assert standing(pets) == {(id, "cat", id != ids[1], "ann") for id in ids[:3]}
    assert first not in ids[:3]


def test_a_verdict_shows_while_the_service_is_slow(review):
    ids = review.ids()
    release = review.hold(WRITES)
    review.mark(ids[-1], "Positive")
    expect(review.page.locator(".tile").last).to_have_attribute("data-verdict", "positive")
    expect(review.page.locator("#state")).to_have_text("Updating…")
    release()
    assert review.ids()[0] == ids[-1]


def test_after_a_key_the_cursor_is_on_the_item_that_moved_up(review):
    ids = review.ids()
    for key in "nn":
        review.page.keyboard.press(key)
    review.expect_counts(0, 1)
    assert review.ids()[0] != ids[0]
    expect(review.page.locator(".tile .why").first).to_be_focused()


def test_leaving_asks_first_while_a_verdict_is_on_its_way(review):
    review.hold(WRITES)
    review.mark(CATS[0], "Positive")
    with review.page.expect_event("dialog") as asked:
        review.page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()


def test_leaving_asks_first_until_a_verdict_is_known_to_stand(review, pets):
    def asks():
        return review.page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")

    review.ids()
    pets.wait(pets.push_verdicts("cat", positive=[CATS[0]], by="bob"))
    release = review.hold("**/explain?*")
    with review.page.expect_request("**/explain?*"):
        review.mark(CATS[0], "Negative")
    assert asks()
    release()
    until(lambda: not asks())
    assert standing(pets) == {(CATS[0], "cat", False, "ann")}


def test_without_instant_update_the_grid_holds_still_until_asked(review, pets):
    review.page.get_by_label("Instant update").uncheck()
    before = review.ids()
    review.mark(before[-1], "Positive")
    until(lambda: standing(pets))
    review.expect_counts(1, 0)
    assert review.ids() == before
    review.button("Update").click()
    assert review.ids()[0] == before[-1]
    review.page.get_by_label("Hide labelled").check()
    assert before[-1] not in review.ids()


def test_other_peoples_events_are_announced_but_move_no_tile(review, pets):
    before = review.ids()
    pets.push_verdicts("cat", positive=[BIRDS[0]], by="bob")
    expect(review.page.locator("#state")).to_have_text("New results")
    assert review.ids() == before
    review.button("Update").click()
    assert review.ids()[0] == BIRDS[0]
    expect(review.tile(BIRDS[0])).to_contain_text("bob")


def test_queues_orders_and_pages_show_what_the_service_lists(review, pets):
    def listed(order, offset=0):
        return [card.id for card in pets.ask(Browse("cat", order, offset)).cards]

    assert review.ids() == listed("refined")
    review.button("Next page").click()
    assert review.ids() == listed("refined", 60)
    for name, order in [("Input", "input"), ("Likely wrong", "suspect"), ("Teach the most", "informative")]:
        review.button(name).click()
        assert review.ids() == listed(order)
    review.page.go_back()
    expect(review.button("Likely wrong")).to_have_attribute("aria-pressed", "true")
    expect(review.tile(MISLABELLED).locator(".move")).to_contain_text("↓")


def test_clearing_touches_only_ones_own_verdicts_and_can_be_undone(review, pets):
    pets.push_verdicts("cat", positive=[CATS[0]], by="bob")
    pets.push_verdicts("cat", positive=[CATS[1]], negative=[DOGS[1]], by="ann")
    everyones = standing(pets)
    review.button("Update").click()
    review.mark(CATS[0], "Unlabelled")
    expect(review.page.locator("#toast")).to_contain_text("That verdict is by bob")

    review.button("Clear mine").click()
    review.button("Clear").click()
    review.expect_counts(1, 0)
    assert standing(pets) == {(CATS[0], "cat", True, "bob")}
    review.button("Undo").click()
    review.expect_counts(2, 1)
    assert standing(pets) == everyones


def test_undo_puts_back_what_was_replaced_but_yields_to_later_verdicts(review, pets):
    pets.configure(exclusive=True)
    pets.push_verdicts("cat", positive=CATS[:2], by="bob")
    pets.wait(pets.push_verdicts("dog", positive=[CATS[2]], by="bob"))
    review.button("Input").click()
    for id, mark in zip(CATS, ["Negative", "Negative", "Positive"], strict=False):
        review.mark(id, mark)
    review.ids()
    pets.push_verdicts("cat", negative=[CATS[1]], by="bob")
    for _ in range(3):
        review.button("Undo").click()
    review.ids()
    assert standing(pets) == {
        (CATS[0], "cat", True, "bob"),
        (CATS[1], "cat", False, "bob"),
        (CATS[2], "dog", True, "bob"),
    }


@pytest.mark.parametrize("shown", [False, True], ids=["an unlabelled tile", "an older verdict"])
@pytest.mark.parametrize(("label", "positive"), [("cat", False), ("dog", True)], ids=["same label", "rival"])
def test_undo_puts_back_a_verdict_that_the_grid_did_not_show(review, pets, shown, label, positive):
    pets.configure(exclusive=True)
    pets.wait(pets.push_verdicts(label, **{"positive" if positive else "negative": CATS[:shown]}, by="carol"))
    review.button("Input").click()
    review.ids()
    pets.push_verdicts(label, **{"positive" if positive else "negative": CATS[:1]}, by="bob")
    pets.push_verdicts("dog", negative=[CATS[1]], by="bob")
    before = standing(pets)
    review.mark(CATS[0], "Positive")
    until(lambda: standing(pets) == {(CATS[0], "cat", True, "ann"), (CATS[1], "dog", False, "bob")})
    review.expect_counts(1, 0)
    review.button("Undo").click()
    review.ids()
    assert standing(pets) == before


@pytest.mark.parametrize("overtaken", [False, True])
def test_overruling_an_unseen_verdict_outlasts_an_outage_but_yields_to_a_later_one(review, pets, overtaken):
    review.ids()
    pets.wait(pets.push_verdicts("cat", negative=[CATS[0]], by="bob"))
    review.page.route("**/explain?*", lambda route: route.abort())
    with review.page.expect_request("**/explain?*"):
        review.mark(CATS[0], "Positive")
    if overtaken:
        pets.wait(pets.push_verdicts("cat", negative=[CATS[0]], by="carol"))
    review.mark(CATS[2], "Negative")
    with review.page.expect_response(f"**/explain?id={CATS[2]}*"):  # checks go in order
        review.page.unroute("**/explain?*")
    review.button("Update").click()
    review.ids()
    first = (CATS[0], "cat", False, "carol") if overtaken else (CATS[0], "cat", True, "ann")
    assert standing(pets) == {first, (CATS[2], "cat", False, "ann")}


def test_undo_on_a_still_grid_does_not_bring_back_a_rival_too_early(review, pets):
    pets.configure(exclusive=True)
    pets.wait(pets.push_verdicts("dog", positive=[CATS[0]], by="ann"))
    review.button("Input").click()
    review.page.get_by_label("Instant update").uncheck()
    for mark in ["Positive", "Unlabelled", "Positive"]:
        review.mark(CATS[0], mark)
    review.button("Undo").click()
    review.button("Update").click()
    review.ids()
    assert standing(pets) == set()


def test_an_undo_that_fails_half_way_can_be_finished(review, pets):
    pets.wait(pets.push_verdicts("cat", positive=[CATS[0]], by="bob"))
    review.button("Input").click()
    review.mark(CATS[0], "Negative")
    review.ids()
    review.page.route(
        "**/events?", lambda route: route.abort() if "bob" in route.request.post_data else route.continue_()
    )
    review.button("Undo").click()
    expect(review.page.locator("#toast")).to_contain_text("Not saved")
    review.page.unroute("**/events?")
    review.button("Undo").click()
    review.ids()
    assert standing(pets) == {(CATS[0], "cat", True, "bob")}


def test_undos_that_failed_keep_their_order(review, pets):
    review.button("Input").click()
    review.mark(CATS[0], "Positive")
    review.mark(CATS[0], "Negative")
    review.ids()
    review.page.route("**/events?", lambda route: route.abort())
    review.button("Undo").evaluate("undo => { undo.click(); undo.click(); }")
    expect(review.page.locator("#toast")).to_contain_text("Not saved")
    review.ids()
    review.page.unroute("**/events?")
    review.button("Undo").click()
    review.ids()
    assert standing(pets) == {(CATS[0], "cat", True, "ann")}


def test_tabs_of_one_browser_show_the_name_that_they_sign_with(review, service, pets):
    Review(review.page.context.new_page(), service.http, collection=pets.name).sign("bob")
    expect(review.page.get_by_label("Reviewer")).to_have_value("bob")


def test_a_new_label_is_learnt_from_a_few_clicks_and_exported(review, pets):
    review.button("New label").click()
    review.page.get_by_label("Name").fill("canine ")
    review.button("Start").click()
    expect(review.page).to_have_title(f"canine · {pets.name} · refiner")
    expect(review.tile(CATS[0]).locator(".figures")).to_have_text("unknown")
    review.button(f"Explain {CATS[0]}").click()
    expect(review.page.locator("#toast")).to_contain_text("Nothing to explain yet")
    review.mark(next(id for id in review.ids() if id in DOGS), "Positive")
    assert set(review.ids()[:10]) <= set(DOGS)

    review.button("Export").click()
    with review.page.expect_download() as download:
        review.button("Download").click()
    header, *rows = download.value.path().read_text().splitlines()
    assert (header, len(rows)) == ("id,cat,dog,canine", len(IDS))


def test_the_panels_show_sources_pictures_and_rejections(page, service, pets):
    pets.add_items(["flat"], {"look": [[1, 2]]})
    pets.wait(pets.send(Thumbnail(CATS[0], PICTURE)), settled=True)
    review = Review(page, service.http, collection=pets.name)
    expect(page.get_by_role("img", name=CATS[0])).to_have_js_property("naturalWidth", 2)
    expect(review.tile(CATS[1])).to_contain_text(CATS[1])
    expect(page.locator("#sources")).to_contain_text(f"{pets.sources()[0].reliability:.0%}")
    expect(page.locator("#sources").get_by_role("img")).to_have_count(1)
    review.button("1 event").click()
    expect(page.get_by_role("dialog", name="Rejected events")).to_contain_text(pets.rejected()[0].reason)


def test_a_picture_that_comes_later_appears_unasked(review, pets):
    expect(review.tile(CATS[0])).to_contain_text(CATS[0])
    pets.send(Thumbnail(CATS[0], PICTURE))
    expect(review.page.get_by_role("img", name=CATS[0])).to_have_js_property("naturalWidth", 2)


def test_a_page_past_the_end_shows_the_last(page, service, pets):
    page.goto(f"{service.http}/?collection={pets.name}&label=cat&page={10**12}")
    expect(page.locator("#range")).to_have_text("61\N{EN DASH}120 of 120")


def test_hostile_ids_labels_sources_and_authors_stay_text(page, service, collection):
    label, author = HOSTILE[:2]
    collection.add_items(HOSTILE, {label: [[1, number] for number in range(len(HOSTILE))]})
    for text in HOSTILE:
        collection.push_ranking(text, text, HOSTILE)
    collection.wait(collection.push_verdicts(label, positive=[label], by=author), settled=True)
    review = Review(page, service.http, collection=collection.name, label=label)
    assert sorted(review.ids()) == sorted(HOSTILE)
    expect(review.tile(label).locator(".why")).to_have_text(label + author)
    expect(page.locator("#sources")).to_contain_text(author)
    review.tile(label).locator(".why").click()
    expect(page.locator("#drawer-title")).to_have_text(f"{label} as {label}")
    assert page.locator("body script, body img:not(h1 img)").count() == 0

    page.keyboard.press("Escape")
    page.locator("#label").select_option(value=HOSTILE[-1])
    review.sign("ann")
    review.mark(HOSTILE[-1], "Positive")
    review.ids()
    assert (HOSTILE[-1], HOSTILE[-1], True, "ann") in standing(collection)


def test_the_page_asks_for_the_token_until_it_is_right(page, closed_service):
    pets = add_pets(closed_service.client.collection("behind-a-token"))
    review = Review(page, closed_service.http, collection=pets.name, label="cat")
    page.get_by_label("Token", exact=True).fill("guess")
    review.button("Continue").click()
    expect(page.get_by_text("That token was refused")).to_be_visible()
    page.get_by_label("Token", exact=True).fill(TOKEN)
    review.button("Continue").click()
    review.mark(CATS[0], "Positive")
    assert review.ids()[0] == CATS[0]
    page.reload()
    review.expect_counts(1, 0)
    assert TOKEN not in page.url


def test_empty_states_say_what_to_do_and_give_way_by_themselves(page, service, collection):
    Review(page, service.http, collection=collection.name)
    expect(page.locator("#notice")).to_contain_text("collection")
    collection.configure()
    expect(page.locator("#notice")).to_contain_text(f"refiner push {collection.name}")
    collection.add_items(["a"], {})
    expect(page.locator("#notice")).to_contain_text("No labels yet")
    collection.push_ranking("web", "cat", ["a"])
    expect(page.locator(".tile")).to_have_count(1)


def test_a_verdict_that_could_not_be_saved_is_not_shown_as_saved(review, pets):
    review.ids()
    review.page.context.set_offline(True)
    review.mark(CATS[0], "Positive")
    expect(review.page.locator("#toast")).to_contain_text("Not saved")
    expect(review.page.locator("#notice")).to_contain_text("does not answer")
    review.expect_counts("\N{EN DASH}", "\N{EN DASH}")
    review.page.context.set_offline(False)
    expect(review.tile(CATS[0])).to_have_attribute("data-verdict", "unlabelled")
    expect(review.button("Undo")).to_be_disabled()
    assert not standing(pets)


def test_the_page_recovers_when_its_collection_is_dropped_and_made_again(review, service, pets):
    review.mark(CATS[0], "Positive")
    review.ids()
    placement.drop(pets.redis, pets.keys)
    expect(review.page.locator(".tile")).to_have_count(0)
    review.page.keyboard.press("z")  # its event would make the collection again
    review.page.evaluate("import('./page/verdicts.js').then(({ sent }) => sent())")
    assert pets.name not in service.client.collections()
    pets.push_ranking("web", "cat", ["new"])
    assert review.ids() == ["new"]


def test_the_page_and_its_undo_outlive_a_restart_of_the_service(page, tmp_path):
    with Serve(None, tmp_path / "data") as serve:
        pets = add_pets(serve.client.collection("pets"))
        review = Review(page, serve.http, collection="pets", label="cat")
        review.sign("ann")
        for id in CATS[:2]:
            review.mark(id, "Positive")
        review.ids()
        serve.process.terminate()
        serve.process.wait(30)
        expect(page.locator("#warning")).to_contain_text("does not answer")
        serve.start()
        expect(page.locator("#warning")).to_be_hidden()
        review.button("Undo").click()
        review.ids()
        assert standing(pets) == {(CATS[0], "cat", True, "ann")}


def test_a_tap_leaves_no_mark_on_the_tile_that_moves_in(browser, service, pets):
    with browser.new_context(has_touch=True, is_mobile=True) as phone:
        review = Review(phone.new_page(), service.http, collection=pets.name, label="cat")
        review.ids()
        crosses = review.page.get_by_role("button", name="Negative")
        crosses.first.tap()
        review.ids()
        crosses.first.hover()
        expect(crosses.first).to_have_css("color", crosses.last.evaluate("cross => getComputedStyle(cross).color"))


def test_the_page_fits_a_phone(review):
    review.page.set_viewport_size({"width": 340, "height": 700})
    review.ids()
    assert review.page.evaluate("document.documentElement.scrollWidth") == 340
