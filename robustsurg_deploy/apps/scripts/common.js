// What the three panels share. One frame is asked for at a time, which bounds lag.
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const visit = { base: null, classes: [], style: {} };
const ready = new Promise((resolve) => (visit.markReady = resolve));
const address = (route, query = {}) =>
  `${visit.base}/${route}?${new URLSearchParams({ ...visit.style, ...query })}`;

class Unreachable extends Error {
  message = "The app cannot be reached.";
}

// Resolves to the status code, the X-Status header and the body, once all have arrived.
async function ask(route, query, options = {}) {
  await ready;
  let response, body;
  try {
    response = await fetch(address(route, query), { cache: "no-store", ...options });
    body = await response.blob();
  } catch (error) {
    throw options.signal?.aborted ? error : new Unreachable();
  }
  const json = async () => JSON.parse(await body.text());
  if (!response.ok) {
    const { detail } = await json().catch(() => ({}));
    throw new Error(typeof detail === "string" ? detail : `The app failed (${response.status}).`);
  }
  return { code: response.status, status: JSON.parse(response.headers.get("X-Status")), body, json };
}

// A panel is in one state: idle, uploading, playing, stalled, finished, partial or failed.
// It does one thing at a time, and beginning another aborts the first.
class Panel {
  #work = new AbortController();
  #recent = [];

  constructor(name) {
    this.id = `rs-${name}`;
  }
  find = (selector = "") => document.querySelector(`#${this.id} ${selector}`);

  get state() {
    return this.find()?.dataset.state;
  }

  enter(state, message = "") {
    this.find().dataset.state = state;
    this.find(".rs-message").textContent = message;
    this.find(".rs-warning").hidden = true;
    this.showLegend();
  }

  refuse(text) {
    this.find(".rs-refusal").textContent = text;
  }

  abort() {
    this.#work.abort();
  }

  async run(action, whenFailed = (message) => this.enter("failed", message)) {
    this.abort();
    const { signal } = (this.#work = new AbortController());
    this.#recent = [];
    try {
      await action(signal);
    } catch (error) {
      if (!signal.aborted) await whenFailed(error.message);
    }
  }

  // Like `ask`, but it waits out a lost connection.
  async keepAsking(route, query, signal, options = {}) {
    for (let wasLost = false; ; wasLost = true) {
      try {
        const answer = await ask(route, query, { signal, ...options });
        signal?.throwIfAborted();
        if (wasLost) this.refuse("");
        return answer;
      } catch (error) {
        if (!(error instanceof Unreachable)) throw error;
        this.refuse(`${error.message} Trying again…`);
        await pause(300);
      }
    }
  }

  checkSize(file) {
    const { limit } = this.find(".rs-drop").dataset;
    if (file.size > limit * 1e6) throw new Error(`${file.name} is past the limit of ${limit} MB.`);
  }

  showLegend() {
    const shown = (visit.style.classes ?? []).map((id) => visit.classes[id] ?? []);
    const entries = shown
      .filter(([, , role]) => role === "anatomy" || role === "equipment")
      .map(([title, colour]) => make("li", {}, make("i", { style: `background:rgb(${colour})` }), title));
    this.find(".rs-legend")?.replaceChildren(...entries);
  }

  async draw(canvas, { status, body }, signal) {
    let picture = await createImageBitmap(body);
    const resizeWidth = Math.round(picture.width * (status.pixel_aspect ?? 1));
    if (resizeWidth !== picture.width) {
      picture = await createImageBitmap(picture, { resizeWidth, resizeHeight: picture.height });
    }
    signal?.throwIfAborted();
    if (canvas.width !== picture.width || canvas.height !== picture.height) {
      Object.assign(canvas, { width: picture.width, height: picture.height });
    }
    canvas.getContext("bitmaprenderer").transferFromImageBitmap(picture);
  }

  showMeters({ familiar }, fps, latency) {
    this.find(".rs-warning").hidden = familiar !== false;
    document.getElementById("rs-fps").textContent = fps ? fps.toFixed(0) : "-";
    const meter = document.getElementById("rs-latency");
    meter.textContent = `${latency.toFixed(1)} ms`;
    meter.className = latency > meter.dataset.budget ? "rs-over" : "rs-within";
  }

  async showMoving(answer, signal, capturedAt) {
    await this.draw(this.find("canvas"), answer, signal);
    if (this.state !== "playing") this.enter("playing");
    const now = performance.now(), recent = this.#recent;
    recent.push({ now, latency: answer.status.latency_ms });
    if (now - recent[0].now > 500) {
      const mean = recent.reduce((sum, each) => sum + each.latency, 0) / recent.length;
      this.showMeters(answer.status, (1000 * (recent.length - 1)) / (now - recent[0].now), mean);
      this.#recent = recent.slice(-1);
    }
    document.dispatchEvent(new CustomEvent("robustsurg:frame", { detail: { lag: now - capturedAt } }));
  }
}
