"""The page, in a real Chromium whose webcam shows one of IMM's photos."""

import os
import shutil

import facecore as fc
import pytest
from playwright.sync_api import expect, sync_playwright

NAME = "<img src=x onerror=alert(1)> Zoë/1"


@pytest.fixture
def page(serve, library, imm, tmp_path):
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is missing")
    (camera := tmp_path / "camera.mjpeg").write_bytes(imm(2, 1).read_bytes() * 10)
    flags = [f"--use-fake-{part}-for-media-stream" for part in ("ui", "device")]
    flags += [f"--use-file-for-fake-video-capture={camera}"]
    server, problems = serve("--library", library.path), []
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=flags).new_page()
        page.on("pageerror", problems.append)
        page.on("request", lambda r: server.address in r.url or problems.append(r.url))
        page.goto(f"{server.address}/#key={server.key}")
        yield page
    assert problems == []


def test_enrolling_trying_renaming_and_erasing(page, imm, tmp_path):
    page.get_by_label("Name", exact=True).fill(NAME)
    assert "key" not in page.url
    page.locator("[type=file]").set_input_files([imm(1, 1), imm(1, 3)])
    expect(page.get_by_role("heading", name=NAME)).to_contain_text("2 photos")
    page.get_by_label("Name", exact=True).fill("Bob")
    page.get_by_text("Use webcam").click()
    page.get_by_text("Take photo").click()
    expect(page.get_by_role("heading", name="Bob")).to_contain_text("1 photo")
    page.get_by_text("Check for mistakes").click()
    expect(page.get_by_text("No likely mistakes")).to_be_visible()

    page.get_by_role("link", name="Try").click()
    page.get_by_text("Choose a photo").wait_for()
    for photo, text in (imm(1, 2), NAME), (imm(5, 1), "No name: unlike anybody"):
        page.locator("[type=file]").set_input_files(photo)
        expect(page.get_by_role("listitem")).to_contain_text(text)
    page.get_by_text("Webcam on or off").click()
    expect(page.locator(".box.known")).to_contain_text("Bob")

    page.get_by_role("link", name="People").click()
    page.on("dialog", lambda dialog: dialog.accept("Ada"))
    page.get_by_role("button", name="Rename").first.click()
    expect(page.get_by_role("heading", name="Ada")).to_be_visible()
    page.get_by_role("button", name="Erase", exact=True).last.click()
    expect(page.get_by_role("heading", name="Bob")).to_have_count(0)
    assert fc.Gallery(tmp_path / "g").counts == {"Ada": 2}


def test_naming_joining_and_rejecting_on_a_phone(page, library):
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("link", name="Library").click()
    page.get_by_placeholder("Who is this?").first.fill(NAME)
    page.keyboard.press("Enter")
    expect(page.get_by_text("2 groups")).to_be_visible()
    expect(page.get_by_placeholder("Who is this?").first).to_be_focused()
    page.get_by_text("Join…").first.click()
    page.get_by_text("Join this").last.click()
    expect(page.get_by_text("5 faces")).to_be_visible()

    page.get_by_role("button", name="Named", exact=True).click()
    expect(page.get_by_role("heading", name=NAME)).to_be_visible()
    page.get_by_text("See all").click()
    page.get_by_text("Back").wait_for()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Reject face").first.click()
    expect(page.get_by_text("3 faces")).to_be_visible()
    page.locator(".open").first.click()
    expect(page.locator("dialog img")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert [(g.name, g.size) for g in library.groups()] == [(None, 5), (NAME, 3), (None, 1)]
