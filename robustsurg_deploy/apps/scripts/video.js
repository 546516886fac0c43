// A recording: watched while it is processed, and then reviewed.
const clockOf = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(2).padStart(5, "0")}`;

const video = new (class extends Panel {
  #run = {}; // its id and name, while the app holds one for this visit
  #shown = { position: 0, time: 0 };
  #target = { position: 0 }; // the newest seek; those before it are not fetched
  #isTargetAsked = true;
  #seeking = null;
  #playback = null;
  #downloads = new Map(); // for each file in work, what calls it off
  #tracks = {}; // each one's name, by its number
  #chartsAsked = 0; // an answer that a later one overtook is not shown
  #chartsTimer;

  get inReview() {
    return ["finished", "partial"].includes(this.state);
  }

  async play(file) {
    const question = `Replace the results of ${this.#run.name}? What you have not downloaded will be lost.`;
    if (this.#run.name && !(await agrees(question, "Replace them", "Keep them"))) return;
    this.#leaveReview();
    const begin = async (signal) => {
      this.showProgress(0);
      this.enter("uploading", "Starting…");
      await (file ? this.upload("video/upload", file, signal) : ask("video/phantom", {}, { method: "POST", signal }));
      await this.#follow(signal);
    };
    return this.run(begin, (message) => (this.refuse(message), this.restore()));
  }

  // Show whatever the server has for this visit.
  restore = () => this.run((signal) => this.#follow(signal));

  #ask = (route, query, signal, options) =>
    this.keepAsking(`video/${route}`, { run: this.#run.id, ...query }, signal, options);

  async #follow(signal) {
    const outcome = async () => (await this.#ask("outcome", {}, signal)).json();
    let now = await outcome();
    if (now.run !== this.#run.id) this.forget();
    this.#run = { id: now.run, name: now.name };
    this.find(".rs-name").textContent = now.name ?? "";
    for (let after = 0; now.state === "playing"; ) {
      const answer = await this.#ask("frame", { after, legend: false }, signal);
      if (answer.code === 205) now = await outcome();
      if (answer.code !== 200) continue;
      await this.showMoving(answer, signal);
      after = answer.status.count;
      this.showProgress(answer.status.total ? after / answer.status.total : 0);
    }
    signal.throwIfAborted();
    this.enter(now.state, now.message);
    if (this.inReview) await this.#beginReview(now);
  }

  #beginReview(outcome) {
    const { run, frames, warnings, downloads } = outcome;
    this.find("[type=range]").max = frames - 1;
    const lines = warnings.filter((text) => !text.startsWith("Partial")); // the message says that
    this.find(".rs-warnings").replaceChildren(...lines.map((text) => make("p", { className: "rs-warning" }, text)));
    const buttons = Object.entries(downloads).map(([name, title]) =>
      make("button", { type: "button", onclick: (event) => this.#download(name, event.target) }, title),
    );
    this.find(".rs-results").replaceChildren(
      make("div", { className: "rs-downloads" }, "Download:", ...buttons),
      make("p", { className: "rs-corrections" }),
      make("div", { className: "rs-charts" }),
    );
    this.#showFindings(outcome);
    const { place } = tab.memory;
    return this.seek({ position: place?.run === run ? place.position : 0 });
  }

  #leaveReview() {
    this.#pause();
    this.refuse("");
    for (const download of this.#downloads.values()) download.abort();
  }

  async stop() {
    if (this.state === "uploading") this.abort();
    else if (this.state !== "playing") return this.#playback && this.toggle();
    await ask("video/stop", {}, { method: "POST" }).catch((error) => this.refuse(error.message));
    await this.restore();
  }

  async clear() {
    const question = `Delete the results of ${this.#run.name}? What you have not downloaded will be lost.`;
    if (this.#run.name && !(await agrees(question, "Delete them", "Keep them"))) return;
    this.#leaveReview();
    return this.run(async (signal) => {
      await this.#ask("clear", {}, signal, { method: "POST" });
      await this.#follow(signal);
    });
  }

  // Resolves once the newest seek is on screen.
  seek(query) {
    this.#target = query;
    this.#isTargetAsked = false;
    return (this.#seeking ??= this.#catchUp().finally(() => (this.#seeking = null)));
  }

  async #catchUp() {
    while (!this.#isTargetAsked && this.inReview) {
      const run = this.#run;
      this.#isTargetAsked = true;
      try {
        const answer = await this.#ask("review", { ...this.#target, legend: false });
        if (this.inReview && run === this.#run) await this.#show(answer);
      } catch (error) {
        this.#pause();
        if (this.inReview && run === this.#run) this.refuse(error.message);
      }
    }
  }

  async #show(answer) {
    await this.draw(this.find("canvas"), answer);
    const { position, time, index } = (this.#shown = answer.status);
    if (this.#isTargetAsked) {
      this.#target = { position };
      this.find("[type=range]").value = position;
    }
    this.find("output").textContent = `${clockOf(time)}, frame ${index}`;
    this.showFamiliar(answer.status);
    markTime(time);
    tab.remember({ place: { run: this.#run.id, position } });
  }

  goTo(query) {
    this.#pause();
    this.refuse("");
    return this.seek(query);
  }

  // From the newest seek, which may be to a time whose frame is not known yet.
  #step = (frames) => this.goTo({ ...this.#target, moving: false, step: (this.#target.step ?? 0) + frames });
  back = () => this.#step(-1);
  forward = () => this.#step(1);

  #pause() {
    this.#playback = null;
    this.find("[data-act=toggle]").textContent = "Play";
  }

  async toggle() {
    if (this.#playback) return this.#step(0);
    const mine = (this.#playback = {}), last = Number(this.find("[type=range]").max);
    this.find("[data-act=toggle]").textContent = "Pause";
    await this.#seeking;
    if (this.#shown.position === last) await this.seek({ position: 0 });
    const origin = performance.now() / 1000 - this.#shown.time;
    while (this.#playback === mine && this.inReview && this.#shown.position < last) {
      await Promise.all([this.seek({ time: performance.now() / 1000 - origin, moving: true }), pause(30)]);
    }
    if (this.#playback === mine) await this.#step(0); // a moving picture may be of half the size
  }

  restyle() {
    if (!this.inReview) return;
    if (!this.#playback) this.seek(this.#target);
    clearTimeout(this.#chartsTimer);
    this.#chartsTimer = setTimeout(() => this.#redrawCharts().catch((error) => this.refuse(error.message)), 400);
  }

  async #redrawCharts() {
    const asked = ++this.#chartsAsked, outcome = await (await this.#ask("outcome")).json();
    if (this.inReview && outcome.run === this.#run.id && asked === this.#chartsAsked) this.#showFindings(outcome);
  }

  #showFindings({ timeline, tracks, corrections }) {
    this.#tracks = tracks;
    this.find(".rs-charts").innerHTML = timeline; // escaped by the server
    addTrackButtons(this.find(".rs-charts"), (track) => this.#correct(track));
    markTime(this.#shown.time);
    const onclick = ({ target }) => {
      target.disabled = true;
      this.#change("undo").catch((error) => (this.refuse(error.message), (target.disabled = false)));
    };
    const hint = "To rename, merge or drop a track, click it in the picture or in the table of tracks.";
    const line = this.find(".rs-corrections");
    line.textContent = corrections.at(-1) ?? (Object.keys(tracks).length ? hint : "");
    if (corrections.length) line.append(make("button", { type: "button", onclick }, "Undo"));
  }

  async correctAt(place) {
    if (!this.inReview) return;
    const { position } = this.#shown;
    this.goTo({ position });
    try {
      const { track } = await (await this.#ask("track", { position, ...place })).json();
      if (track) this.#correct(track);
    } catch (error) {
      this.refuse(error.message);
    }
  }

  #correct(track) {
    if (document.querySelector("dialog[open]")) return; // the second half of a double click
    askForCorrection(track, this.#tracks, (correction) => this.#change("correct", correction));
  }

  // It is sent only once, since a second undo would take back another correction.
  async #change(route, query) {
    await ask(`video/${route}`, { run: this.#run.id, ...query }, { method: "POST" });
    await Promise.all([this.#redrawCharts(), this.goTo({ position: this.#shown.position })]);
  }

  // A second click takes over from the first, whose settings may be out of date.
  async #download(name, button) {
    const query = { ...visit.style, run: this.#run.id }, mine = new AbortController();
    this.#downloads.get(name)?.abort();
    this.#downloads.set(name, mine);
    this.refuse("");
    try {
      for (let file = { progress: 0 }; !file.ready; ) {
        button.dataset.progress = `${Math.round(100 * file.progress)}%`;
        file = await (await this.#ask(`files/${name}`, query, mine.signal, { method: "POST" })).json();
      }
      make("a", { href: address(`video/files/${name}`, query), download: "" }).click();
    } catch (error) {
      if (!mine.signal.aborted) this.refuse(error.message);
    }
    if (this.#downloads.get(name) === mine) delete button.dataset.progress;
  }
})("video");
