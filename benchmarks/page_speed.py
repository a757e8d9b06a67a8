"""Page actions in Chromium, from the click until the page has finished drawing.

python benchmarks/page_speed.py WORKSPACE... [--rounds 10] [--visitors 10 --train MODEL]

A cell holds the seconds of the first time, then the median and the slowest of the later ones.
The first visitor reads the first page for --reading seconds, and each round opens a person not seen
before. With --visitors, one visitor goes alone, and then that many at once while MODEL trains.
Each checks that it sees its own person. Browsers here take the server's processors, as real
visitors' do not. So the same is asked by light visitors, which draw nothing and all ask at the same
moment: by them alone, which shows the server's part of a wait, and with one browser among them.
"""

import argparse
import asyncio
import re
import shutil
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, redirect_stdout
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from sys import stderr

import numpy as np
import psutil
from light_visitor import LightVisitor
from measuring import Cells, by_workspace, seconds_of
from playwright.async_api import Browser, Page, async_playwright

from recsys_core import Who, Workspace
from recsys_core.cases.loading import test_numbers
from recsys_core.cli.dashboard import ADDRESS, dashboard, free_port
from recsys_core.maps.stored import DEFAULT_POINTS

TIMEOUT_SECONDS = 300
SEARCH = "Find a user or session"
VIEWS = re.compile("^(View|Section|Show)$")  # the label of a page's row of views
# A busy browser may never show that a run began, so this listens for the server's word that one has
# ended: a short message that closes with `script_finished=0`, which is the bytes 48 and 0.
LISTEN = """window.WebSocket = class extends WebSocket { constructor(...given) {
    super(...given);
    this.addEventListener('message', ({data}) => {
        const bytes = new Uint8Array(data);
        window.hasEnded ||= bytes.length < 200 && bytes.at(-2) === 48 && bytes.at(-1) === 0;
    });
} }"""
# Resolves when the next run has ended, and is drawn.
WATCH = """() => { window.hasEnded = false; window.finished = new Promise(resolve => {
    const app = document.querySelector('[data-testid=stApp]');
    new MutationObserver((_, observer) => {
        if (!window.hasEnded || app.dataset.testScriptState !== 'notRunning') return;
        observer.disconnect();
        resolve();
    }).observe(app, {attributeFilter: ['data-test-script-state'], childList: true, subtree: true});
}) }"""
IDLE = "[data-testid=stApp][data-test-script-state=notRunning] :is(.lead, .notice)"
Timings = dict[str, list[float]]


@dataclass
class Site:
    browser: Browser
    url: str
    server: psutil.Process
    known_failures: tuple[str, ...]  # how the Data page's notices of earlier failed fits begin
    start: asyncio.Barrier = field(default_factory=lambda: asyncio.Barrier(1))  # of each action
    seconds: Timings = field(default_factory=lambda: defaultdict(list))
    cpu: Timings = field(default_factory=lambda: defaultdict(list))

    async def open(self, path: str) -> Page:
        context = await self.browser.new_context(viewport={"width": 1366, "height": 900})
        context.set_default_timeout(1000 * TIMEOUT_SECONDS)
        await context.add_init_script(LISTEN)
        page = await context.new_page()
        await page.goto(f"{self.url}/{path}")
        await page.wait_for_selector(IDLE)
        return page

    async def time(self, page: Page, name: str, action: Awaitable[None]) -> None:
        await page.wait_for_selector(IDLE)
        await page.evaluate(WATCH)
        await self.start.wait()
        spent, started = self._spent(), time.perf_counter()
        await action
        await asyncio.wait_for(page.evaluate("window.finished"), TIMEOUT_SECONDS)
        self.seconds[name].append(time.perf_counter() - started)
        self.cpu[name].append(self._spent() - spent)
        print(f"{name}: {self.seconds[name][-1]:.2f} s", file=stderr)
        faults = await page.locator("[data-testid=stException], .notice.error").all_inner_texts()
        if errors := [text for text in faults if not text.startswith(self.known_failures)]:
            raise SystemExit(f"{name} failed: {errors}")

    def _spent(self) -> float:
        family = [self.server, *self.server.children(recursive=True)]
        return sum(sum(each.cpu_times()[:2]) for each in family)


@asynccontextmanager
async def serving(workspace: Workspace) -> AsyncIterator[Site]:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        port, models = free_port(None), workspace.models()
        failed = tuple(models.loc[models["state"] == "failed", "title"] + " failed.")
        with redirect_stdout(stderr), dashboard(workspace.folder, port, browser=False) as server:
            yield Site(browser, f"http://{ADDRESS}:{port}", psutil.Process(server.pid), failed)


async def visit(site: Site, users: list[str], reading: float, given: argparse.Namespace) -> None:
    page = await site.open("recommendations")
    await asyncio.sleep(reading)
    links = page.get_by_test_id("stTopNavLink")
    names = in_order(given.pages or await links.locator("p").all_inner_texts())
    for user in users:
        search = page.get_by_label(SEARCH)
        await search.fill(user)
        await site.time(page, "find a person", search.press("Enter"))
        for name in names:
            await site.time(page, f"open {name}", links.filter(has_text=name).click())
            if not given.pages:
                await tour(site, page, name)
        if user not in await page.locator(".lead").first.inner_text():
            raise SystemExit(f"The visitor who chose {user} was shown someone else.")
    await page.context.close()


async def visit_lightly(site: Site, users: list[str], pages: list[str], seconds: Timings) -> None:
    async def timed(name: str, action: Awaitable[None]) -> None:
        await site.start.wait()
        started = time.perf_counter()
        await asyncio.wait_for(action, TIMEOUT_SECONDS)
        seconds[name].append(time.perf_counter() - started)
        if errors := visitor.html('class="notice error"'):
            raise SystemExit(f"{name} failed: {errors}")

    visitor = await LightVisitor.of(site.url)
    await visitor.open("Recommendations")
    for user in users:
        await timed("find a person", visitor.enter(SEARCH, user))
        for name in in_order(pages):
            await timed(f"open {name}", visitor.open(name))
        if user not in visitor.html('class="lead"')[0]:
            raise SystemExit(f"The visitor who chose {user} was shown someone else.")
    await visitor.socket.close()


def in_order(pages: list[str]) -> list[str]:
    order = {"Explanation": -1, "Recommendations": 1}  # a round ends where the next one searches
    return sorted(dict.fromkeys([*pages, "Recommendations"]), key=lambda name: order.get(name, 0))


async def tour(site: Site, page: Page, name: str) -> None:
    """Each of a page's views, ending with the one that it opened on."""
    row = page.get_by_role("radiogroup", name=VIEWS).first
    others, own = [
        await row.get_by_role("radio", checked=on).all_inner_texts() for on in (False, True)
    ]
    for view in others and [*others, *own]:
        await site.time(page, f"{name}: {view}", row.get_by_text(view, exact=True).click())


async def alone(workspace: Workspace, given: argparse.Namespace) -> Cells:
    made = seconds_of(lambda: workspace.map(points=DEFAULT_POINTS))
    linked = []
    async with serving(workspace) as site:
        for wait in (0, given.reading):
            await asyncio.sleep(wait)
            started = time.perf_counter()
            await site.open("explanation")
            linked.append(time.perf_counter() - started)
    async with serving(workspace) as site:
        await visit(site, people(workspace, given.rounds), given.reading, given)
    cells = {
        "make the first map": f"{made:.1f}",
        "a link to Explanation, the moment that the server starts": f"{linked[0]:.1f}",
        "the same link later, which is mostly a new browser's loading": f"{linked[1]:.1f}",
    }
    cells |= {name: cell(seconds, 1) for name, seconds in site.seconds.items()}
    costly = [name for name in ("open Explanation", "open Map") if name in site.cpu]
    return cells | {f"{name}, in the server's CPU time": cell(site.cpu[name], 1) for name in costly}


async def together(workspace: Workspace, given: argparse.Namespace) -> Cells:
    count, rounds = given.visitors, max(given.rounds, 5)
    users = iter(people(workspace, 2 * rounds + count * (given.rounds + 2 * rounds)))

    async def crowd(browsers: int, light: int, rounds: int, reading: float = 0) -> Timings:
        """The browsers' times, if there are any."""
        site.seconds, unseen = defaultdict(list), defaultdict(list)
        site.start = asyncio.Barrier(browsers + light if light else 1)
        shares = [list(islice(users, rounds)) for _ in range(browsers + light)]
        await asyncio.gather(
            *(visit(site, share, reading, given) for share in shares[:browsers]),
            *(visit_lightly(site, share, given.pages, unseen) for share in shares[browsers:]),
        )
        return site.seconds or unseen

    workspace.map()
    async with serving(workspace) as site:
        browser, light = await crowd(1, 0, rounds, given.reading), await crowd(0, 1, rounds)
        build = workspace.start_training([given.train], again=True) if given.train else None
        crowds = {
            "a browser among light visitors": (await crowd(1, count - 1, rounds), 1, browser),
            "the server's part, by light visitors": (await crowd(0, count, rounds), count, light),
            "all in browsers, on its cores": (await crowd(count, 0, given.rounds), count, browser),
        }
        if build:
            build.stop()
    return {
        f"{name}: {who}": f"{cell(seconds, firsts)}: "
        f"{np.median(seconds[firsts:]) / np.median(one[name][1:]):.1f}× one visitor's "
        f"{np.median(one[name][1:]):.2f}"
        for who, (timings, firsts, one) in crowds.items()
        for name, seconds in timings.items()
    }


def people(workspace: Workspace, count: int) -> list[str]:
    numbers = np.random.default_rng(0).choice(test_numbers(workspace.reader), count, replace=False)
    return [workspace.case(Who(case=int(number))).user_id for number in numbers]


def cell(seconds: list[float], visitors: int) -> str:
    later = seconds[visitors:]
    return f"{seconds[0]:.2f} / {np.median(later):.2f} / {max(later):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=10, help="At least 2.")
    parser.add_argument("--reading", type=float, default=5)
    parser.add_argument("--pages", nargs="+", help="Only these, without their views.")
    parser.add_argument("--visitors", type=int, default=1)
    parser.add_argument("--train")
    given = parser.parse_args()
    if given.visitors > 1:
        given.pages = given.pages or ["Explanation"]
    measure = alone if given.visitors == 1 else together
    columns = [asyncio.run(measure(Workspace(folder), given)) for folder in given.workspaces]
    print(by_workspace("action", given.workspaces, columns))


if __name__ == "__main__":
    main()
