import json
import os
import shutil
import subprocess
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue

import pytest

from racer.report.folder import report

MARKUP = "</script><img src=x onerror=\"document.title='taken'\">"
PLAYER = """<!doctype html><video muted src="report.1.mp4"></video><script>
const video = document.querySelector("video");
const tell = (facts) => fetch("/", {method: "POST", body: JSON.stringify(facts)});
video.onended = () => {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
  canvas.drawImage(video, 0, 0);
  const pixel = (x, y) => [...canvas.getImageData(x, y, 1, 1).data];
  const size = [video.videoWidth, video.videoHeight];
  tell({size, played_s: video.currentTime, sky: pixel(900, 20), grass: pixel(900, 300)});
};
video.onerror = () => tell({error: video.error.message});
video.play().catch((error) => tell({error: error.message}));
</script>"""
FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "media.block-autoplay-until-in-foreground": False,
}


@pytest.fixture
def chromium(tmp_path):
    """The command that starts headless Chromium with a new profile."""
    program = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        "--disable-sync",
        "--no-first-run",
    ]
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    return [program, "--headless", *quiet, *as_root, f"--user-data-dir={tmp_path / 'profile'}"]


@pytest.fixture
def firefox(tmp_path):
    """The command that starts headless Firefox with a new profile."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("needs firefox-esr or firefox on PATH")
    profile = tmp_path / "profile"
    profile.mkdir()
    settings = (f'user_pref("{key}", {json.dumps(on)});' for key, on in FIREFOX_OFFLINE.items())
    (profile / "user.js").write_text("\n".join(settings))
    return [program, "--headless", "--no-remote", "--profile", profile]


def what_the_page_posts(command, page):
    """Serve the page's folder on loopback, open it in a browser, and wait for its first POST."""
    posts = Queue()

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            posts.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=page.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = subprocess.Popen([*command, f"http://127.0.0.1:{server.server_port}/{page.name}"])
        try:
            return posts.get(timeout=120)
        finally:
            browser.terminate()
            browser.wait()
            server.shutdown()


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_the_video_plays_to_its_end_in_a_browser(browser, request, write_record, tmp_path):
    command = request.getfixturevalue(browser)
    report([write_record(["policy"] * 11)], tmp_path / "out", video=True)
    player = tmp_path / "out" / "player.html"
    player.write_text(PLAYER)
    seen = what_the_page_posts(command, player)
    assert "error" not in seen
    assert seen["size"] == [960, 320]
    assert seen["played_s"] == pytest.approx(1.04, abs=0.01)  # There are 26 frames.
    red, green, blue, _ = seen["sky"]
    assert blue > green > red
    red, green, blue, _ = seen["grass"]
    assert green > max(red, blue) + 30


def test_the_page_draws_in_a_browser_and_names_stay_text(chromium, sprint, write_record, tmp_path):
    record = write_record(["policy"] * 14, track=replace(sprint, name=MARKUP))
    record.write_text(record.read_text().replace('"own.py:Own"', '"<b id=bold>x"'))
    report([record, record], tmp_path, video=False)
    command = [*chromium, "--dump-dom", (tmp_path / "report.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert dom.count('class="plotly-graph-div js-plotly-plot"') == 5
    assert "<title>&lt;/script&gt;&lt;img" in dom
    assert ">2. &lt;b id=bold&gt;x (race-" in dom
    assert '<b id="bold">' not in dom
