// Moves pictures between the page and routes.py. One frame is asked for at a time, which bounds lag.
window.robustsurg = (() => {
  const find = (panel, selector) => document.querySelector(`#rs-${panel} ${selector}`);
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  let base, classes, markReady;
  const ready = new Promise((resolve) => (markReady = resolve));
  let style = {};
  let turn = 0; // a loop ends when a newer one has begun
  let camera = null, upload = null, hasImage = false, imageTurn = 0;
  let recent = [];

  async function ask(route, query = {}, options = {}) {
    await ready;
    const url = `${base}/${route}?${new URLSearchParams({ ...style, ...query })}`;
    const response = await fetch(url, { cache: "no-store", ...options });
    if (!response.ok) throw new Error((await response.json()).detail);
    return response;
  }

  function say(panel, text) {
    Object.assign(find(panel, ".rs-message"), { textContent: text, hidden: !text });
  }

  async function attempt(panel, action) {
    say(panel, "");
    try {
      await action();
    } catch (error) {
      say(panel, error instanceof TypeError ? "The app cannot be reached." : error.message);
    }
  }

  function showOnly(panel, selector) {
    for (const child of find(panel, ".rs-stage").children) child.hidden = !child.matches(selector);
  }

  async function draw(canvas, response) {
    const status = JSON.parse(response.headers.get("X-Status"));
    const picture = await createImageBitmap(await response.blob());
    const width = Math.round(picture.width * (status.pixel_aspect ?? 1));
    if (canvas.width !== width || canvas.height !== picture.height) {
      Object.assign(canvas, { width, height: picture.height });
    }
    canvas.getContext("2d", { alpha: false }).drawImage(picture, 0, 0, width, picture.height);
    picture.close();
    return status;
  }

  function showStatus(panel, status, fps, latency) {
    find(panel, ".rs-warning").hidden = status.familiar !== false;
    document.getElementById("rs-fps").textContent = fps ? fps.toFixed(0) : "-";
    const meter = document.getElementById("rs-latency");
    meter.textContent = `${latency.toFixed(1)} ms`;
    meter.className = latency > meter.dataset.budget ? "rs-over" : "rs-within";
  }

  async function showFrame(panel, response, capturedAt) {
    const canvas = find(panel, "canvas");
    const status = await draw(canvas, response);
    if (canvas.hidden) showOnly(panel, "canvas");
    const now = performance.now();
    recent.push({ now, latency: status.latency_ms });
    if (now - recent[0].now > 500) {
      const mean = recent.reduce((sum, each) => sum + each.latency, 0) / recent.length;
      showStatus(panel, status, (1000 * (recent.length - 1)) / (now - recent[0].now), mean);
      recent = recent.slice(-1);
    }
    if (status.total) canvas.parentNode.style.setProperty("--done", status.count / status.total);
    document.dispatchEvent(new CustomEvent("robustsurg:frame", { detail: { lag: now - capturedAt } }));
    return status;
  }

  function takeOver(panel) {
    closeCamera();
    upload?.abort();
    recent = [];
    find(panel, ".rs-warning").hidden = true;
    // The server keeps one playback for each visit, so the last one's results go too.
    find("video", ".rs-results").replaceChildren();
    find("video", "video").removeAttribute("src");
    showOnly("video", ".rs-drop");
    return ++turn;
  }

  function closeCamera() {
    camera?.getTracks().forEach((track) => track.stop());
    camera = null;
  }

  function play(panel, route, file) {
    return attempt(panel, async () => {
      const mine = takeOver(panel);
      upload = new AbortController();
      const limit = find(panel, ".rs-drop").dataset.limit;
      if (file?.size > limit * 1e6) throw new Error(`That file is past the limit of ${limit} MB.`);
      if (file) say(panel, `Reading ${file.name}…`);
      await ask(route, { name: file?.name }, { method: "POST", body: file, signal: upload.signal });
      say(panel, "");
      for (let after = 0; mine === turn; ) {
        const response = await ask("frame", { after });
        if (mine !== turn) return;
        if (response.status === 205) return showOutcome(panel);
        if (response.status === 200) after = (await showFrame(panel, response)).count;
      }
    });
  }

  async function showOutcome(panel) {
    const { message, downloads, timeline } = await (await ask("outcome")).json();
    say(panel, message);
    find(panel, ".rs-stage").style.removeProperty("--done");
    if (!downloads["overlay.mp4"]) return;
    const link = (name) => `${base}/files/${name}?turn=${turn}`;
    const video = Object.assign(find(panel, "video"), { src: link("overlay.mp4") });
    video.addEventListener("loadeddata", () => showOnly(panel, "video"), { once: true });
    const links = Object.entries(downloads).map(([name, title]) =>
      make("a", { href: link(name), download: name }, title),
    );
    find(panel, ".rs-results").replaceChildren(
      make("div", { className: "rs-downloads" }, "Download:", ...links),
      make("div", { className: "rs-timeline", innerHTML: timeline }), // escaped by the server
    );
  }

  function webcam() {
    return attempt("live", async () => {
      const mine = takeOver("live");
      await ask("stop", {}, { method: "POST" });
      if (!navigator.mediaDevices) throw new Error("Browsers share a camera only with localhost or HTTPS.");
      const stream = await navigator.mediaDevices.getUserMedia({ video: { width: 854, height: 480 } });
      if (mine !== turn) return stream.getTracks().forEach((track) => track.stop());
      camera = stream;
      const video = make("video", { srcObject: stream, muted: true, playsInline: true });
      await video.play();
      const grab = make("canvas", {});
      try {
        while (camera === stream && stream.active) {
          const capturedAt = performance.now();
          Object.assign(grab, { width: video.videoWidth, height: video.videoHeight });
          grab.getContext("2d").drawImage(video, 0, 0);
          // toBlob waits for the browser to be idle, which it never is here.
          const body = await (await fetch(grab.toDataURL("image/jpeg", 0.9))).blob();
          await showFrame("live", await ask("camera", {}, { method: "POST", body }), capturedAt);
          await new Promise((resolve) => setTimeout(resolve, capturedAt + 33 - performance.now()));
        }
      } finally {
        if (camera === stream) closeCamera();
      }
    });
  }

  function openImage(file) {
    return attempt("image", async () => {
      const response = await ask("image", { name: file.name }, { method: "POST", body: file });
      await draw(find("image", "canvas"), response);
      hasImage = true;
      await paintImage();
    });
  }

  async function paintImage() {
    const mine = ++imageTurn;
    const response = await ask("image");
    if (mine !== imageTurn) return;
    const status = await draw(find("image", "canvas + canvas"), response);
    showOnly("image", ".rs-compare");
    showStatus("image", status, 0, status.latency_ms);
    const rows = style.classes.map((id) => {
      const [title, colour] = classes[id];
      const percent = `${(100 * status.shares[id]).toFixed(1)}%`;
      const bar = make("i", { style: `width:${percent};background:rgb(${colour})` });
      return make("li", {}, make("span", {}, title), make("span", {}, bar), make("span", {}, percent));
    });
    find("image", ".rs-results").replaceChildren(make("ul", { className: "rs-areas" }, ...rows));
  }

  function openFile(event, file) {
    const panel = event.target.closest("#rs-video, #rs-image");
    if (panel && file) panel.id === "rs-image" ? openImage(file) : play("video", "recording", file);
  }

  document.addEventListener("change", (event) => {
    if (event.target.type !== "file") return;
    openFile(event, event.target.files[0]);
    event.target.value = "";
  });
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    openFile(event, event.dataTransfer.files[0]);
  });
  document.addEventListener("input", ({ target }) => {
    target.closest(".rs-compare")?.style.setProperty("--split", `${target.value}%`);
  });

  return {
    play,
    webcam,
    choose: (panel) => find(panel, "input[type=file]").click(),
    stop() {
      closeCamera();
      upload?.abort(new Error("Stopped."));
      attempt("video", () => ask("stop", {}, { method: "POST" }));
    },
    restyle(usual, rare, opacity, outlines, real_speed) {
      style = { classes: [...usual, ...(rare ?? [])].sort((a, b) => a - b), opacity, outlines, real_speed };
      if (hasImage) attempt("image", paintImage);
    },
    begin(visit) {
      base = `${location.pathname.replace(/\/$/, "")}/visit/${visit.token}`;
      classes = visit.classes;
      const swatches = classes.map(
        ([, colour], id) => `.rs-classes label:has([name="${id}"]) { --swatch: rgb(${colour}) }`,
      );
      document.head.append(make("style", {}, swatches.join("\n")));
      setInterval(() => navigator.sendBeacon(`${base}/alive`), 30000);
      addEventListener("pagehide", () => navigator.sendBeacon(`${base}/end`));
      markReady();
    },
  };
})();
