// What the three panels share. One frame is asked for at a time, which bounds lag.
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

function showDialog(heading, ...content) {
  const dialog = make("dialog", { className: "rs-question", ariaLabel: heading }, make("p", {}, heading), ...content);
  dialog.addEventListener("close", () => dialog.remove());
  document.querySelector(".rs-header").append(dialog);
  dialog.showModal();
  return dialog;
}

// Resolves to whether the person agrees. Escape, and Enter at once, both decline.
function agrees(question, yes, no) {
  const choices = [make("button", { autofocus: true }, no), make("button", { value: "yes" }, yes)];
  const dialog = showDialog(question, make("form", { method: "dialog" }, ...choices));
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

function showMeters(fps, latency) {
  document.getElementById("rs-fps").textContent = fps ? fps.toFixed(0) : "-";
  const meter = document.getElementById("rs-latency");
  meter.textContent = latency ? `${latency.toFixed(1)} ms` : "-";
  meter.className = !latency ? "" : latency > meter.dataset.budget ? "rs-over" : "rs-within";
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

  get isInView() {
    return Boolean(this.find()?.offsetParent);
  }

  enter(state, message = "") {
    this.find().dataset.state = state;
    this.#say(".rs-message", message);
    this.showFamiliar({});
    this.showLegend();
    if (this.isInView) showMeters();
    if (state === "idle") this.forget();
  }

  // Takes what was cleared out of the page, and not only out of view.
  forget() {
    for (const selector of [".rs-name", ".rs-warnings", ".rs-results"]) this.find(selector).replaceChildren();
    for (const canvas of this.find().querySelectorAll("canvas")) {
      canvas.getContext("bitmaprenderer").transferFromImageBitmap(null);
    }
  }

  refuse(text) {
    if (this.#say(".rs-refusal", text)) this.find(".rs-view").scrollIntoView({ block: "nearest" });
  }

  // Whether that is news.
  #say(selector, text) {
    const line = this.find(selector), isNew = line.textContent !== text;
    if (isNew) line.textContent = text;
    return isNew && text !== "";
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
        if (wasLost) this.refuse("");
        return answer;
      } catch (error) {
        if (!(error instanceof Unreachable)) throw error;
        this.refuse(`${error.message} Trying again…`);
        await pause(300);
      }
    }
  }

  async upload(route, file, signal) {
    const { limit } = this.find(".rs-drop").dataset;
    if (file.size > limit * 1e6) throw new Error(`${file.name} is past the limit of ${limit} MB.`);
    const onProgress = (share) => {
      const text = share < 1 ? `Sending ${file.name}: ${Math.floor(100 * share)}%` : `Reading ${file.name}…`;
      this.enter("uploading", text);
      this.showProgress(share);
    };
    onProgress(0);
    await ask(route, { name: file.name }, { method: "POST", body: file, signal, onProgress });
  }

  showProgress(share) {
    this.find(".rs-stage").style.setProperty("--done", share.toFixed(2)); // each change costs a layout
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

  showFamiliar({ familiar }) {
    const warning = this.find(".rs-unfamiliar"), isHidden = familiar !== false;
    if (warning.hidden !== isHidden) warning.hidden = isHidden;
  }

  async showMoving(answer, signal, capturedAt) {
    await this.draw(this.find("canvas"), answer, signal);
    if (this.state !== "playing") this.enter("playing");
    this.showFamiliar(answer.status);
    const now = performance.now(), recent = this.#recent;
    recent.push({ now, latency: answer.status.latency_ms });
    if (now - recent[0].now > 500) {
      const mean = recent.reduce((sum, each) => sum + each.latency, 0) / recent.length;
      if (this.isInView) showMeters((1000 * (recent.length - 1)) / (now - recent[0].now), mean);
      this.#recent = recent.slice(-1);
    }
    document.dispatchEvent(new CustomEvent("robustsurg:frame", { detail: { lag: now - capturedAt } }));
  }
}
