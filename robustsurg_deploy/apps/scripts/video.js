// A recording: watched while it is processed, and then reviewed.
const clockOf = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(2).padStart(5, "0")}`;

const video = new (class extends Panel {
  #shown = { position: 0, time: 0 };
  #wanted = null; // the newest seek; those before it are not fetched
  #target = 0;
  #seeking = false;
  #playback = null;
  #chartsTimer;

  get inReview() {
    return ["finished", "partial"].includes(this.state);
  }

  play(route, file) {
    const begin = async (signal) => {
      if (file) this.checkSize(file);
      this.#pause();
      this.enter("uploading", file ? `Reading ${file.name}…` : "Starting…");
      await ask(route, file ? { name: file.name } : {}, { method: "POST", body: file, signal });
      this.#shown = { position: 0, time: 0 };
      await this.#follow(signal);
    };
    this.refuse("");
    return this.run(begin, (message) => (this.refuse(message), this.restore()));
  }

  // Show whatever the server has for this visit.
  restore = () => this.run((signal) => this.#follow(signal));

  async #follow(signal) {
    const outcome = async () => (await this.keepAsking("outcome", {}, signal)).json();
    let now = await outcome();
    for (let after = 0; now.state === "playing"; ) {
      const answer = await this.keepAsking("frame", { of: "recording", after, legend: false }, signal);
      if (answer.code === 205) now = await outcome();
      if (answer.code !== 200) continue;
      await this.showMoving(answer, signal);
      after = answer.status.count;
      const done = after / answer.status.total || 0; // rounded, since each change costs a layout
      this.find(".rs-stage").style.setProperty("--done", done.toFixed(2));
    }
    signal.throwIfAborted();
    this.enter(now.state, now.message);
    if (!this.inReview) return;
    this.find("[type=range]").max = now.frames - 1;
    const links = Object.entries(now.downloads).map(([name, title]) =>
      make("button", { type: "button", onclick: () => this.#download(name, title) }, title),
    );
    this.find(".rs-results").replaceChildren(
      make("p", { className: "rs-name" }, now.name),
      ...now.warnings
        .filter((text) => !text.startsWith("Partial"))
        .map((text) => make("p", { className: "rs-warning" }, text)),
      make("div", { className: "rs-downloads" }, "Download:", ...links, make("span", { role: "status" })),
      make("div", { className: "rs-charts", innerHTML: now.timeline }), // escaped by the server
    );
    await this.seek({ position: this.#shown.position });
  }

  async stop() {
    if (this.state === "uploading") this.abort();
    else if (this.state !== "playing") return this.#pause();
    await ask("stop", { of: "recording" }, { method: "POST" }).catch((error) => this.refuse(error.message));
    await this.restore();
  }

  clear() {
    this.#pause();
    this.refuse("");
    return this.run(async (signal) => {
      await ask("clear", { of: "recording" }, { method: "POST", signal });
      this.enter("idle");
    });
  }

  async seek(query) {
    this.#wanted = query;
    this.#target = query.position ?? this.#target;
    if (this.#seeking) return;
    this.#seeking = true;
    try {
      while (this.#wanted && this.inReview) {
        const asked = this.#wanted;
        this.#wanted = null;
        const answer = await this.keepAsking("review", { ...asked, legend: false });
        if (!this.inReview) return;
        await this.draw(this.find("canvas"), answer);
        const { position, time, index } = (this.#shown = answer.status);
        if (!this.#wanted) this.find("[type=range]").value = this.#target = position;
        this.find("output").textContent = `${clockOf(time)}, frame ${index}`;
        markTime(time);
        document.dispatchEvent(new CustomEvent("robustsurg:review"));
      }
    } catch (error) {
      this.#pause();
      if (this.inReview) this.refuse(error.message);
    } finally {
      this.#seeking = false;
    }
  }

  goTo(query) {
    this.#pause();
    return this.seek(query);
  }
  back = () => this.goTo({ position: Math.max(0, this.#target - 1) });
  forward = () => this.goTo({ position: this.#target + 1 });

  #pause() {
    this.#playback = null;
    this.find("[data-act=toggle]").textContent = "Play";
  }

  async toggle() {
    if (this.#playback) return this.goTo({ position: this.#target });
    const mine = (this.#playback = {}), last = Number(this.find("[type=range]").max);
    this.find("[data-act=toggle]").textContent = "Pause";
    if (this.#shown.position === last) await this.seek({ position: 0 });
    const origin = performance.now() / 1000 - this.#shown.time;
    while (this.#playback === mine && this.inReview && this.#shown.position < last) {
      await Promise.all([this.seek({ time: performance.now() / 1000 - origin, moving: true }), pause(30)]);
    }
    if (this.#playback === mine) this.#pause();
  }

  restyle() {
    if (!this.inReview) return;
    if (!this.#playback) this.seek({ position: this.#target });
    clearTimeout(this.#chartsTimer);
    this.#chartsTimer = setTimeout(async () => {
      const { timeline } = await (await this.keepAsking("outcome")).json();
      if (!this.inReview) return;
      this.find(".rs-charts").innerHTML = timeline;
      markTime(this.#shown.time);
    }, 400);
  }

  async #download(name, title) {
    const style = { ...visit.style }, note = this.find(".rs-downloads span");
    try {
      for (let file = { progress: 0 }; !file.ready; ) {
        note.textContent = `${title}: ${Math.round(100 * file.progress)}%`;
        file = await (await this.keepAsking(`files/${name}`, style, undefined, { method: "POST" })).json();
      }
      make("a", { href: address(`files/${name}`, style), download: name }).click();
    } catch (error) {
      this.refuse(error.message);
    }
    note.textContent = "";
  }
})("video");
