"""What a person does in the app's page."""

from playwright.sync_api import expect

from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.browser import press

PHANTOM = Phantom(size=(240, 426)).draw(0)[0]


def choose(page, file, panel="video"):
    page.locator(f"#rs-{panel} input[type=file]").set_input_files(file)


def replace_with(page, file):
    choose(page, file)
    press(page, "Replace them")


def named(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def expect_state(page, state, panel="video"):
    expect(page.locator(f"#rs-{panel}")).to_have_attribute("data-state", state)


def save(page, title, role="button"):
    with page.expect_download() as started:
        page.locator(".rs-downloads:visible").get_by_role(role, name=title, exact=True).click()
    return started.value


def download(page, title, role="button"):
    return save(page, title, role).path()


def click_picture(page, x, y):
    """At one of the frame's pixels. The picture has bars beside or above it."""
    canvas = page.locator("#rs-video canvas")
    box = canvas.bounding_box()
    width, height = canvas.evaluate("canvas => [canvas.width, canvas.height]")
    scale = min(box["width"] / width, box["height"] / height)
    left = box["width"] / 2 + scale * (x - width / 2)
    top = box["height"] / 2 + scale * (y - height / 2)
    canvas.click(position={"x": left, "y": top})
